package oracle

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

func (s *simulated) alter(table, clauses string) {
	s.t.Helper()
	for clause := range strings.SplitSeq(clauses, "; ") {
		s.exec("ALTER TABLE " + table + " " + clause)
	}
}

// opsOf joins the ops of one table's events.
func opsOf(table string, events []string) (ops string) {
	for _, event := range events {
		if op, found := strings.CutSuffix(event, " "+table); found {
			ops += op
		}
	}
	return ops
}

func TestDDLIsReadAgainOnlyIfItRewrites(t *testing.T) {
	const columns = " (id NUMBER(9) PRIMARY KEY, v VARCHAR2(5), c CHAR(2), n NUMBER(5,2), i NUMBER(4), " +
		"f NUMBER(1), d DATE, s TIMESTAMP(3), p INTERVAL DAY(2) TO SECOND(3)"
	// Statements after a | run once the earlier ones are mined.
	cases := []struct{ clauses, want string }{
		{"ADD (w NUMBER(4,1))", ""},
		{"ADD (w DATE DEFAULT NULL)", ""},
		{"ADD (w NUMBER); MODIFY (w DEFAULT 1)", ""},
		{"ADD (w AS (i + 1))", ""},
		{"MODIFY (v VARCHAR2(9), n NUMBER(9,2), i NUMBER(30), id NUMBER(18))", ""},
		{"MODIFY (p INTERVAL DAY(4) TO SECOND(6))", ""},
		{"MODIFY (v NOT NULL)", ""},
		{"DROP COLUMN v", ""},
		{"SET UNUSED COLUMN v", ""},
		{"MOVE", ""},

		{"ADD (w NUMBER DEFAULT 7)", "r"},
		{"MOVE; ADD (w NUMBER DEFAULT 7); MODIFY (w DEFAULT NULL); ADD (x NUMBER DEFAULT 8)", "r"},
		{"RENAME COLUMN v TO w", "r"},
		{"RENAME COLUMN v TO w; DROP COLUMN w; ADD (v VARCHAR2(5))", "r"},
		{"DROP COLUMN v; ADD (v VARCHAR2(5))", "r"},
		{"SET UNUSED COLUMN v|MOVE|ADD (v VARCHAR2(5))", "r"},
		{"MODIFY (c CHAR(4))", "r"},
		{"MODIFY (v CHAR(5)); MODIFY (v VARCHAR2(5))", "r"},
		{"MODIFY (v VARCHAR2(2))", "r"},
		{"MODIFY (n NUMBER(9,3))", "r"},
		{"MODIFY (f NUMBER(2))", "r"},
		{"MODIFY (d TIMESTAMP(6))", "r"},
		{"MODIFY (s TIMESTAMP(6))", "r"},

		{"RENAME COLUMN id TO k", "tr"},
		{"MODIFY (id NUMBER(30))", "tr"},
		{"DROP PRIMARY KEY; ADD PRIMARY KEY (id)", "tr"},
		{"DROP PRIMARY KEY|ADD (w NUMBER)|ADD (x NUMBER DEFAULT 7)", "trtr"},
	}
	s := simulate(t)
	for i := range cases {
		s.exec(fmt.Sprint("CREATE TABLE t", i, columns, logsAll),
			fmt.Sprint("INSERT INTO t", i, " (id, v, c, n, i, f) VALUES (1, 'a', 'b', 1.5, 2, 1)"))
	}
	s.catchUp()
	s.log.Reset()
	var events []string
	for run := range 3 {
		for i, c := range cases {
			if runs := strings.Split(c.clauses, "|"); run < len(runs) {
				s.alter(fmt.Sprint("t", i), runs[run])
			}
		}
		events = append(events, s.catchUp()...)
	}
	for i, c := range cases {
		got := opsOf(fmt.Sprint("T", i), events)
		lines := strings.Count(s.log.String(), fmt.Sprintf("table=C##CDC.T%d cause=", i))
		if got != c.want || lines != strings.Count(c.want, "r") {
			t.Errorf("%s gives %q and %d log lines, want %q", c.clauses, got, lines, c.want)
		}
	}
	if !strings.Contains(s.log.String(), "are left out: W") {
		t.Errorf("the log does not name the virtual column: %s", &s.log)
	}
}

func TestPoliciesHoldForSingleTables(t *testing.T) {
	s := simulate(t)
	var err error
	s.options.Rewrites, err = source.ParsePolicy("", []string{"a=ignore"}, source.RewritePolicies)
	s.must(err)
	s.options.Unlogged, err = source.ParsePolicy("", []string{"a=ignore", "b=resnapshot"}, source.UnloggedPolicies)
	s.must(err)
	both := func(clauses string) {
		s.alter("a", clauses)
		s.alter("b", clauses)
	}
	for _, table := range []string{"a", "b"} {
		s.exec("CREATE TABLE "+table+" (id NUMBER(9) PRIMARY KEY"+logsAll, "INSERT INTO "+table+" VALUES (1)")
	}
	s.expect(s.catchUp(), "r A", "r B")
	both("ADD (w NUMBER DEFAULT 7)")
	s.expect(s.catchUp(), "r B")
	both("RENAME COLUMN id TO k")
	s.expect(s.catchUp(), "t B", "r B")
	both("TRUNCATE PARTITION p UPDATE INDEXES")
	s.expect(s.catchUp(), "t B")
}

