package row

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/oracle/redo"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// Layout reads the rows of one table. Its cells are values that still hold the server's text.
type Layout struct {
	Table *change.Table
	// Large lists the LOBs, and the columns that the log treats like them.
	Large  []int
	codecs []codec
	places map[string]int
}

// NewLayout fills in table's columns and key. A column that is not Supported has no values but NULL.
func NewLayout(table change.Table, columns []Column, key []string) *Layout {
	l := &Layout{Table: &table, places: map[string]int{}}
	for i, c := range columns {
		codec := c.codec()
		if codec.decode == nil {
			codec.logical.Kind = change.Text
		}
		l.codecs = append(l.codecs, codec)
		l.places[c.Name] = i
		if codec.large {
			l.Large = append(l.Large, i)
		}
		table.Columns = append(table.Columns, c.model(codec.logical))
	}
	for _, name := range key {
		table.Key = append(table.Key, l.places[name])
	}
	return l
}

// Column finds a column by name.
func (l *Layout) Column(name []byte) (place int, found bool) {
	place, found = l.places[string(name)]
	return place, found
}

// IsLarge reports whether a column is in Large.
func (l *Layout) IsLarge(place int) bool { return l.codecs[place].large }

// Parse reads an INSERT, UPDATE or DELETE of the table.
func (l *Layout) Parse(text []byte) (redo.Statement, error) {
	statement, err := redo.Parse(text, l.isUnescaped)
	if err == nil || l.Large == nil {
		return statement, err
	}
	// The server treats a 32K string as a CLOB, so a CLOB may have the same fault.
	return redo.Parse(text, func(column []byte) bool {
		place, found := l.Column(column)
		return found && l.IsLarge(place)
	})
}

// ParseLOB reads a row that chooses or changes one of the table's LOBs.
func (l *Layout) ParseLOB(text []byte) (redo.LOB, error) { return redo.ParseLOB(text, l.isUnescaped) }

func (l *Layout) isUnescaped(column []byte) bool {
	place, found := l.Column(column)
	return found && l.codecs[place].quotesUnsure
}

// Unknown returns cells that are all missing.
func (l *Layout) Unknown() []change.Value {
	return slices.Repeat([]change.Value{{State: change.Missing}}, len(l.codecs))
}

// Cell turns a literal of the log into a cell.
func (l *Layout) Cell(place int, v redo.Value) (change.Value, error) {
	c := &l.codecs[place]
	switch {
	case v.Form == redo.Null:
		return change.Value{State: change.Null}, nil
	case v.Form == redo.Ambiguous, c.quotesUnsure && v.Form == redo.Empty:
		return change.Value{State: change.Missing}, nil
	case v.Form == c.form, v.Form == redo.Empty && c.large:
		return change.Value{Bytes: v.Text}, nil
	case c.large:
		return change.Value{State: change.Missing}, nil
	}
	name := l.Table.Columns[place].Name
	return change.Value{}, fmt.Errorf("LogMiner gives no value of the right type for column %s", name)
}

// Decode replaces the text of cells with their content.
func (l *Layout) Decode(b *change.Batch, cells []change.Value) error {
	for i := range l.codecs {
		v, decode := &cells[i], l.codecs[i].decode
		if v.State == change.Present && (decode == nil || !decode(b, v)) {
			return fmt.Errorf("the value of column %s has an unknown form", l.Table.Columns[i].Name)
		}
	}
	return nil
}

// All lists every column's place.
func (l *Layout) All() []int {
	places := make([]int, len(l.codecs))
	for i := range places {
		places[i] = i
	}
	return places
}

// Selection is the list of a query for some columns, whose rows go to Fill.
func (l *Layout) Selection(places []int) string {
	var items []string
	for _, i := range places {
		for _, item := range []string{l.codecs[i].selection, l.codecs[i].length} {
			if item != "" {
				items = append(items, strings.Replace(item, "%s", wire.Identifier(l.Table.Columns[i].Name), 1))
			}
		}
	}
	return strings.Join(items, ", ")
}

// Fill sets the cells that a Selection asked for.
func (l *Layout) Fill(cells []change.Value, places []int, result [][]byte) {
	for _, i := range places {
		cells[i] = change.Value{Bytes: result[0]}
		exists := len(result[0]) > 0
		result = result[1:]
		if l.codecs[i].length != "" {
			exists = result[0] != nil
			result = result[1:]
		}
		if !exists {
			cells[i].State = change.Null
		}
	}
}

// Pack appends cells that are present or NULL.
func Pack(dst []byte, cells []change.Value) []byte {
	for i := range cells {
		if cells[i].State == change.Null {
			dst = append(dst, 0)
		} else {
			dst = append(binary.AppendUvarint(dst, uint64(len(cells[i].Bytes))+1), cells[i].Bytes...)
		}
	}
	return dst
}

// Unpack is the inverse of Pack.
func Unpack(cells []change.Value, data []byte) {
	for i := range cells {
		size, n := binary.Uvarint(data)
		data = data[n:]
		if size == 0 {
			cells[i] = change.Value{State: change.Null}
			continue
		}
		cells[i] = change.Value{Bytes: data[:size-1]}
		data = data[size-1:]
	}
}
