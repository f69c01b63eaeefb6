package simulator

import (
	"fmt"
	"slices"
	"time"
)

// serverZone is that of every DATE in the views.
var serverZone = time.FixedZone("", 8*3600)

const onlineGroups = 3

type thread struct {
	number, transactions int64
	logs                 []*log
	// shown is the highest SCN that LogMiner has been asked for.
	shown int64
}

type log struct {
	thread, sequence, first, next int64
	opened                        time.Time
	entries                       []*entry
	// unlisted counts the looks at V$ARCHIVED_LOG that will still lack it.
	unlisted int
	loss     Loss

	beginsDictionary, endsDictionary bool
}

// Loss is a way to lose an archived log.
type Loss int

// The losses.
const (
	// Deleted is as by RMAN, Removed as by hand, and Forgotten has also aged out of the control file.
	Deleted Loss = iota + 1
	Removed
	Forgotten
)

func (t *thread) current() *log { return t.logs[len(t.logs)-1] }

func (t *thread) online() []*log { return t.logs[max(0, len(t.logs)-onlineGroups):] }

func (l *log) group() int64 { return l.thread*10 + l.sequence%onlineGroups }

func (l *log) onlineFile() string { return fmt.Sprintf("/redo/group%d.log", l.group()) }

func (l *log) archivedFile() string { return fmt.Sprintf("/archive/%d_%d.arc", l.thread, l.sequence) }

func (s *Server) append(t *thread, e *entry) {
	l := t.current()
	place := func(e *entry) {
		e.record = fmt.Sprintf(" 0x%06x.%08x.0010 ", l.sequence, len(l.entries)+2)
		l.entries = append(l.entries, e)
	}
	place(e)
	if e.unplaced {
		e.record = " 0x000000.00000000.0000 "
	}
	if e.table == nil || e.operation > 3 {
		return
	}
	if s.settings.CDB && s.happens("the same XID in another PDB", 0.05) {
		foreign := *e
		foreign.foreign = true
		place(&foreign)
		place(&entry{xid: e.xid, operation: []int64{7, 36}[s.rng.IntN(2)], scn: e.scn, time: e.time, foreign: true})
	}
	if s.happens("a marker whose transaction never ends", 0.01) {
		place(&entry{xid: xid{99, 1, e.scn}, operation: 27, scn: e.scn, time: e.time, table: e.table, name: e.name})
	}
}

// advance moves the SCN on, so that the next commit cannot share that of the last.
func (s *Server) advance(by int64) {
	s.scn += by
	s.shared = false
}

// switchLog brings out the thread's private redo first.
func (s *Server) switchLog(t *thread, jump int64) {
	for _, tx := range slices.Clone(s.open) {
		if tx.thread == t && len(t.logs) > 0 {
			s.flush(tx)
		}
	}
	s.advance(1)
	if len(t.logs) > 0 {
		t.current().next = s.scn
		t.current().unlisted = s.rng.IntN(3)
		s.counts["log switch"]++
	}
	s.scn += jump
	t.logs = append(t.logs, &log{thread: t.number, sequence: int64(len(t.logs) + 1), first: s.scn, opened: time.Now()})
}

// Lose loses the archived copy of the first thread's present log, once that has been switched out and reused.
func (s *Server) Lose(how Loss) {
	s.locked(func() {
		s.threads[0].current().loss = how
		for range onlineGroups {
			s.switchLog(s.threads[0], 0)
		}
	})
}

// Unsupported logs a committed change to a table that LogMiner cannot show.
func (s *Server) Unsupported(name string) {
	s.locked(func() {
		c := &session{Server: s, thread: s.threads[0]}
		c.begin()
		t := s.tables[name]
		c.record(&entry{operation: 255, table: t, name: name, version: t.version, sql: "Unsupported"})
		c.commit(false)
	})
}

// Garble passes the SQL_REDO of every row from now on through a function, to give forms that are not known.
func (s *Server) Garble(change func(operation int64, sql string) string) {
	s.locked(func() { s.garble = change })
}

// Hide has LogMiner leave out the rows of one operation from now on.
func (s *Server) Hide(operation int64) { s.locked(func() { s.hidden = operation }) }

// MissRedo has LogMiner report that it lacks some redo.
func (s *Server) MissRedo() {
	s.locked(func() {
		s.scn++
		s.append(s.threads[0], &entry{operation: 34, scn: s.scn, time: time.Now()})
	})
}
