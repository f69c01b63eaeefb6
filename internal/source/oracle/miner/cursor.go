package miner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Cursor is the rows that have been read. It never changes once its window is read.
//
// LogMiner shows an operation of several redo records, as on a LOB or a chained row, only if one query's range holds it
// from its start. So the rows of an open transaction's last operation may turn up later, in a place that Mark covers.
// For those transactions the cursor has the last row of each, and the next query starts early enough.
type Cursor struct {
	Mark
	// Floor is the lowest SCN that a row may have which has not been read.
	Floor int64

	open map[slot]activity
	// ticks ties SCNs to times, from the last that is older than any operation can be.
	ticks []tick
}

// activity is the last row that has been read of an open transaction.
type activity struct {
	sequence, scn, part int64
	record              string
}

type tick struct{ scn, millis int64 }

// longestOperation keeps an idle transaction from holding the floor for ever. Both are in milliseconds.
const longestOperation, tickEvery = 300_000, 10_000

// OpenID is a transaction's container, undo segment, slot and sequence.
type OpenID [4]int64

// NewCursor has read nothing from an SCN on. It needs the open transactions that began before that.
func NewCursor(from int64, open []OpenID) Cursor {
	c := Cursor{Mark: Mark{SCN: from - 1}, Floor: from, open: map[slot]activity{}}
	for _, id := range open {
		c.open[slot{id[0], id[1], id[2]}] = activity{sequence: id[3], scn: from}
	}
	return c
}

// Open lists the transactions that have not ended, whatever they wrote.
func (c *Cursor) Open() (ids []OpenID) {
	for s, a := range c.open {
		ids = append(ids, OpenID{s.container, s.segment, s.slot, a.sequence})
	}
	slices.SortFunc(ids, func(a, b OpenID) int { return slices.Compare(a[:], b[:]) })
	return ids
}

func (a activity) isOf(r *Row) bool {
	return r.Sequence == a.sequence || r.Sequence == partialSequence && r.SCN >= a.scn
}

func (a activity) isBefore(r *Row) bool {
	return isAfter(r.Record, a.record) || string(r.Record) == a.record && r.Part > a.part
}

func (c *Cursor) has(r *Row) bool {
	a, isOpen := c.open[r.slot()]
	return c.Covers(r) && (!isOpen || !a.isOf(r) || !a.isBefore(r))
}

// extended is the cursor that add and finish make into that of a window up to an SCN.
func (c *Cursor) extended(scn int64) Cursor {
	return Cursor{Mark: c.Joined(Mark{}, scn), Floor: c.Floor, open: maps.Clone(c.open), ticks: slices.Clone(c.ticks)}
}

func (c *Cursor) add(r *Row) {
	if isAfter(r.Record, c.Records[r.Thread]) {
		c.Records[r.Thread] = string(r.Record)
	}
	if len(c.ticks) == 0 || r.Millis >= c.ticks[len(c.ticks)-1].millis+tickEvery {
		c.ticks = append(c.ticks, tick{r.SCN, r.Millis})
	}
	a, isOpen := c.open[r.slot()]
	switch {
	case r.Ends():
		if a.isOf(r) {
			delete(c.open, r.slot())
		}
	case isOpen && a.isOf(r):
		if a.isBefore(r) {
			c.open[r.slot()] = activity{a.sequence, r.SCN, r.Part, string(r.Record)}
		}
	case r.Sequence != partialSequence:
		c.open[r.slot()] = activity{r.Sequence, r.SCN, r.Part, string(r.Record)}
	}
}

// finish raises the floor as far as the window's logs and the open transactions allow.
func (c *Cursor) finish(logs []Log) {
	floor, horizon := c.SCN+1, int64(0)
	for _, l := range logs {
		// A log switch brings out all redo that is held back, so only a growing log can gain old SCNs.
		if l.Growing {
			floor = min(floor, l.First)
		}
	}
	for i, t := range slices.Backward(c.ticks) {
		if t.millis <= c.ticks[len(c.ticks)-1].millis-longestOperation {
			horizon, c.ticks = t.scn, c.ticks[i:]
			break
		}
	}
	for _, a := range c.open {
		floor = min(floor, max(a.scn, horizon))
	}
	c.Floor = max(c.Floor, floor)
}

// unread is a condition that spares the server from sending most of what has been read.
func (c *Cursor) unread(arguments []any) (string, []any) {
	if len(c.Records) == 0 {
		return "", arguments
	}
	bind := func(value any) string {
		arguments = append(arguments, value)
		return fmt.Sprint(":", len(arguments))
	}
	terms := []string{"SCN > " + bind(c.SCN), "NVL(TRIM(RS_ID), '0') <= '" + noRecord + "'"}
	var threads []string
	for _, thread := range slices.Sorted(maps.Keys(c.Records)) {
		threads = append(threads, fmt.Sprintf("THREAD# = %d AND TRIM(RS_ID) <= %s", thread, bind(c.Records[thread])))
	}
	terms = append(terms, "NOT ("+strings.Join(threads, " OR ")+")")
	for s, a := range c.open {
		inSlot := "XIDUSN = " + bind(s.segment) + " AND XIDSLT = " + bind(s.slot)
		terms = append(terms, inSlot+" AND TRIM(RS_ID) >= "+bind(cmp.Or(a.record, noRecord)))
	}
	return " AND (" + strings.Join(terms, " OR ") + ")", arguments
}
