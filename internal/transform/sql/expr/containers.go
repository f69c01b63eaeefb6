package expr

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/transform/mask"
)

func array(c *compiler, a []*Expr) *Expr {
	element, a := c.unify(a)
	return &Expr{Type: change.Type{Kind: change.Array, Element: &element}, Eval: func(r *Row) change.Value {
		var values []change.Value
		for _, e := range a {
			values = append(values, e.get(r))
		}
		list, items := r.Batch.NewList(len(values))
		copy(items, values)
		return list
	}}
}

// itemsFunction is given the items of an array, and the other arguments.
type itemsFunction func(r *Row, items, others []change.Value) change.Value

// ofItems applies a function to an array of one dimension, and to the other arguments.
func (c *compiler) ofItems(t change.Type, a []*Expr, apply itemsFunction) *Expr {
	source := c.source()
	return strict(t, a, func(r *Row, v []change.Value) change.Value {
		items := r.Batch.Items(&v[0])
		if slices.ContainsFunc(items, func(item change.Value) bool { return item.State == change.List }) {
			return r.failf("%s: an array has more than one dimension", source)
		}
		return apply(r, items, v[1:])
	})
}

func (c *compiler) elementType(e *Expr) change.Type {
	if e.Type.Kind != change.Array {
		c.failf("expected an ARRAY, not %s", TypeName(e.Type))
		return intType
	}
	return *e.Type.Element
}

func item(c *compiler, a []*Expr) *Expr {
	element := c.elementType(a[0])
	arguments := []*Expr{a[0], c.as(a[1], bigintType)}
	return c.ofItems(element, arguments, func(_ *Row, items, index []change.Value) change.Value {
		if i := index[0].Int; i >= 1 && i <= int64(len(items)) {
			return items[i-1]
		}
		return null
	})
}

func cardinality(c *compiler, a []*Expr) *Expr {
	c.elementType(a[0])
	return c.ofItems(intType, a, func(_ *Row, items, _ []change.Value) change.Value { return integer(len(items)) })
}

// arrayContains finds a NULL too.
func arrayContains(c *compiler, a []*Expr) *Expr {
	compare, pair := c.comparable([]*Expr{Column(0, change.Column{Type: c.elementType(a[0])}), a[1]})
	return c.ofItems(booleanType, a[:1], func(r *Row, items, _ []change.Value) change.Value {
		wanted, row := pair[1].get(r), r.Values
		defer func() { r.Values = row }()
		for r.Values = items; len(r.Values) > 0; r.Values = r.Values[1:] {
			if v := pair[0].get(r); compare.equal(v, wanted) || v.State == change.Null && wanted.State == change.Null {
				return boolean(true)
			}
		}
		return boolean(false)
	})
}

var pathStep = regexp.MustCompile(`^(?:\.([\pL\pN_-]+)|\['([^'\\]+)'\]|\[(\d{1,9})\])`)

// step leads to the member of that name, or else to the item at that index.
type step struct {
	name, index string
	method      mask.Method
}

// path reads a literal path into the documents of a column.
func (c *compiler) path(column string, literal *Expr) (steps []step) {
	path, hasRoot := strings.CutPrefix(strings.TrimPrefix(c.literalText(literal), "lax "), "$")
	for match := pathStep.FindStringSubmatch(path); match != nil; match = pathStep.FindStringSubmatch(path) {
		s := step{name: cmp.Or(match[1], match[2]), index: match[3]}
		if c.MemberMethod != nil && s.name != "" {
			s.method = c.MemberMethod(column, s.name)
		}
		if s.method == mask.Drop {
			c.failf("--mask-json drops the member %s", s.name)
		}
		steps = append(steps, s)
		path = path[len(match[0]):]
	}
	if !hasRoot || path != "" {
		c.needsFlink("a path with more than names and indexes")
	}
	return steps
}

// jsonValue gives NULL for all but a string, a number or a boolean at the path.
func jsonValue(c *compiler, a []*Expr) *Expr {
	steps := c.path(a[0].column, a[1])
	e := mapped(textType, c.cast(a[0], textType), func(r *Row, v change.Value) change.Value {
		if valid := rawjson.Valid(v.Bytes); !valid && json.Valid(v.Bytes) {
			return r.failf("JSON_VALUE: a document is nested more than %d deep", rawjson.Deepest)
		} else if !valid {
			return null
		}
		found := bytes.TrimSpace(v.Bytes)
		for i, s := range steps {
			if found = child(r, found, s.name, s.index); found == nil {
				return null
			} else if s.method != "" && i < len(steps)-1 && found[0] == '"' {
				return r.fail(maskedMember(s.name))
			}
		}
		if found[0] == '"' {
			content, ok := rawjson.Unescape(&r.Batch.Scratch, found[1:len(found)-1])
			return orNull(change.Value{Bytes: content}, ok)
		}
		return orNull(change.Value{Bytes: found}, !strings.ContainsRune("{[n", rune(found[0])))
	})
	if last := len(steps) - 1; last >= 0 && steps[last].method != "" {
		e.member, e.Method = steps[last].name, steps[last].method
	}
	if c.node.Type == nil {
		return e
	}
	return castCall(c, []*Expr{c.unmasked(e)})
}

// child returns the member of that name, or else the item at that index, of a valid document.
func child(r *Row, document []byte, name, index string) (found []byte) {
	s := rawjson.Scanner{Data: document}
	if name != "" && document[0] == '{' {
		for _, member := range s.Members(nil, 0) {
			if content, _ := rawjson.Unescape(&r.Batch.Scratch, member.Name); string(content) == name {
				found = member.Value
			}
		}
	}
	for i := 0; name == "" && document[0] == '[' && found == nil && s.Item(i == 0); i++ {
		value := s.Value(0)
		if strconv.Itoa(i) == index {
			found = value
		}
	}
	return found
}