// replica is an at-least-once output of a table whose key comes first. It keeps the last column.
type replica struct {
	rows map[int64]int64
	// crashAfter, unless 0, counts down the units with rows of the snapshot. The last is written but not stored.
	crashAfter int
}

func (s *simulated) replicate() *replica {
	r := &replica{rows: map[int64]int64{}}
	s.options.MayRepeat = true
	s.take = func(_ source.Unit, changes []change.Change) error {
		for _, c := range changes {
			switch c.Op {
			case change.Truncate:
				clear(r.rows)
			case change.Delete:
				delete(r.rows, c.Row[0].Int)
			default:
				r.rows[c.Row[0].Int] = c.Row[len(c.Row)-1].Int
			}
		}
		if r.crashAfter == 0 || len(changes) == 0 || changes[0].Op != change.Read {
			return nil
		}
		r.crashAfter--
		if r.crashAfter == 0 {
			return errCrash
		}
		return nil
	}
	return r
}

// commitLate makes a transaction visible at once, but keeps its commit from the log until that is switched.
func (s *simulated) commitLate(statements ...string) {
	tx, err := s.db.BeginTx(s.t.Context(), nil)
	s.must(err)
	for _, statement := range append(statements, "COMMIT WRITE BATCH NOWAIT") {
		_, err := tx.ExecContext(s.t.Context(), statement)
		s.must(err)
	}
	s.must(tx.Commit())
	for range 10 { // each moves the SCN on
		s.exec("SELECT CURRENT_SCN FROM V$DATABASE")
	}
}

const switchLogs = "ALTER SYSTEM ARCHIVE LOG CURRENT"

func TestLateDeleteReachesARowThatACrashLeft(t *testing.T) {
	s := simulate(t)
	r := s.replicate()
	s.exec("CREATE TABLE t (id NUMBER(9) PRIMARY KEY"+logsAll, "INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)")
	r.crashAfter = 1
	s.expect(s.catchUp(), "r T", "r T")
	s.commitLate("DELETE FROM t WHERE id = 2")
	s.expect(s.catchUp(), "r T")
	s.exec(switchLogs)
	s.expect(s.catchUp(), "d T")
}

func TestRefreshResumesAndLosesNoChange(t *testing.T) {
	const rows = 2*snapshot.FirstStep + 10 // more than a round reads
	s := simulate(t)
	r := s.replicate()
	s.exec("CREATE TABLE t (id NUMBER(9) PRIMARY KEY" + logsAll)
	for id := 1; id <= rows; id++ {
		s.exec(fmt.Sprintf("INSERT INTO t VALUES (%d)", id))
	}
	s.catchUp()
	s.alter("t", "ADD (w NUMBER(9) DEFAULT 7)")
	r.crashAfter = 3
	events := s.catchUp()

	// The first key is behind the refresh, and the others are ahead of it.
	s.exec("DELETE FROM t WHERE id = 1", fmt.Sprint("DELETE FROM t WHERE id = ", rows))
	s.commitLate(fmt.Sprint("DELETE FROM t WHERE id = ", rows-1), fmt.Sprint("DELETE FROM t WHERE id = ", rows-2),
		fmt.Sprintf("INSERT INTO t VALUES (%d, 7)", rows-2))
	resumed := s.catchUp()
	if read := strings.Count(opsOf("T", resumed), "r"); read != 8 {
		t.Errorf("the refresh has gone on with %d rows", read)
	}
	s.exec(switchLogs)
	if slices.Contains(slices.Concat(events, resumed, s.catchUp()), "t T") {
		t.Error("the refresh has a t record")
	}
	for id := int64(1); id <= rows; id++ {
		w, exists := r.rows[id]
		if isDeleted := id == 1 || id >= rows-1; exists == isDeleted || exists && w != 7 {
			t.Fatalf("row %d exists: %t, with %d", id, exists, w)
		}
	}
}

func TestRewriteInMidSnapshotBeginsAgain(t *testing.T) {
	s := simulate(t)
	r := s.replicate()
	s.exec("CREATE TABLE t (id NUMBER(9) PRIMARY KEY"+logsAll, "INSERT INTO t VALUES (1)")
	r.crashAfter = 1
	s.expect(s.catchUp(), "r T")
	s.alter("t", "ADD (w NUMBER(9) DEFAULT 7)")
	s.expect(s.catchUp(), "t T", "r T")
}

func TestRefreshOfATableThatIsReadWhole(t *testing.T) {
	s := simulate(t)
	r := s.replicate()
	s.exec("CREATE TABLE t (id NVARCHAR2(9) PRIMARY KEY"+logsAll, "INSERT INTO t VALUES ('a')", "INSERT INTO t VALUES ('b')")
	s.catchUp()
	s.alter("t", "ADD (w NUMBER(9) DEFAULT 7)")
	r.crashAfter = 1
	s.expect(s.catchUp(), "r T", "r T")
	s.exec("DELETE FROM t WHERE id = 'a'")
	s.expect(s.catchUp(), "d T", "r T")
	s.expect(s.catchUp())
}
