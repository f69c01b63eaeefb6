package miner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// Miner is a LogMiner session.
type Miner struct {
	Conn *wire.Conn
	// InPDB says that the server chooses the files itself.
	InPDB          bool
	RedoDictionary bool
	SpillDir       string

	files []string
	began time.Time
}

// Request is what the next window is to hold.
type Request struct {
	After Cursor
	// The window must not end above Settled and below Least.
	Settled, Least int64
	// Tables is a condition on rows of tables, and Wants has the last word on those that it lets through.
	Tables string
	Wants  func(*Row) bool
}

// Window is the new rows of one query.
// It is read to its end before any of it is used, since a log that is reused meanwhile voids it.
type Window struct {
	Rows Buffer
	End  Cursor
	// Last says that the server has nothing more for now.
	Last bool
	// Lowest has the lowest SCN of the commits from each on. It has an entry only where that changes.
	Lowest []Step

	commits int64
}

// Step is the SCN of a window's n-th commit, which is below that of all later commits.
type Step struct{ Commit, SCN int64 }

const (
	windowMemory = 8 << 20
	// sessionLife limits the server's memory, which grows with a session's age.
	sessionLife = 20 * time.Minute
	// mostSteps bounds the memory of a window's places for a checkpoint.
	mostSteps = 1 << 18
)

// Next returns nil if the log has not grown. A window ends with the log that it begins in, if that is complete.
func (m *Miner) Next(ctx context.Context, r Request) (*Window, error) {
	survey, first, err := m.listFor(ctx, r.After.Floor)
	if err != nil {
		return nil, err
	}
	done, end := max(r.After.SCN, r.After.Floor), survey.Written
	for _, l := range survey.Logs {
		if l.Next-1 > done {
			end = min(end, l.Next-1)
		}
	}
	if end > r.Settled {
		end = max(end, r.Least)
	}
	if end <= done || end > survey.Written {
		return nil, nil
	}
	logs, err := m.needed(ctx, survey, first, end)
	if err != nil {
		return nil, err
	}
	w := &Window{Rows: NewBuffer(m.SpillDir), End: r.After.extended(end), Last: end == survey.Written}
	if err := m.mine(ctx, r, survey, logs, w); err != nil {
		w.Rows.Reset()
		m.files = nil
		return nil, err
	}
	w.End.finish(logs)
	return w, nil
}

// mine fills a window from its logs.
func (m *Miner) mine(ctx context.Context, r Request, survey *Survey, logs []Log, w *Window) error {
	if err := m.useLogs(ctx, logs); err != nil {
		return err
	}
	if err := m.start(ctx, r.After.Floor, w.End.SCN); err != nil {
		return err
	}
	if err := m.fetch(ctx, r, survey, w); err != nil {
		return err
	}
	return m.checkNotReused(ctx, logs)
}

// Try mines the last SCN that has been written, and keeps nothing.
func (m *Miner) Try(ctx context.Context) error {
	survey, err := m.List(ctx, math.MaxInt64-1)
	if err != nil {
		return err
	}
	w, err := m.Next(ctx, Request{
		After: NewCursor(survey.Written-1, nil), Tables: "1 = 0", Wants: func(*Row) bool { return false },
	})
	if err != nil {
		return err
	}
	if w == nil {
		return GapError{cause: "the log has no new SCN to mine"}
	}
	w.Rows.Reset()
	return nil
}

const (
	endMining   = "BEGIN SYS.DBMS_LOGMNR.END_LOGMNR(); END;"
	addLog      = "BEGIN SYS.DBMS_LOGMNR.ADD_LOGFILE(LOGFILENAME => :1, OPTIONS => SYS.DBMS_LOGMNR.ADDFILE); END;"
	startMining = "BEGIN SYS.DBMS_LOGMNR.START_LOGMNR(STARTSCN => :1, ENDSCN => :2, " +
		"OPTIONS => %s + SYS.DBMS_LOGMNR.NO_ROWID_IN_STMT); END;"
)

// useLogs begins a new session of LogMiner, unless a young one has just these logs.
func (m *Miner) useLogs(ctx context.Context, logs []Log) error {
	var files []string
	for _, l := range logs {
		files = append(files, l.File, fmt.Sprint(l.Sequence))
	}
	if slices.Equal(files, m.files) && time.Since(m.began) <= sessionLife {
		return nil
	}
	if err := m.Conn.Exec(ctx, endMining); err != nil && !wire.HasCode(err, wire.NoMiningSession) {
		return err
	}
	if !m.InPDB {
		for _, l := range logs {
			if err := m.Conn.Exec(ctx, addLog, l.File); err != nil {
				return err
			}
		}
	}
	m.files, m.began = files, time.Now()
	return nil
}

