// Package row turns PostgreSQL's text form of rows, which the log and a query share, into values.
// It expects ISO dates and intervals, UTC, and bytea in hex.
package row

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
)

// Definition is what a layout is made from.
type Definition struct {
	// Table has only its names.
	Table change.Table
	// Columns are in the order in which cells arrive.
	Columns []pgoutput.Column
	// IDs holds a change.Column.ID for each of Columns, or is nil.
	IDs []int
	// Order names the columns that come first in the table, since a partition may have an order of its own.
	Order []string
	// Key and NotNull name columns. A key is left out if one of its columns is.
	Key, NotNull []string
	// Comments has those of some columns, by name.
	Comments map[string]string
	// Unsent are further columns, in order, whose cells are missing unless AppendComputed gives them.
	Unsent []Unsent
}

// Unsent is a column that the stream lacks.
type Unsent struct {
	pgoutput.Column
	// Place is where it goes in the table.
	Place, ID int
}

// Layout reads the rows of one table.
type Layout struct {
	Table *change.Table
	// Columns are in the order of Table, and places gives that place for each cell as it arrives.
	Columns  []pgoutput.Column
	places   []int
	decoders []decoder
	// unsent holds the places of the columns that have no cell.
	unsent []int
	enums  []enumColumn
	// throughEnums counts the cells that arrive up to the last of an enum.
	throughEnums int
}

// NewLayout chooses a logical type and a decoder for each column.
func NewLayout(d Definition, server Server) (*Layout, error) {
	table := d.Table
	l := &Layout{Table: &table, Columns: sortColumns(d.Columns, d.Order)}
	for _, c := range d.Unsent {
		place := min(c.Place, len(l.Columns))
		l.Columns = slices.Insert(l.Columns, place, c.Column)
		l.unsent = append(l.unsent, place)
	}
	for _, c := range d.Columns {
		place := l.Column(c.Name)
		if slices.Contains(l.places, place) {
			return nil, pgoutput.ErrDamaged
		}
		l.places = append(l.places, place)
	}
	natives, err := server.TypeNames(l.Columns)
	if err != nil {
		return nil, fmt.Errorf("the types of %s: %w", &table, err)
	}
	for i, c := range l.Columns {
		resolved, err := resolve(c.Type, c.Modifier, server, 0)
		if err != nil {
			return nil, fmt.Errorf("column %s of %s: %w", c.Name, &table, err)
		}
		table.Columns = append(table.Columns, change.Column{
			Name: c.Name, Type: resolved.logical, Length: resolved.length, Native: natives[i],
			NotNull: slices.Contains(d.NotNull, c.Name), Comment: d.Comments[c.Name],
		})
		l.decoders = append(l.decoders, resolved.decode)
	}
	for i, id := range d.IDs {
		table.Columns[l.places[i]].ID = id
	}
	for i, c := range d.Unsent {
		table.Columns[l.unsent[i]].ID = c.ID
	}
	if err := l.findEnums(server); err != nil {
		return nil, fmt.Errorf("the types of %s: %w", &table, err)
	}
	for _, name := range d.Key {
		table.Key = append(table.Key, l.Column(name))
	}
	if slices.Contains(table.Key, -1) {
		table.Key = nil
	}
	return l, nil
}

// sortColumns puts first those that order names.
func sortColumns(columns []pgoutput.Column, order []string) []pgoutput.Column {
	rank := func(c pgoutput.Column) int {
		if i := slices.Index(order, c.Name); i >= 0 {
			return i
		}
		return len(order)
	}
	sorted := slices.Clone(columns)
	slices.SortStableFunc(sorted, func(a, b pgoutput.Column) int { return rank(a) - rank(b) })
	return sorted
}

// Fits reports whether each ID that the layout has is among ids, which are in the order in which cells arrive.
func (l *Layout) Fits(ids []int) bool {
	for i, place := range l.places {
		if own := l.Table.Columns[place].ID; own != 0 && own != ids[i] {
			return false
		}
	}
	return true
}

// HasUnsent reports whether every change lacks some cells.
func (l *Layout) HasUnsent() bool { return l.unsent != nil }

// Column finds a column by name, or returns -1.
func (l *Layout) Column(name string) int {
	return slices.IndexFunc(l.Columns, func(c pgoutput.Column) bool { return c.Name == name })
}

// cell reads a length and its bytes into v. rest is nil if data is cut short.
func cell(v *change.Value, data []byte) (rest []byte) {
	if len(data) < 4 {
		return nil
	}
	switch size := int(int32(binary.BigEndian.Uint32(data))); {
	case size < 0:
		*v = change.Value{State: change.Null}
		return data[4:]
	case size <= len(data)-4:
		v.Lend(data[4 : 4+size])
		return data[4+size:]
	}
	return nil
}

