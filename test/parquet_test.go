package test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
	_ "github.com/plainrow/plainrow/lake" // for the tests that run in this process
)

// Each kill leaves hidden files that have grown past the checkpoint.
func TestParquetHasEachChangeOnceAfterKills(t *testing.T) {
	t.Parallel()
	const rows = 3000
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), t.TempDir()
		tables := ledgers(server.Kind)
		for _, l := range tables {
			l.create(d, rows)
		}
		flags := []string{"--to", "parquet=" + folder, "--file-size", "100KB", "--meta", "op,source_table,source_seq"}
		writers := startWriters(d, tables, rows, 3*time.Millisecond)
		rng := random(0)
		for range 5 {
			p := start(t, append([]string{"run", d.url(), "--state", d.state}, flags...)...)
			p.awaitLog("msg=started")
			time.Sleep(time.Duration(rng.IntN(1200)) * time.Millisecond)
			p.signal(os.Kill)
		}
		writers.stop()
		d.catchUp(flags...).expect()
		if left := glob(t, folder+"/*/.*part-*"); len(left) > 0 {
			t.Errorf("a clean exit left %v", left)
		}
		copied, _ := replay(t, readWithPython(t, "parquet", folder), true)
		copied.mustEqual(d, tables)
	})
}

func TestParquetFilesOutlastCheckpoints(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), t.TempDir()
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, `单价, a.b` INT UNSIGNED)")
		flags := []string{"--to", "parquet=" + folder, "--file-age", "1h"}
		d.catchUp(flags...).expect()
		before := len(glob(t, folder+"/*/part-*"))

		p := start(t, append([]string{"run", d.url(), "--state", d.state}, flags...)...)
		p.awaitLog("msg=started")
		for _, values := range []string{"(1, 4294967295)", "(2, NULL)"} {
			state := filepath.Join(d.state, "state.json")
			saved := contents(t, state)
			d.exec("INSERT INTO t VALUES " + values)
			p.await(func() bool { return !slices.Equal(contents(t, state), saved) })
		}
		d.expectVerdicts(folder, flags, 2) // from the hidden file
		p.signal(os.Interrupt).expect()
		if files := glob(t, folder+"/*/part-*.parquet"); len(files) != before+1 {
			t.Errorf("two changes made %v", files[before:])
		}

		d.exec("ALTER TABLE t ADD added TEXT; INSERT INTO t VALUES (3, 0, 'x')")
		d.catchUp(flags...).expect()
		d.expectVerdicts(folder, flags, 3)
		var got []string
		for _, r := range readWithPython(t, "parquet", folder) {
			got = append(got, r.text("id"), r.text("单价, a.b"), r.text("added"))
		}
		if want := "1,4294967295,,2,null,,3,0,x"; strings.Join(got, ",") != want {
			t.Errorf("got %q, want %s", got, want)
		}
		if report := run(t, append([]string{"check", d.url()}, flags...)...); !strings.Contains(report.stdout, "int64") {
			t.Errorf("check does not give the types: %s%s", report.stdout, report.stderr)
		}
	})
}
