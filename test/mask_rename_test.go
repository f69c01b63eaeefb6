package test

import (
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// TestAMaskFollowsItsColumn changes the table only while no run is going, so each rename also passes a restart.
func TestAMaskFollowsItsColumn(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, key := newDatabase(t, server), newKey(t)
		rename := func(pairs ...string) {
			for i := 0; i < len(pairs); i += 2 {
				if isMySQL(server.Kind) { // MySQL 5.7 has no RENAME COLUMN
					d.exec("ALTER TABLE t CHANGE " + pairs[i] + " " + pairs[i+1] + " TEXT")
				} else {
					d.exec("ALTER TABLE t RENAME COLUMN " + pairs[i] + " TO " + pairs[i+1])
				}
			}
		}
		insert := func(id string) {
			d.exec("INSERT INTO t VALUES (" + id + ", '" + secret + "', '" + secret + "', '" + secret + "', 'open')")
		}
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, a TEXT, b TEXT, c TEXT, note TEXT)")
		insert("1")
		first := d.catchUp("--mask-key", key, "--mask", "a=hash", "--mask", "b=redact", "--mask", "c=drop")
		first.expect(`{"id":1,"b":"*******800","c":"<absent>","note":"open"}`)
		hashed := first.records()[0].field("a")

		rename("a", "x", "b", "y", "c", "z")
		insert("2")
		renamed := `"x":` + hashed + `,"y":"*******800","z":"<absent>","note":"open"}`
		r := d.catchUp("--mask-key", key)
		refreshed, logged := r.splitReads()
		logged.expect(`{"id":2,` + renamed)
		refreshed.expect(`{"id":1,`+renamed, `{"id":2,`+renamed)
		if strings.Contains(r.stderr, "may be") {
			t.Errorf("the run has guessed: %s", r.stderr)
		}

		insert("3")
		rename("x", "spare", "y", "x", "spare", "y")
		insert("4")
		traded := `"y":` + hashed + `,"x":"*******800","z":"<absent>"}`
		refreshed, logged = d.catchUp("--mask-key", key).splitReads()
		logged.expect(`{"id":3,`+renamed, `{"id":4,`+traded)
		refreshed.expect(`{"id":1,`+traded, `{"id":2,`+traded, `{"id":3,`+traded, `{"id":4,`+traded)

		// A copy is another column, so the run must still ask.
		d.exec("ALTER TABLE t ADD COLUMN copied TEXT; UPDATE t SET copied = y; ALTER TABLE t DROP COLUMN y")
		r = d.catchUp("--mask-key", key)
		r.fails(1, "column copied", "column y under", "=hash")
		mustHide(t, "the output", r.stdout+r.stderr)
	})
}
