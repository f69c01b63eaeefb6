package row

import (
	"bytes"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

// FirstUserOID is the lowest id of an object that can be dropped.
const FirstUserOID = 16384

// enumColumn is a column whose values may hold labels of enums.
type enumColumn struct {
	place int
	path  *enumPath
}

// enumPath leads to the enums inside a type. Only one of its members is set.
type enumPath struct {
	labels map[string]bool
	// element is for an array, and bound for a range or a multirange.
	element, bound *enumPath
	// fields is for a composite type, and has nil for each attribute that holds no enum.
	fields []*enumPath
}

// findEnums needs the columns and the places.
func (l *Layout) findEnums(server Server) error {
	for place, c := range l.Columns {
		path, err := findEnumPath(c.Type, server)
		if err != nil {
			return err
		}
		if path != nil {
			l.enums = append(l.enums, enumColumn{place, path})
			l.throughEnums = max(l.throughEnums, slices.Index(l.places, place)+1)
		}
	}
	return nil
}

// findEnumPath returns nil for a type that holds no enum. The server lets no type hold itself.
func findEnumPath(oid uint32, server Server) (*enumPath, error) {
	if oid < FirstUserOID {
		return nil, nil
	}
	t, err := server.Type(oid)
	if err != nil {
		return nil, err
	}
	if t.Labels != nil {
		path := &enumPath{labels: map[string]bool{}}
		for _, label := range t.Labels {
			path.labels[label] = true
		}
		return path, nil
	}
	var inner []*enumPath
	for _, innerType := range t.Inner() {
		path, err := findEnumPath(innerType, server)
		if err != nil {
			return nil, err
		}
		inner = append(inner, path)
	}
	switch {
	case !slices.ContainsFunc(inner, func(path *enumPath) bool { return path != nil }):
		return nil, nil
	case t.Base != 0:
		return inner[0], nil
	case t.Element != 0:
		return &enumPath{element: inner[0]}, nil
	case t.Bound != 0:
		return &enumPath{bound: inner[0]}, nil
	}
	return &enumPath{fields: inner}, nil
}

// HasEnums reports whether UnknownLabels can find anything.
func (l *Layout) HasEnums() bool { return l.enums != nil }

// newEnumCells returns a change's new row, of which only the cells of enums count, or nil.
// The reader does this for every row, so it splits no more than it must.
func (l *Layout) newEnumCells(b *change.Batch, tuples []byte) []change.Value {
	newTuple := tuples
	if len(tuples) > 0 && tuples[0] != newRow {
		newTuple = l.skipTuple(tuples)
	}
	if len(newTuple) == 0 || newTuple[0] != newRow {
		return nil // the decoder reports damage
	}
	cells, _ := l.splitFirst(b, newTuple, l.throughEnums)
	isMissing := func(enum enumColumn) bool { return cells[enum.place].State == change.Missing }
	if cells != nil && slices.ContainsFunc(l.enums, isMissing) {
		_, cells, _ = l.SplitChange(b, tuples) // the old row may have it
	}
	return cells
}

// UnknownLabels reports each value of an enum in a change's new row that is not among the labels of its type.
func (l *Layout) UnknownLabels(b *change.Batch, tuples []byte, report func(column, label string)) {
	cells := l.newEnumCells(b, tuples)
	if cells == nil {
		return
	}
	for _, enum := range l.enums {
		if v := &cells[enum.place]; v.State == change.Present {
			enum.path.walk(b, v.Bytes, func(label []byte) { report(l.Columns[enum.place].Name, string(label)) })
		}
	}
}

// walk reports the unknown labels in the text of a value.
func (p *enumPath) walk(b *change.Batch, text []byte, report func([]byte)) {
	switch {
	case p.element != nil:
		p.walkArray(b, text, report)
	case p.bound != nil:
		p.walkRanges(b, text, report)
	case p.fields != nil:
		p.walkFields(b, text, report)
	case !p.labels[string(text)]:
		report(text)
	}
}

// walkArray visits the items that are not NULL, in any number of dimensions.
func (p *enumPath) walkArray(b *change.Batch, text []byte, report func([]byte)) {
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
		case quoted:
			p.element.walk(b, unquote(b, text[:end]), report)
		case string(text[:end]) != "NULL":
			p.element.walk(b, text[:end], report)
		}
		text = text[end:]
	}
}

// walkRanges takes one range, or those of a multirange.
func (p *enumPath) walkRanges(b *change.Batch, text []byte, report func([]byte)) {
	for {
		start := bytes.IndexAny(text, "[(")
		if start < 0 {
			return
		}
		text = text[start+1:]
		for range 2 {
			var bound []byte
			bound, text = cutMember(b, text, ",)]")
			if bound != nil {
				p.bound.walk(b, bound, report)
			}
		}
	}
}

func (p *enumPath) walkFields(b *change.Batch, text []byte, report func([]byte)) {
	text = bytes.TrimPrefix(text, []byte("("))
	for _, path := range p.fields {
		var field []byte
		field, text = cutMember(b, text, ",)")
		if field != nil && path != nil {
			path.walk(b, field, report)
		}
	}
}

// cutMember reads a field of a composite value or a bound of a range, and the byte of ends that follows it.
// member is nil for NULL, and for no bound.
func cutMember(b *change.Batch, text []byte, ends string) (member, rest []byte) {
	if len(text) > 0 && text[0] == '"' {
		return cutQuotedMember(b, text[1:])
	}
	switch end := bytes.IndexAny(text, ends); end {
	case -1:
		return nil, nil
	case 0:
		return nil, text[1:]
	default:
		return text[:end], text[end+1:]
	}
}

// cutQuotedMember begins after the opening quote. The server doubles each quote and backslash inside.
func cutQuotedMember(b *change.Batch, text []byte) (member, rest []byte) {
	out := b.Scratch
	for i := 0; i+1 < len(text); i++ {
		switch {
		case text[i] == '"' && text[i+1] != '"' && len(out) == 0:
			return text[:0], text[i+2:]
		case text[i] == '"' && text[i+1] != '"':
			return b.Keep(out), text[i+2:]
		case text[i] == '"', text[i] == '\\':
			i++
		}
		out = append(out, text[i])
	}
	return nil, nil
}
