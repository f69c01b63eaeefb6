package miner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// Log is one sequence of one thread. It spans First up to, but not including, Next.
type Log struct {
	Thread, Sequence, First, Next int64
	FirstMillis                   int64
	// File is empty once the log is deleted.
	File string
	// Online says that the file will be reused, and Growing that the server may still add to it.
	Online, Growing bool
}

type logID struct{ thread, sequence int64 }

type thread struct {
	number, enabled, lastRedo int64
	open                      bool
}

// Survey is the server's logs at one moment.
type Survey struct {
	// Written is the SCN up to which all threads have written their redo, but for that which comes late.
	Written int64
	// Logs is sorted by thread and sequence.
	Logs    []Log
	threads []thread
	zone    *time.Location
}

// GapError says that a log is missing. Unless it is Final, the archiver may only be behind.
type GapError struct {
	cause string
	Final bool
}

func (e GapError) Error() string { return e.cause }

func gap(format string, arguments ...any) GapError {
	return GapError{cause: fmt.Sprintf(format, arguments...)}
}

const timeMask = "'YYYY-MM-DD HH24:MI:SS'"

func (s *Survey) millis(text string) int64 {
	t, err := time.ParseInLocation(time.DateTime, text, s.zone)
	if err != nil {
		return 0
	}
	return t.UnixMilli()
}

// List finds the logs that end after an SCN.
func (m *Miner) List(ctx context.Context, from int64) (*Survey, error) {
	now, err := m.Conn.Row(ctx, "SELECT CURRENT_SCN, TO_CHAR(SYSTIMESTAMP, 'TZH:TZM') FROM V$DATABASE")
	if err != nil {
		return nil, err
	}
	clock, err := time.Parse("-07:00", now[1])
	if err != nil {
		return nil, fmt.Errorf("the server's time zone: %w", err)
	}
	_, offset := clock.Zone()
	s := &Survey{Written: wire.Number(now[0]), zone: time.FixedZone("", offset)}
	rows, err := m.Conn.Query(ctx, "SELECT THREAD#, ENABLE_CHANGE#, LAST_REDO_CHANGE#, STATUS FROM V$THREAD")
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		t := thread{wire.Number(row[0]), wire.Number(row[1]), wire.Number(row[2]), row[3] == "OPEN"}
		s.threads = append(s.threads, t)
		if t.open {
			s.Written = min(s.Written, t.lastRedo-1)
		}
	}
	// In this order a log that is archived meanwhile is in one list or both.
	logs, err := m.onlineLogs(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := m.addArchivedLogs(ctx, s, logs, from); err != nil {
		return nil, err
	}
	s.Logs = slices.SortedFunc(maps.Values(logs), func(a, b Log) int {
		return cmp.Or(cmp.Compare(a.Thread, b.Thread), cmp.Compare(a.Sequence, b.Sequence))
	})
	s.Logs = slices.DeleteFunc(s.Logs, func(l Log) bool { return l.Next <= from })
	return s, nil
}

func (s *Survey) log(row []string) Log {
	return Log{
		Thread: wire.Number(row[0]), Sequence: wire.Number(row[1]),
		First: wire.Number(row[2]), Next: wire.Number(row[3]), FirstMillis: s.millis(row[4]),
	}
}

const logColumns = "SELECT THREAD#, SEQUENCE#, FIRST_CHANGE#, NEXT_CHANGE#, " +
	"TO_CHAR(FIRST_TIME, " + timeMask + "), STATUS"

func (m *Miner) onlineLogs(ctx context.Context, s *Survey) (map[logID]Log, error) {
	members, err := m.Conn.Query(ctx, "SELECT GROUP#, MEMBER FROM V$LOGFILE "+
		"WHERE NVL(STATUS, 'IN USE') NOT IN ('INVALID', 'DELETED') ORDER BY MEMBER")
	if err != nil {
		return nil, err
	}
	rows, err := m.Conn.Query(ctx, logColumns+", GROUP# FROM V$LOG WHERE STATUS IN ('CURRENT', 'ACTIVE', 'INACTIVE')")
	logs := map[logID]Log{}
	for _, row := range rows {
		l := s.log(row)
		l.Online = true
		if row[5] == "CURRENT" {
			l.Next = math.MaxInt64
			l.Growing = slices.ContainsFunc(s.threads, func(t thread) bool { return t.number == l.Thread && t.open })
		}
		if i := slices.IndexFunc(members, func(member []string) bool { return member[0] == row[6] }); i >= 0 {
			l.File = members[i][1]
			logs[logID{l.Thread, l.Sequence}] = l
		}
	}
	return logs, err
}

// archived leaves out other incarnations, and copies that are not on this server.
const archived = ` FROM V$ARCHIVED_LOG WHERE RESETLOGS_CHANGE# IN (SELECT RESETLOGS_CHANGE# FROM V$DATABASE)
	AND RESETLOGS_TIME IN (SELECT RESETLOGS_TIME FROM V$DATABASE)
	AND DEST_ID IN (SELECT DEST_ID FROM V$ARCHIVE_DEST_STATUS WHERE STATUS = 'VALID' AND TYPE = 'LOCAL')`

