package row

import (
	"bytes"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

// enumColumn is a column of an enum, or of arrays of one.
type enumColumn struct {
	place   int
	isArray bool
	labels  map[string]bool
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

// UnknownLabels reports each value of an enum in split cells that is not among the labels of its column.
func (l *Layout) UnknownLabels(b *change.Batch, cells []change.Value, report func(column, label string)) {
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
