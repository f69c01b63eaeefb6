package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

func newZeroDates(t *testing.T, server *testenv.Server) *database {
	d := newDatabase(t, server)
	d.exec(`SET sql_mode = ''; CREATE TABLE t (id INT, day DATE NOT NULL, at DATETIME(3) NOT NULL, seen TIMESTAMP NULL,
			note VARCHAR(10), PRIMARY KEY (id, day));
		INSERT INTO t VALUES (1, '0000-00-00', 0, 0, '0000-00-00'), (1, '2020-00-15', '0000-00-00 12:00:00', NULL, '')`)
	return d
}

const (
	allZeros  = `{"day":null,"at":null,"seen":null,"note":"0000-00-00","raw_values":"<absent>"}`
	someZeros = `{"day":null,"at":null,"raw_values":{"day":"2020-00-15","at":"0000-00-00 12:00:00.000"}}`
)

func TestZeroDatesAsNull(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d := newZeroDates(t, server)
		d.catchUp("--zero-dates", "null").expect(allZeros, someZeros)
		d.exec("SET sql_mode = ''; DELETE FROM t WHERE note <> ''; INSERT INTO t VALUES (1, 0, 0, 0, '0000-00-00')")
		d.catchUp("--zero-dates", "null").expect(allZeros, allZeros)
		d.catchUp().fails(1, "--zero-dates was 'null'", "--reconfigure")

		d.state = t.TempDir()
		d.catchUp("--zero-dates", "null", "--where", "seen IS NULL AND note <> ''", "--columns", "id, YEAR(day) AS y").
			expect(`{"id":1,"y":null,"raw_values":"<absent>"}`)

		d.state = t.TempDir()
		table := d.declare("t", "id INT, `day` DATE, `at` TIMESTAMP(3), seen TIMESTAMP(0), note STRING",
			"'jdbc.properties.zeroDateTimeBehavior' = 'convertToNull'")
		script := table + "SELECT * FROM t WHERE `at` IS NULL"
		d.sql(script).expect(allZeros)
		job := t.TempDir()
		if r := run(t, "sql", "-f", writeFile(t, script), "--for", "flink", "--out", job); r.status != 0 {
			t.Fatal(r.stderr)
		}
		pipeline, err := os.ReadFile(filepath.Join(job, "file.pipeline.yaml"))
		must(t, err)
		if !strings.Contains(string(pipeline), `zero-dates: "null"`) {
			t.Errorf("the job's pipeline is %s", pipeline)
		}

		d.state = t.TempDir()
		events := writeFile(t, d.catchUp("--format", "debezium").stdout)
		run(t, "convert", events, "--zero-dates", "null").expect(allZeros, someZeros)
	})
}

func TestVerifyZeroDatesAsNull(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d := newZeroDates(t, server)
		flags := []string{"--zero-dates", "null"}
		for _, format := range []string{"flat", "debezium", "csv", "avro", "protobuf"} {
			flags = append(flags, "--to", format+"="+t.TempDir())
		}
		d.catchUp(flags...).expect()
		d.exec("SET sql_mode = ''; UPDATE t SET note = 'new', at = 0")
		d.catchUp(flags...).expect()
		for _, command := range []string{"verify", "check"} {
			r := run(t, append([]string{command, d.url(), "--state", d.state}, flags...)...)
			if r.status != 0 || strings.Contains(r.stdout, "not exact") {
				t.Errorf("%s ends with %d: %s%s", command, r.status, r.stdout, r.stderr)
			}
		}
	})
}
