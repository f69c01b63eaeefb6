package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// progress is how far a table's snapshot has come. It never changes once it is set.
type progress struct {
	// OwesTruncate says that the output holds rows that a t must void first.
	OwesTruncate bool     `json:"owes_truncate,omitempty"`
	Order        keyOrder `json:"order,omitempty"`
	// Done is the highest key that is delivered.
	Done *bound `json:"done,omitempty"`
	// Reach is the highest key that a crash may have left in an at-least-once output.
	Reach *bound `json:"reach,omitempty"`
	Fence *fence `json:"fence,omitempty"`
}

// delivers reports whether changes in the stream may be wanted. A table with no progress is past its snapshot.
func (p *progress) delivers() bool { return p == nil || p.Done != nil || p.Reach != nil }

// fence says that the keys above Low and up to Done were read in Snapshot, so
// that they already show some transactions that the stream brings before Until.
type fence struct {
	Low      *bound   `json:"low,omitempty"`
	Snapshot snapshot `json:"snapshot"`
	Until    wire.LSN `json:"until"`
}

// snapshot is the transactions that a read sees, in the 32-bit ids of the stream.
type snapshot struct {
	Next    uint32   `json:"next"`
	Running []uint32 `json:"running,omitempty"`
}

// parseSnapshot reads the server's xmin:xmax:xid,xid.
func parseSnapshot(text string) (s snapshot) {
	_, text, _ = strings.Cut(text, ":")
	next, running, _ := strings.Cut(text, ":")
	s.Next = parseOID(next)
	for xid := range strings.FieldsFuncSeq(running, func(r rune) bool { return r == ',' }) {
		s.Running = append(s.Running, parseOID(xid))
	}
	return s
}

func (s snapshot) sees(xid uint32) bool {
	return int32(xid-s.Next) < 0 && !slices.Contains(s.Running, xid)
}

// bound is a key, as the text of its columns. nil is below all keys, and one with no Key above.
type bound struct {
	Key [][]byte `json:"key,omitempty"`
}

func (b *bound) isLast() bool { return b != nil && b.Key == nil }

// keyOrder is how the server orders a table's key. It is empty for a table that is read in one piece.
type keyOrder []keyPart

type keyPart struct {
	Column string `json:"column"`
	Type   uint32 `json:"type"`
	// Cast is the base type with its collation, as SQL.
	Cast string `json:"cast"`
}

// fits reports whether a layout of the stream identifies rows by this key.
func (o keyOrder) fits(layout *row.Layout) bool {
	for _, part := range o {
		if i := layout.Column(part.Column); i < 0 || layout.Columns[i].Type != part.Type || !slices.Contains(layout.Table.Key, i) {
			return false
		}
	}
	return true
}

func (o keyOrder) keyOf(layout *row.Layout, cells []change.Value) (key [][]byte) {
	for _, part := range o {
		key = append(key, cells[layout.Column(part.Column)].Bytes)
	}
	return key
}

func (o keyOrder) columns() string {
	var names []string
	for _, part := range o {
		names = append(names, wire.Identifier(part.Column)+"::"+part.Cast)
	}
	return strings.Join(names, ", ")
}

func (o keyOrder) literals(key [][]byte) string {
	var literals []string
	for i, part := range o {
		literals = append(literals, wire.Text(string(key[i]))+"::"+part.Cast)
	}
	return "(" + strings.Join(literals, ", ") + ")"
}

// between is the end of a query for the keys above low and up to high, in order.
func (o keyOrder) between(low, high *bound) string {
	conditions := []string{"true"}
	if low != nil {
		conditions = append(conditions, "("+o.columns()+") > "+o.literals(low.Key))
	}
	if !high.isLast() {
		conditions = append(conditions, "("+o.columns()+") <= "+o.literals(high.Key))
	}
	return " WHERE " + strings.Join(conditions, " AND ") + " ORDER BY " + o.columns()
}

// atMost reports for each key whether it is at or below limit. Only integers are compared without the server.
func (o keyOrder) atMost(server *lookups, keys [][][]byte, limit *bound) (answers []bool, err error) {
	if limit == nil || limit.isLast() {
		return slices.Repeat([]bool{limit != nil}, len(keys)), nil
	}
	if !slices.ContainsFunc(o, func(p keyPart) bool { return !row.IsInteger(p.Type) }) {
		for _, key := range keys {
			answers = append(answers, slices.CompareFunc(key, limit.Key, compareIntegers) <= 0)
		}
		return answers, nil
	}
	const keysPerQuery = 500
	for some := range slices.Chunk(keys, keysPerQuery) {
		var comparisons []string
		for _, key := range some {
			comparisons = append(comparisons, o.literals(key)+" <= "+o.literals(limit.Key))
		}
		rows, err := server.query("SELECT " + strings.Join(comparisons, ", "))
		if err != nil {
			return nil, fmt.Errorf("cannot compare keys: %w; --resnapshot reads the table again and goes on", err)
		}
		for _, answer := range rows[0] {
			answers = append(answers, answer == "t")
		}
	}
	return answers, nil
}

func compareIntegers(a, b []byte) int {
	// Text that is no number fails when its row is decoded.
	x, _ := strconv.ParseInt(string(a), 10, 64)
	y, _ := strconv.ParseInt(string(b), 10, 64)
	return cmp.Compare(x, y)
}

// above reports whether a is higher than b.
func (o keyOrder) above(server *lookups, a, b *bound) (bool, error) {
	if a == nil || a.isLast() {
		return a != nil && !b.isLast(), nil
	}
	atMost, err := o.atMost(server, [][][]byte{a.Key}, b)
	return err == nil && !atMost[0], err
}

type keyedChange struct {
	key [][]byte
	xid uint32
	// index is its place in the batch.
	index int
}

// place takes the table from each change that a read of the snapshot shows or will show.
func (p *progress) place(server *lookups, keyed []keyedChange, changes []change.Change) error {
	var keys [][][]byte
	for _, k := range keyed {
		keys = append(keys, k.key)
	}
	var fenceLow *bound
	if p.Fence != nil {
		fenceLow = p.Fence.Low
	}
	var below [3][]bool
	for i, limit := range []*bound{p.Done, fenceLow, p.Reach} {
		var err error
		if below[i], err = p.Order.atMost(server, keys, limit); err != nil {
			return err
		}
	}
	for n, k := range keyed {
		done, beforeFence, reached := below[0][n], below[1][n], below[2][n]
		shown := !done || p.Fence != nil && !beforeFence && p.Fence.Snapshot.sees(k.xid)
		if changes[k.index].Tentative = shown; shown && !reached {
			changes[k.index].Table = nil
		}
	}
	return nil
}