// SplitResult leaves the text of each cell of a query's row in a value.
func SplitResult(b *change.Batch, data []byte, count int) ([]change.Value, error) {
	if len(data) < 2 || int(binary.BigEndian.Uint16(data)) != count {
		return nil, pgoutput.ErrDamaged
	}
	cells := b.NewRow(count)
	data = data[2:]
	for i := range cells {
		data = cell(&cells[i], data)
		if data == nil {
			return nil, pgoutput.ErrDamaged
		}
	}
	return cells, nil
}

func (l *Layout) splitTuple(b *change.Batch, data []byte) (cells []change.Value, rest []byte) {
	return l.splitFirst(b, data, len(l.places))
}

// A tuple begins with what it holds and the number of its cells, and a cell of text with its kind and its length.
const tupleHeader, cellHeader = 3, 5

func (l *Layout) hasTupleHeader(data []byte) bool {
	return len(data) >= tupleHeader && int(binary.BigEndian.Uint16(data[1:])) == len(l.places)
}

// cellEnd returns where the cell that begins at start ends, or -1 if it is damaged.
// Each cell waits for the one before it, and an offset is ready sooner than a slice.
func cellEnd(data []byte, start int) int {
	if start >= len(data) {
		return -1
	}
	kind := data[start]
	if kind == pgoutput.NullCell || kind == pgoutput.UnchangedCell {
		return start + 1
	}
	if kind != pgoutput.TextCell || start+cellHeader > len(data) {
		return -1
	}
	size := binary.BigEndian.Uint32(data[start+1:])
	if uint(size) > uint(len(data)-start-cellHeader) {
		return -1
	}
	return start + cellHeader + int(size)
}

// splitFirst sets only the cells that are not sent, and the first so many that are.
func (l *Layout) splitFirst(b *change.Batch, data []byte, count int) (cells []change.Value, rest []byte) {
	if !l.hasTupleHeader(data) {
		return nil, nil
	}
	cells = b.NewRow(len(l.Columns))
	for _, place := range l.unsent {
		cells[place] = change.Value{State: change.Missing}
	}
	start := tupleHeader
	for _, place := range l.places[:count] {
		end := cellEnd(data, start)
		if end < 0 {
			return nil, nil
		}
		switch data[start] {
		case pgoutput.TextCell:
			cells[place].Lend(data[start+cellHeader : end])
		case pgoutput.NullCell:
			cells[place] = change.Value{State: change.Null}
		default:
			cells[place] = change.Value{State: change.Missing}
		}
		start = end
	}
	return cells, data[start:]
}

// skipTuple returns what follows a tuple, or nil if that is damaged.
func (l *Layout) skipTuple(data []byte) []byte {
	if !l.hasTupleHeader(data) {
		return nil
	}
	end := tupleHeader
	for range l.places {
		end = cellEnd(data, end)
		if end < 0 {
			return nil
		}
	}
	return data[end:]
}

// The first byte of a tuple says what it holds.
const oldKey, oldRow, newRow = 'K', 'O', 'N'

// SplitChange leaves the text of a change's cells in values. An update has a
// before only if the server sent one, and takes unchanged values from it.
func (l *Layout) SplitChange(b *change.Batch, tuples []byte) (before, after []change.Value, err error) {
	if len(tuples) > 0 && (tuples[0] == oldKey || tuples[0] == oldRow) {
		onlyKey := tuples[0] == oldKey
		before, tuples = l.splitTuple(b, tuples)
		if onlyKey {
			markLeftOut(before)
		}
	}
	if len(tuples) > 0 && tuples[0] == newRow {
		after, tuples = l.splitTuple(b, tuples)
	}
	if before != nil {
		change.FillMissing(after, before)
	}
	// These come last, since a generated value that the new row lacks need not be that of the old.
	if l.HasUnsent() {
		tuples = l.splitComputed(before, oldComputed, tuples)
		tuples = l.splitComputed(after, newComputed, tuples)
	}
	if tuples == nil || len(tuples) > 0 {
		return nil, nil, fmt.Errorf("in a change to %s: %w", l.Table, pgoutput.ErrDamaged)
	}
	return before, after, nil
}

// markLeftOut takes a row that holds only a key. A key has no NULLs, so the server just left those cells out.
func markLeftOut(cells []change.Value) {
	for i := range cells {
		if cells[i].State == change.Null {
			cells[i].State = change.Missing
		}
	}
}

// Decode replaces the text of split cells with their content.
func (l *Layout) Decode(b *change.Batch, cells []change.Value) error {
	for i, decode := range l.decoders {
		if v := &cells[i]; v.State == change.Present && !decode(b, v) {
			return fmt.Errorf("column %s of %s: its value has an unknown form", l.Columns[i].Name, l.Table)
		}
	}
	return nil
}
