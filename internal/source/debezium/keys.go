package debezium

import (
	"bytes"
	"errors"
	"slices"

	"github.com/plainrow/plainrow/internal/base/rawjson"
)

var (
	// structStart begins a key as StringConverter writes it: Struct{id=1,name=a}.
	structStart = []byte("Struct{")
	// routerPrefix begins the field that the topic router adds to a key. It holds the message's first topic.
	routerPrefix = []byte("__dbz__")

	errKeyNotJSON = errors.New("the message's key is not JSON; name the key columns with --key or --catalog")
	errStructKey  = errors.New("a key from StringConverter does not show the types of its values, " +
		"so it can delete a flattened row only if they are all integers; " +
		"have the connector write its keys with JsonConverter or AvroConverter")
)

func isRouterField(m rawjson.Member) bool { return bytes.HasPrefix(m.Name, routerPrefix) }

// structLength returns the length of the key from StringConverter that begins a line, if a tab follows it.
func structLength(data []byte) int {
	if !bytes.HasPrefix(data, structStart) {
		return 0
	}
	line, _, _ := bytes.Cut(data, []byte("\n"))
	return bytes.Index(line, []byte("}\t")) + 1
}

// exists reports whether a message has a key.
func (e *event) exists() bool {
	return len(e.top.members) > 0 || e.structText != nil || e.isUnread || e.scalar != nil && !e.isNull
}

// settleKey leaves in the key just the members that are columns, given the row that it belongs to, or none.
// It returns the topic that the router has put there.
func (v *converter) settleKey(row []rawjson.Member) (routedFrom []byte, err error) {
	if v.key.structText != nil {
		if err := v.readStruct(row); err != nil {
			return nil, notTheEvent{err}
		}
	}
	// Without its key, a row would lose its place in the order of that key.
	if v.key.isUnread && v.config.Keys == nil && v.config.Catalog == nil {
		return nil, notTheEvent{errKeyNotJSON}
	}
	members := v.key.top.members
	if i := slices.IndexFunc(members, isRouterField); i >= 0 {
		routedFrom = content(&v.batch, members[i].Value)
		v.key.top.members = slices.Delete(members, i, i+1)
	}
	return routedFrom, nil
}

// readStruct finds the members of a key from StringConverter. That escapes nothing,
// so only the row can tell where a text ends.
func (v *converter) readStruct(row []rawjson.Member) error {
	rest := bytes.TrimSuffix(v.key.structText[len(structStart):], []byte("}"))
	v.key.reset()
	columns := image{members: row}
	for len(rest) > 0 {
		name, after, _ := bytes.Cut(rest, []byte("="))
		isNamed := func(m rawjson.Member) bool { return bytes.Equal(m.Name, name) }
		if len(v.key.top.members) == mostColumns || slices.ContainsFunc(v.key.top.members, isNamed) {
			return errKeyNotJSON
		}
		m := rawjson.Member{Name: name}
		known := columns.find(string(name))
		text := after[:structValueLength(after, content(&v.batch, known))]
		rest = bytes.TrimPrefix(after[len(text):], []byte(","))
		isSameInteger := isInteger(text) && (row == nil || bytes.Equal(text, known))
		switch {
		case isRouterField(m):
			m.Value = v.Keep(rawjson.AppendString(v.Scratch, text))
		case isSameInteger:
			m.Value = text
		case v.config.Flattened:
			return errStructKey
		case known == nil:
			v.key.reset()
			v.key.isUnread = true
			return nil
		}
		v.key.top.add(m.Name, m.Value)
	}
	return nil
}

// structValueLength returns where the first value of a struct's text ends, given the row's text in that column.
func structValueLength(text, inRow []byte) int {
	if rest, same := bytes.CutPrefix(text, inRow); same && len(inRow) > 0 && (len(rest) == 0 || rest[0] == ',') {
		return len(inRow)
	}
	depth := 0
	for i, c := range text {
		switch {
		case c == '{':
			depth++
		case c == '}':
			depth--
		case c == ',' && depth <= 0:
			return i
		}
	}
	return len(text)
}

// isInteger reports whether text is an integer as JSON spells it.
func isInteger(text []byte) bool {
	digits := bytes.TrimPrefix(text, []byte("-"))
	return len(digits) > 0 && consistsOf(digits, "0123456789") && (digits[0] != '0' || len(digits) == 1)
}
