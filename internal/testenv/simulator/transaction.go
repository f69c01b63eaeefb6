package simulator

import (
	"fmt"
	"slices"
	"time"
)

type xid struct{ segment, slot, sequence int64 }

type transaction struct {
	xid
	thread     *thread
	start      int64
	changes    []rowChange
	savepoints map[string]int
	// private is redo that has its SCNs but is not in the log yet. Only a transaction that is late keeps any.
	private []*entry
	late    bool
	// unfinished is its last operation, if that is a group.
	unfinished *group
	// committed is set while the commit of a NOWAIT is visible but still private.
	committed bool
}

type rowChange struct {
	table         *table
	row           *storedRow
	before, after []value
	set           []*column
	// first is its first row of redo.
	first *entry
}

func (t *transaction) hasChanged(r *storedRow) bool {
	return slices.ContainsFunc(t.changes, func(c rowChange) bool { return c.row == r })
}

const partialSequence = 0xffffffff

// begin takes one of few slots, so that they are soon used again.
func (c *session) begin() *transaction {
	if c.tx != nil {
		return c.tx
	}
	c.thread.transactions++
	id := xid{segment: c.thread.number, sequence: c.thread.transactions}
	for slices.ContainsFunc(c.open, func(t *transaction) bool { return t.segment == id.segment && t.slot == id.slot }) {
		id.slot++
	}
	c.advance(1)
	c.tx = &transaction{xid: id, thread: c.thread, start: c.scn, savepoints: map[string]int{}}
	c.tx.late = c.rng.IntN(2) == 0
	c.open = append(c.open, c.tx)
	c.record(&entry{operation: 6, sql: "set transaction read write"})
	return c.tx
}

// record gives a row of redo its SCN, which it may share with the one before.
func (c *session) record(e *entry) {
	tx := c.tx
	if tx.unfinished != nil && tx.unfinished != e.group {
		tx.unfinished.last = e
	}
	tx.unfinished = e.group
	if e.operation != 7 {
		c.advance(int64(c.rng.IntN(2)))
	}
	e.scn = c.scn
	e.xid = tx.xid
	e.time = time.Now()
	if (e.undo || e.operation == 36) && c.happens("partial XID", 0.3) {
		e.sequence = partialSequence
	}
	if e.operation == 36 {
		e.unplaced = c.happens("ROLLBACK with no RS_ID", 0.5)
	}
	tx.private = append(tx.private, e)
	if !tx.late {
		c.flush(tx)
	}
}

func (s *Server) flush(tx *transaction) {
	for _, e := range tx.private {
		isLate := e.scn < tx.thread.shown
		if isLate && e.operation == 7 {
			s.counts["late commit"]++
		} else if isLate {
			s.counts["late redo"]++
		}
		s.append(tx.thread, e)
	}
	tx.private = nil
	if tx.committed {
		s.open = slices.DeleteFunc(s.open, func(t *transaction) bool { return t == tx })
	}
}

// flushCommits brings out the commits that are still private, or only those that changed one row.
func (s *Server) flushCommits(of *storedRow) {
	for _, tx := range slices.Clone(s.open) {
		if tx.committed && (of == nil || tx.hasChanged(of)) {
			s.flush(tx)
		}
	}
}

func (c *session) commit(noWait bool) {
	c.explicit = false
	if c.tx == nil {
		return
	}
	if !c.shared || !c.happens("commits that share an SCN", 0.7) {
		c.scn++
	}
	for _, change := range c.tx.changes {
		if r := change.row; r.holder != nil {
			r.committed = append(r.committed, version{c.scn, r.current})
			r.holder = nil
		}
	}
	c.tx.late = c.tx.late || noWait
	c.finish(&entry{operation: 7, sql: "commit"}, noWait)
	c.shared = true
}

func (c *session) rollback() {
	c.explicit = false
	if c.tx == nil {
		return
	}
	// Redo that never left its private buffer is not always undone row by row.
	c.takeBack(0, !c.tx.late)
	c.finish(&entry{operation: 36, sql: "rollback"}, false)
}

