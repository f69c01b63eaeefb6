package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// TestLoggedMigrationsNeverStopARun moves columns that look the same in the log, first while plainrow
// is stopped and then while it compares its definitions with the server's.
func TestLoggedMigrationsNeverStopARun(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d, rng := newDatabase(t, server), random(0)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, c INT)")
		d.catchUp().expect()
		var want []string
		migrate := func() {
			for range *rounds {
				move := "MODIFY " + pick(rng, "a", "b", "c") + " INT " + pick(rng, "FIRST", "AFTER id")
				d.exec(fmt.Sprintf("INSERT INTO t (id, a, b, c) VALUES (%d, 1, 2, 3);", len(want)) + pick(rng,
					"ALTER TABLE t "+move,
					fmt.Sprintf("ALTER TABLE t ADD z%d INT FIRST, %s; ALTER TABLE t DROP z%[1]d", len(want), move),
					"CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho "+move+";"+
						"RENAME TABLE t TO _t_del, _t_gho TO t; DROP TABLE _t_del"))
				want = append(want, fmt.Sprintf(`{"op":"c","id":%d,"a":1,"b":2,"c":3}`, len(want)))
			}
		}
		migrate()
		p := start(t, "run", d.url(), "--state", d.state)
		migrate()
		p.await(func() bool { return !p.running() || strings.Count(p.stdout.String(), "\n") >= len(want) })
		if !p.running() {
			t.Fatal(p.wait().stderr)
		}
		p.signal(os.Interrupt).expect(want...)
		d.catchUp().expect()
	})
}
