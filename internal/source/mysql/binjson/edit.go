package binjson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/base/cursor"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

const (
	replace = iota
	insert
	remove
)

type edit struct {
	action byte
	value  []byte
}

// Edit applies the edits of a partial update to a binary document, and returns compact text.
func (s Style) Edit(doc, edits []byte) ([]byte, error) {
	text, err := s.Append(nil, doc)
	for c := cursor.New(edits); c.Len() > 0 && err == nil; {
		e := edit{action: c.Byte()}
		path, rooted := strings.CutPrefix(string(c.PackedBytes()), "$")
		if e.action != remove {
			e.value, err = s.Append(nil, c.PackedBytes())
		}
		if err != nil || c.Err() != nil || !rooted || e.action > remove {
			return nil, ErrDamaged
		}
		text, err = e.apply(text, path, 0)
	}
	return text, err
}

func (e edit) apply(text []byte, path string, depth int) ([]byte, error) {
	if path == "" && e.action == replace {
		return e.value, nil
	}
	if path == "" || depth > deepest {
		return nil, ErrDamaged
	}
	members := split(text)
	at, found, key, rest := locate(text[0], members, path)
	switch {
	case at < 0:
		return nil, ErrDamaged
	case path[0] == '[' && text[0] != '[':
		return e.apply(text, rest, depth+1) // a path may treat any value as an array of one
	case rest == "" && e.action == insert && (key == nil || !found):
		members = slices.Insert(members, at, slices.Concat(key, e.value))
	case !found:
		return nil, ErrDamaged
	case rest == "" && e.action == remove:
		members = slices.Delete(members, at, at+1)
	default:
		_, value := cutKey(members[at], key != nil)
		edited, err := e.apply(value, rest, depth+1)
		if err != nil {
			return nil, err
		}
		members[at] = slices.Concat(key, edited)
	}
	return slices.Concat(text[:1], bytes.Join(members, []byte(",")), text[len(text)-1:]), nil
}

// locate follows the first step of path. It returns the member's place, or -1,
// and for an object the `"key":` that the member has or would have.
func locate(opener byte, members [][]byte, path string) (at int, found bool, key []byte, rest string) {
	if path[0] == '[' {
		step, rest, _ := strings.Cut(path[1:], "]")
		count := len(members)
		if opener != '[' {
			count = 1
		}
		back, fromEnd := strings.CutPrefix(step, "last")
		at, err := strconv.Atoi(cmp.Or(strings.ReplaceAll(back, " ", ""), "0"))
		if err != nil {
			return -1, false, nil, ""
		}
		if fromEnd {
			at += count - 1
		}
		return min(max(at, 0), count), at >= 0 && at < count, nil, rest
	}
	if path[0] != '.' || opener != '{' || len(path) == 1 {
		return -1, false, nil, ""
	}
	end := strings.IndexAny(path[1:]+".", ".[") + 1
	name := path[1:end]
	if path[1] == '"' {
		end = 1 + rawjson.QuotedLength([]byte(path[1:]))
		name = unquote([]byte(path[1:end]))
	}
	if end == 1 {
		return -1, false, nil, ""
	}
	// The server keeps keys by length, and then by their bytes.
	at, found = slices.BinarySearchFunc(members, name, func(member []byte, name string) int {
		quoted, _ := cutKey(member, true)
		other := unquote(quoted)
		return cmp.Or(len(other)-len(name), strings.Compare(other, name))
	})
	return at, found, append(rawjson.AppendString(nil, []byte(name)), ':'), path[end:]
}

func unquote(quoted []byte) (name string) {
	_ = json.Unmarshal(rawjson.AppendCompact(nil, quoted), &name) // a bad path finds no member
	return name
}

func cutKey(member []byte, hasKey bool) (quoted, value []byte) {
	if !hasKey {
		return nil, member
	}
	end := rawjson.QuotedLength(member)
	return member[:end], member[end+1:]
}

// split returns the members of a compact object or array.
func split(text []byte) (members [][]byte) {
	if text[0] != '{' && text[0] != '[' || len(text) == 2 {
		return nil
	}
	start, depth := 1, 0
	for i := 1; i < len(text)-1; i++ {
		switch text[i] {
		case '"':
			i += rawjson.QuotedLength(text[i:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case ',':
			if depth == 0 {
				members, start = append(members, text[start:i]), i+1
			}
		}
	}
	return append(members, text[start:len(text)-1])
}