func (c *session) finish(end *entry, staysPrivate bool) {
	c.record(end)
	c.tx.committed = true
	if !staysPrivate {
		c.flush(c.tx)
	}
	c.tx = nil
	if c.settings.LogRows > 0 && len(c.thread.current().entries) > c.settings.LogRows {
		c.switchLog(c.thread, 0)
	}
}

func (c *session) undo(keep int) {
	if keep < len(c.tx.changes) {
		c.counts["partial rollback"]++
	}
	c.takeBack(keep, true)
}

func (c *session) takeBack(keep int, logged bool) {
	tx := c.tx
	for at := len(tx.changes) - 1; at >= keep; at-- {
		change := tx.changes[at]
		tx.changes = tx.changes[:at]
		change.table.set(change.row, change.before)
		if !tx.hasChanged(change.row) {
			change.row.holder = nil
		}
		if !logged {
			continue
		}
		c.record(undoOf(change))
		n := len(tx.private)
		followsOriginal := n > 1 && tx.private[n-2] == change.first
		if followsOriginal && change.first.group == nil && c.happens("undo before its original", 0.4) {
			tx.private[n-1].scn = change.first.scn
			tx.private[n-2], tx.private[n-1] = tx.private[n-1], change.first
		}
	}
}

// write runs DML. Keys are checked at the end of the statement, which is taken back if it fails.
func (p *parser) write() {
	alone := !p.explicit
	keep := len(p.begin().changes)
	done := false
	defer func() {
		if !done {
			p.undo(keep)
		}
		if alone {
			p.commit(false)
		}
	}()
	if p.take("INSERT INTO") {
		p.insert()
	} else {
		p.modify()
	}
	for _, c := range p.tx.changes[keep:] {
		if c.after != nil && c.table.key != nil && c.table.keys[c.table.keyOf(c.after)] > 1 {
			throw(1, "unique constraint violated")
		}
	}
	done = true
}

func (p *parser) insert() {
	t := p.table()
	values, columns := make([]value, t.slots), t.columns
	if p.peek() == "(" {
		columns = nil
		p.bracketed(func() { columns = append(columns, t.column(p.name())) })
	}
	p.expect("VALUES")
	p.bracketed(func() {
		values[columns[0].slot] = p.store(columns[0], p.expression()(nil))
		columns = columns[1:]
	})
	p.objects++
	r := &storedRow{id: fmt.Sprintf("AAAR%02dAAMB%08d", t.object%100, p.objects)}
	t.rows = append(t.rows, r)
	if t.index != 0 {
		r.id = placeholder
	}
	p.flushCommits(nil) // one of them may have freed the key
	p.change(rowChange{table: t, row: r, after: values})
}

func (p *parser) modify() {
	updates := p.next() == "UPDATE"
	p.take("FROM")
	t := p.table()
	p.columns = t.names()
	var set []*column
	var sources []expression
	if updates {
		p.expect("SET")
		p.list(func() {
			set = append(set, t.column(p.name()))
			p.expect("=")
			sources = append(sources, p.expression())
		})
	}
	holds := p.condition()
	for _, r := range t.rows {
		if r.current == nil || holds(t.project(r.current)) != true {
			continue
		}
		if r.holder != nil && r.holder != p.tx {
			throw(54, "resource busy and acquire with NOWAIT specified")
		}
		change := rowChange{table: t, row: r, before: r.current, set: set}
		if updates {
			change.after = append(slices.Clone(r.current), make([]value, t.slots-len(r.current))...)
		}
		for i, c := range set {
			change.after[c.slot] = p.store(c, sources[i](t.project(r.current)))
		}
		p.flushCommits(r)
		p.change(change)
	}
}

func (c *session) change(change rowChange) {
	change.table.set(change.row, change.after)
	entries := c.redoOf(change)
	change.row.holder = c.tx
	change.first = entries[0]
	c.tx.changes = append(c.tx.changes, change)
	var g *group
	if c.settings.Chained || c.rng.IntN(4) == 0 {
		g = &group{first: entries[0]}
	}
	for _, e := range entries {
		e.group = g
		c.record(e)
	}
}