func (m *Miner) addArchivedLogs(ctx context.Context, s *Survey, logs map[logID]Log, from int64) error {
	rows, err := m.Conn.Query(ctx, logColumns+", NAME"+archived+" AND NEXT_CHANGE# > :1 ORDER BY DEST_ID", from)
	for _, row := range rows {
		l := s.log(row)
		if row[5] == "A" {
			l.File = row[6]
		}
		id := logID{l.Thread, l.Sequence}
		other, listed := logs[id]
		isBetter := l.File != "" && (other.Online || other.File == "")
		if !listed || isBetter {
			logs[id] = l
		}
	}
	return err
}

// Earliest is the SCN from which no log is missing, and its Unix time.
func (s *Survey) Earliest() (scn, millis int64) {
	for i, l := range s.Logs {
		begins := i == 0 || s.Logs[i-1].Thread != l.Thread
		joinedWithIt := func(t thread) bool { return t.number == l.Thread && t.enabled >= l.First }
		if begins && i > 0 && slices.ContainsFunc(s.threads, joinedWithIt) {
			continue // a thread that joined later lacks nothing
		}
		followsGap := begins || s.Logs[i-1].File == "" || s.Logs[i-1].Sequence != l.Sequence-1
		if followsGap && l.File != "" && l.First > scn {
			scn, millis = l.First, l.FirstMillis
		}
	}
	return scn, millis
}

// needed returns the logs for a range of SCNs. LogMiner itself may pass over a missing one without a word.
func (m *Miner) needed(ctx context.Context, s *Survey, from, to int64) (needed []Log, err error) {
	for _, t := range s.threads {
		if !t.open && t.lastRedo < from {
			continue
		}
		logs, err := m.neededOf(ctx, s, t, from, to)
		if err != nil {
			return nil, err
		}
		needed = append(needed, logs...)
	}
	return needed, nil
}

func (m *Miner) neededOf(ctx context.Context, s *Survey, t thread, from, to int64) ([]Log, error) {
	logs := slices.DeleteFunc(slices.Clone(s.Logs), func(l Log) bool { return l.Thread != t.number || l.Next <= from })
	if len(logs) == 0 && t.open {
		return nil, gap("thread %d has no log for SCN %d", t.number, from)
	}
	if len(logs) > 0 && logs[0].First > from && t.enabled < logs[0].First {
		if err := m.checkNothingBefore(ctx, logs[0], from); err != nil {
			return nil, err
		}
	}
	for i, l := range logs {
		if i > 0 && logs[i-1].Next <= to && l.Sequence != logs[i-1].Sequence+1 {
			before := logs[i-1]
			return nil, gap("log %d of thread %d, from SCN %d on, is missing", before.Sequence+1, l.Thread, before.Next)
		}
		if l.First > to {
			return logs[:i], nil
		}
		if l.File == "" {
			deleted := gap("log %d of thread %d, from SCN %d on, has been deleted", l.Sequence, l.Thread, l.First)
			deleted.Final = true
			return nil, deleted
		}
	}
	return logs, nil
}

// checkNothingBefore allows an SCN that falls between two logs, as after a restart of the server.
func (m *Miner) checkNothingBefore(ctx context.Context, l Log, from int64) error {
	const query = "SELECT NEXT_CHANGE#" + archived + " AND THREAD# = :1 AND SEQUENCE# = :2"
	rows, err := m.Conn.Query(ctx, query, l.Thread, l.Sequence-1)
	if err != nil {
		return err
	}
	if len(rows) == 0 || wire.Number(rows[0][0]) > from {
		return gap("the logs of thread %d begin at SCN %d, but %d is needed", l.Thread, l.First, from)
	}
	return nil
}

// listFor lists the logs for mining from an SCN, and says where those begin: at the dictionary, if it is in the logs.
func (m *Miner) listFor(ctx context.Context, from int64) (_ *Survey, first int64, err error) {
	first = from
	if m.RedoDictionary {
		if first, err = m.Dictionary(ctx, from); err != nil {
			return nil, 0, err
		}
	}
	survey, err := m.List(ctx, first)
	return survey, first, err
}

// Check fails if a log is missing for a range of SCNs.
func (m *Miner) Check(ctx context.Context, from, to int64) error {
	survey, first, err := m.listFor(ctx, from)
	if err != nil {
		return err
	}
	_, err = m.needed(ctx, survey, first, to)
	return err
}

// checkNotReused fails if an online log has been overwritten since it was listed.
func (m *Miner) checkNotReused(ctx context.Context, logs []Log) error {
	rows, err := m.Conn.Query(ctx, "SELECT THREAD#, SEQUENCE# FROM V$LOG")
	if err != nil {
		return err
	}
	online := map[logID]bool{}
	for _, row := range rows {
		online[logID{wire.Number(row[0]), wire.Number(row[1])}] = true
	}
	for _, l := range logs {
		if l.Online && !online[logID{l.Thread, l.Sequence}] {
			return gap("log %d of thread %d was reused while it was read", l.Sequence, l.Thread)
		}
	}
	return nil
}
