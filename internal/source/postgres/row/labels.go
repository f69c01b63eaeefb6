package row

import (
	"bytes"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

// enumColumn is a column of an enum, or of arrays of one.
type enumColumn struct {
	place   int
	isArray bool
	labels  map[string]bool
}

// findEnums needs the table and the places.
func (l *Layout) findEnums() {
	l.enums = enumColumns(l.Table)
	for _, enum := range l.enums {
		l.throughEnums = max(l.throughEnums, slices.Index(l.places, enum.place)+1)
	}
}

func enumColumns(table *change.Table) (enums []enumColumn) {
	for place, c := range table.Columns {
		item := c.Type
		if c.Type.Kind == change.Array {
			item = *c.Type.Element
		}
		if item.Form != change.Enum {
			continue
		}
		enum := enumColumn{place: place, isArray: c.Type.Kind == change.Array, labels: map[string]bool{}}
		for _, label := range item.Labels {
			enum.labels[label] = true
		}
		enums = append(enums, enum)
	}
	return enums
}

// HasEnums reports whether UnknownLabels can find anything.
func (l *Layout) HasEnums() bool { return l.enums != nil }

// newEnumCells returns a change's new row, of which only the cells of enums count, or nil.
// The reader does this for every row, so it splits no more than it must.
func (l *Layout) newEnumCells(b *change.Batch, tuples []byte) []change.Value {
	if len(tuples) > 0 && tuples[0] == newRow {
		cells, _ := l.splitFirst(b, tuples, l.throughEnums)
		return cells
	}
	_, after, _ := l.SplitChange(b, tuples) // the decoder reports damage
	return after
}

// UnknownLabels reports each value of an enum in a change's new row that is not among the labels of its column.
func (l *Layout) UnknownLabels(b *change.Batch, tuples []byte, report func(column, label string)) {
	cells := l.newEnumCells(b, tuples)
	if cells == nil {
		return
	}
	for _, enum := range l.enums {
		v := &cells[enum.place]
		if v.State != change.Present {
			continue
		}
		check := func(label []byte) {
			if !enum.labels[string(label)] {
				report(l.Columns[enum.place].Name, string(label))
			}
		}
		if enum.isArray {
			eachItem(b, v.Bytes, check)
		} else {
			check(v.Bytes)
		}
	}
}

// eachItem visits the items of an array that are not NULL, at any depth.
func eachItem(b *change.Batch, text []byte, visit func([]byte)) {
	_, text, _ = bytes.Cut(text, []byte("{")) // the bounds may come first
	for {
		text = bytes.TrimLeft(text, "{},")
		if len(text) == 0 {
			return
		}
		quoted := text[0] == '"'
		end := bytes.IndexAny(text, "},")
		if quoted {
			end = rawjson.QuotedLength(text)
		}
		switch {
		case end <= 0:
			return // the decoder reports damage
		case quoted && text[1] == '{' && bytes.HasSuffix(text[:end], []byte(`}"`)):
			eachItem(b, unquote(b, text[:end]), visit) // an array of a domain over arrays
		case quoted:
			visit(unquote(b, text[:end]))
		case string(text[:end]) != "NULL":
			visit(text[:end])
		}
		text = text[end:]
	}
}
