package test

import (
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

func TestSQLOnTerminal(t *testing.T) {
	t.Parallel()
	eachServer(t, testenv.Kind.IsPostgres, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec(`CREATE TABLE t (id INT PRIMARY KEY, name TEXT, price NUMERIC(5,2)); INSERT INTO t VALUES (1, '茶壶', 12.3), (20, E'a\x1b', NULL)`)
		p := prepare(t, "sql", "-f", d.script(d.declare("t", "id INT, name STRING, price DECIMAL(5, 2)")+"SELECT * FROM t"))
		finish := onTerminal(p, true)
		p.awaitLog("<NULL>")
		d.exec("TRUNCATE t; INSERT INTO t VALUES (3, 'cup', 4)")
		p.awaitLog("4.00")
		var table []string
		for _, line := range remaining(finish()) {
			if !strings.HasPrefix(line, "time=") {
				table = append(table, line)
			}
		}
		const want = `op | id | name    |  price
---+----+---------+-------
r  |  1 | 茶壶    |  12.30
r  | 20 | "a\x1b" | <NULL>
t
c  |  3 | cup     |   4.00`
		if got := strings.Join(table, "\n"); got != want {
			t.Errorf("the terminal shows\n%s\nwant\n%s", got, want)
		}
	})
}
