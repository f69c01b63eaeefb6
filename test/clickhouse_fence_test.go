package test

import (
	"fmt"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

// overtaking holds back one statement of a run until its successor has written newer rows.
type overtaking struct {
	clickHouseMirror
	// change gives the statements of each step. The late run has an even step, and its successor the next.
	change func(step int) string
	steps  int
}

// TestClickHouseFencesLateRows has the statement that empties a table come late.
// With -table-faults N, so does each of the first N that write.
func TestClickHouseFencesLateRows(t *testing.T) {
	t.Parallel()
	withClickHouse(t, func(_ *testing.T, m clickHouseMirror) {
		m.source.exec(`CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 0), (2, 0);
			CREATE TABLE bag (v INT); CREATE TABLE emptied (id INT PRIMARY KEY); INSERT INTO emptied VALUES (-1)`)
		m.source.logWholeRows("bag")
		o := &overtaking{clickHouseMirror: m, change: func(step int) string {
			return fmt.Sprintf(`UPDATE t SET v = %d; DELETE FROM t WHERE id > 2; INSERT INTO t VALUES (%[1]d + 3, 0);
				DELETE FROM bag WHERE v < %[1]d - 1; INSERT INTO bag VALUES (%[1]d), (%[1]d);
				TRUNCATE emptied; INSERT INTO emptied VALUES (%[1]d)`, step)
		}}
		o.play("EXCHANGE", "INSERT|ALTER|RENAME|CREATE|DROP|EXCHANGE|TRUNCATE")
	})
}

// TestClickHouseFencesLateDDL has a column dropped and a table rebuilt, which the successor then undoes.
func TestClickHouseFencesLateDDL(t *testing.T) {
	t.Parallel()
	withClickHouse(t, func(_ *testing.T, m clickHouseMirror) {
		m.source.exec(`CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1);
			CREATE TABLE u (id INT PRIMARY KEY, v INT); INSERT INTO u VALUES (1, 1)`)
		retype := func(to string) string {
			return "ALTER TABLE u " + retypeClauses(m.source.server.Kind, "id "+to) + "; UPDATE u SET v = v + 1"
		}
		o := &overtaking{clickHouseMirror: m, change: func(step int) string {
			if step%2 == 0 {
				return "ALTER TABLE t DROP v; UPDATE t SET id = id + 1; " + retype("BIGINT")
			}
			return "ALTER TABLE t ADD v INT; UPDATE t SET v = id; " + retype("INT")
		}}
		o.play("DROP COLUMN", "TABLE ._plainrow_rows_|_draft_")
	})
}

// play delays the first statement that matches one pattern, and then one by one those that match another.
func (o *overtaking) play(first, others string) {
	o.sync()
	if !o.overtake(first, 0) {
		o.t.Fatalf("no statement matches %s", first)
	}
	for skipped := range *tableFaults {
		if !o.overtake(others, skipped) {
			break
		}
	}
	o.follow()
}

// overtake reports whether the run had such a statement.
func (o *overtaking) overtake(pattern string, skipped int) bool {
	o.t.Logf("match %d of %s comes late", skipped+1, pattern)
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	trap := &testenv.Trap{Request: regexp.MustCompile(pattern), Skip: skipped, Release: released}
	proxy, address := o.addProxy()
	proxy.SetTrap(trap)

	o.step()
	late := start(o.t, "run", o.source.url(), "--to", address, "--until", "caught-up")
	late.await(func() bool { return trap.HasSprung() || !late.running() })
	o.step()
	o.sync()
	release()
	if r := late.wait(); r.status != 0 {
		r.fails(1, "taken", "over")
	}
	for trap.HasSprung() && !trap.IsAnswered() {
		time.Sleep(5 * time.Millisecond) // the run may have ended with its statement under way
	}
	o.requireEqual()
	return trap.HasSprung()
}

func (o *overtaking) step() {
	o.source.exec(o.change(o.steps))
	o.steps++
}