func (m *Miner) start(ctx context.Context, from, to int64) error {
	dictionary := "SYS.DBMS_LOGMNR.DICT_FROM_ONLINE_CATALOG"
	if m.RedoDictionary {
		dictionary = "SYS.DBMS_LOGMNR.DICT_FROM_REDO_LOGS + SYS.DBMS_LOGMNR.DDL_DICT_TRACKING"
	}
	return m.Conn.Exec(ctx, fmt.Sprintf(startMining, dictionary), from, to)
}

// contents has its columns in the order of Row.numbers and Row.texts.
// Of an XML document or a long string, only the beginning is wanted.
const contents = `SELECT OPERATION_CODE, SCN, THREAD#, SRC_CON_ID, XIDUSN, XIDSLT, XIDSQN,
	DATA_OBJ#, STATUS, ROLLBACK, SSN, TO_CHAR(TIMESTAMP, ` + timeMask + `),
	TRIM(RS_ID), RAWTOHEX(XID), SEG_OWNER, TABLE_NAME, ROW_ID, INFO, SQL_REDO, CSF FROM V$LOGMNR_CONTENTS
	WHERE SCN >= :1 AND SCN <= :2 AND (OPERATION_CODE IN (7, 34, 36)
	OR OPERATION_CODE IN (1, 2, 3, 5, 6, 9, 10, 11, 28, 29, 68, 91, 255) AND %s)%s`

func (m *Miner) fetch(ctx context.Context, r Request, survey *Survey, w *Window) error {
	unread, arguments := r.After.unread([]any{r.After.Floor, w.End.SCN})
	var row Row
	continues := false
	err := m.Conn.Each(ctx, func(cells [][]byte) error {
		const piece, flag = 18, 19
		if continues {
			row.SQL = append(row.SQL, cells[piece]...)
		} else {
			row.fill(cells, survey)
		}
		continues = string(cells[flag]) == "1"
		if continues || r.After.has(&row) {
			return nil
		}
		return w.add(&row, r.Wants)
	}, fmt.Sprintf(contents, r.Tables, unread), arguments...)
	if err == nil && continues {
		return errors.New("LogMiner's rows end in the middle of a statement")
	}
	return err
}

// add notes a new row, and keeps it if it ends a transaction or is wanted.
func (w *Window) add(row *Row, wants func(*Row) bool) error {
	w.End.add(row)
	switch {
	case row.Operation == MissingSCN:
		return GapError{cause: fmt.Sprintf("LogMiner reports that redo is missing at SCN %d", row.SCN)}
	case row.Operation == Commit:
		w.noteCommit(Step{w.commits, row.SCN})
		w.commits++
	case row.Operation == Start, row.Operation != Rollback && !wants(row):
		return nil
	}
	w.Rows.Add(row)
	if w.Rows.InMemory() > windowMemory {
		return w.Rows.Spill()
	}
	return nil
}

func (r *Row) fill(cells [][]byte, survey *Survey) {
	numbers := r.numbers()
	for i, n := range numbers[:len(numbers)-1] {
		*n = wire.Number(cells[i])
	}
	r.Millis = survey.millis(string(cells[len(numbers)-1]))
	for i, text := range r.texts() {
		*text = append((*text)[:0], cells[len(numbers)+i]...)
	}
	r.XID = bytes.ToLower(r.XID)
}

func (w *Window) noteCommit(s Step) {
	for len(w.Lowest) > 0 && w.Lowest[len(w.Lowest)-1].SCN >= s.SCN {
		w.Lowest = w.Lowest[:len(w.Lowest)-1]
	}
	w.Lowest = append(w.Lowest, s)
	if len(w.Lowest) < mostSteps {
		return
	}
	// Two steps make one with the SCN of the first.
	// That is too low for the second, which only costs a place for a checkpoint.
	for i := range mostSteps / 2 {
		w.Lowest[i] = Step{w.Lowest[2*i+1].Commit, w.Lowest[2*i].SCN}
	}
	w.Lowest = w.Lowest[:mostSteps/2]
}
