package test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// TestRewriteUnderAQuery wants a refresh only where its rows replace all earlier results.
func TestRewriteUnderAQuery(t *testing.T) {
	t.Parallel()
	eachServer(t, func(kind testenv.Kind) bool { return kind == testenv.MySQL }, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, v DECIMAL(4,1)); INSERT INTO t VALUES (1, 1.4), (2, 2.6)")
		selects := func(key string) string {
			return d.script(d.declare("t", "id INT, v DECIMAL(4,1), PRIMARY KEY ("+key+") NOT ENFORCED") + "SELECT * FROM t;")
		}
		cases := []struct {
			command []string
			// ops are those of the records that follow the rewrite.
			ops string
		}{
			{[]string{"run", d.url(), "--where", "v > 1.2"}, "t r"},
			{[]string{"run", d.url(), "--columns", "v"}, "t r r"},
			{[]string{"run", d.url(), "--columns", "id + 0 AS id, v"}, "t r r"},
			{[]string{"run", d.url(), "--columns", "id AS n, v * 2 AS v"}, "r r"},
			{[]string{"sql", "-f", selects("id")}, "r r"},
			{[]string{"sql", "-f", selects("v")}, "t r r"},
		}
		states := t.TempDir()
		catchUp := func(i int) (ops []string) {
			state := filepath.Join(states, string(rune('a'+i)))
			for _, r := range run(t, slices.Concat(cases[i].command, []string{"--state", state, "--until", "caught-up"})...).records() {
				ops = append(ops, r.text("op"))
			}
			return ops
		}
		for i := range cases {
			catchUp(i)
		}
		d.exec("ALTER TABLE t MODIFY v DECIMAL(4,0)")
		for i, c := range cases {
			if got := strings.Join(catchUp(i), " "); got != c.ops {
				t.Errorf("%q gives %q, want %q", c.command[2:], got, c.ops)
			}
		}
	})
}
