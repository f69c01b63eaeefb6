package debezium

// The Avro console consumer and kcat print Avro as JSON, with no schema. A value that may be null is then an
// object that names its type, as in {"string":"a"}, and bytes are a string with one character for each.

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// branchNames are those of Avro's types, and of Debezium's records as kcat shortens them.
var branchNames = setOf("boolean", "int", "long", "float", "double", "bytes", "string", "array", "map",
	"Value", "Source", "block", "VariableScaleDecimal", "Geometry", "Geography", "Point")

var (
	errDigitsOrBytes = errors.New("its value may be digits or Avro's bytes; " +
		"name the connector's --decimal-handling-mode")
	errTextOrBytes = errors.New("its value may be Avro's bytes, hex or base64; " +
		"name the connector's --binary-handling-mode")
)

// openUnion returns the value in a union and the name of its type. Any other value has no name.
func openUnion(value []byte) (inner, name []byte) {
	if len(value) == 0 || value[0] != '{' {
		return value, nil
	}
	s := rawjson.Scanner{Data: value}
	name, _ = s.Name(true)
	lastPart := name[bytes.LastIndexByte(name, '.')+1:]
	if !branchNames[string(lastPart)] && !bytes.HasPrefix(name, []byte("io.debezium.")) {
		return value, nil
	}
	inner = s.Value(0)
	if _, more := s.Name(false); more {
		return value, nil
	}
	return inner, name
}

func isUnion(m rawjson.Member) bool {
	_, name := openUnion(m.Value)
	return name != nil
}

// holdsRecord reports whether an object of Avro's JSON is only a union around the row or the source block.
func (i *image) holdsRecord() bool {
	if len(i.members) != 1 || !isObject(i.members[0].Value) {
		return false
	}
	name := i.members[0].Name
	return bytes.IndexByte(name, '.') >= 0 || string(name) == "Value" || string(name) == "Source"
}

func (i *image) holdsRow() bool {
	return i.holdsRecord() && bytes.HasSuffix(i.members[0].Name, []byte(".Value"))
}

// hasUnions reports whether an envelope is Avro's JSON. Its ts_ms may be null, and so is in a union.
func (e *event) hasUnions() bool {
	if e.schema != nil {
		return false
	}
	return e.after.holdsRow() || e.before.holdsRow() || isUnion(rawjson.Member{Value: e.handled})
}

// openEnvelope takes all but the columns out of their unions. Those wait until their types are known.
func (v *converter) openEnvelope() (err error) {
	e := &v.value
	e.isAvroJSON = true
	for _, part := range [...]*image{&e.before, &e.after, &e.source} {
		if part.holdsRecord() {
			part.read(&rawjson.Scanner{Data: part.members[0].Value})
		}
	}
	for i, m := range e.source.members {
		e.source.members[i].Value, _ = openUnion(m.Value)
	}
	e.handled, _ = openUnion(e.handled)
	for i, m := range e.top.members {
		if string(m.Name) == transactionDetail {
			if e.top.members[i].Value, err = v.plainJSON(m.Value, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// openColumns spells the values of a row as the JSON converter does.
func (v *converter) openColumns(l *layout, row []rawjson.Member) error {
	for i, m := range row {
		isBytes, err := false, error(nil)
		if at := l.column(m.Name); at >= 0 && isString(m.Value) {
			isBytes, err = v.standsForBytes(l.table.Columns[at].Type, m.Value)
		}
		if err == nil {
			row[i].Value, err = v.plainJSON(m.Value, isBytes)
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", m.Name, err)
		}
	}
	return nil
}

// standsForBytes judges a string of a column that is never null, and so does not name its type.
func (v *converter) standsForBytes(t change.Type, value []byte) (bool, error) {
	const base64Alphabet = `"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_=`
	switch {
	case t.Form == change.Bits, t.Kind == change.Uint:
		return true, nil
	case t.Kind == change.Binary && v.config.BinaryMode == "":
		if len(value) > len(`""`) && consistsOf(value, base64Alphabet) {
			return false, notTheEvent{errTextOrBytes}
		}
		return true, nil
	case t.Kind == change.Binary:
		return v.config.BinaryMode == "bytes", nil
	case t.Kind != change.Decimal && t.Kind != change.Int:
		return false, nil
	case v.config.DecimalMode == "":
		if consistsOf(value, `"0123456789.-`) || notNumbers[string(value)] != "" {
			return false, notTheEvent{errDigitsOrBytes}
		}
		return true, nil
	}
	return v.config.DecimalMode == decimal.AsPrecise, nil
}

func (v *converter) plainJSON(value []byte, isBytes bool) ([]byte, error) {
	if value[0] != '{' && value[0] != '[' && !isBytes {
		return value, nil
	}
	grown, err := v.appendPlain(v.Scratch, value, isBytes)
	return v.Keep(grown), err
}

func (v *converter) appendPlain(dst, value []byte, isBytes bool) (_ []byte, err error) {
	value, branch := openUnion(value)
	s := rawjson.Scanner{Data: value}
	switch {
	case value[0] == '"' && (isBytes || string(branch) == "bytes"):
		v.spare = v.spare[:0]
		text, isText := rawjson.Unescape(&v.spare, value[1:len(value)-1])
		start := len(v.spare)
		grown, ok := kafkaconnect.AppendLatin1(v.spare, text)
		if v.spare = grown; !ok || !isText {
			return dst, isNot("bytes in Avro's JSON")
		}
		return kafkaconnect.AppendBase64(dst, grown[start:]), nil
	case value[0] == '[':
		dst = append(dst, '[')
		for more := s.Item(true); more && err == nil; more = s.Item(false) {
			dst, err = v.appendPlain(dst, s.Value(0), false)
			dst = append(dst, ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), ']'), err
	case value[0] == '{':
		isRecord := string(branch) != "map"
		isDecimal := field(value, "scale") != nil
		dst = append(dst, '{')
		for name, more := s.Name(true); more && err == nil; name, more = s.Name(false) {
			// These are the fields of Debezium's own records that are bytes and never null.
			isBytes := string(name) == "wkb" || string(name) == "value" && isDecimal
			dst = append(append(append(dst, '"'), name...), `":`...)
			dst, err = v.appendPlain(dst, s.Value(0), isRecord && isBytes)
			dst = append(dst, ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), '}'), err
	}
	return append(dst, value...), nil
}

// rowHasUnions reports whether a flattened row, or a key, is Avro's JSON.
func (e *event) rowHasUnions() bool {
	// These may be null, so in Avro's JSON they would be in a union.
	hasBareMarker := isString(e.top.find(addedDeleted)) || isString(e.top.find(addedOp))
	return e.schema == nil && !hasBareMarker && slices.ContainsFunc(e.top.members, isUnion)
}
