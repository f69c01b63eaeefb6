package fill

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

var errJSONNull = errors.New("it is JSON's null; use a pointer")

// setDocument also takes text, in which many keep their JSON.
func setDocument(into reflect.Value, c cell) error {
	if c.Kind != change.JSON && c.Kind != change.Text {
		return c.mismatch()
	}
	into.SetZero()
	if string(c.Bytes) == "null" && into.Kind() != reflect.Map && into.Kind() != reflect.Slice {
		return errJSONNull
	}
	if !json.Valid(c.Bytes) {
		return errors.New("it is not JSON")
	}
	err := unmarshal(c.Bytes, into.Addr().Interface())
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		sort, _, _ := strings.Cut(wrong.Value, " ") // the number itself follows
		place := strings.TrimSpace(wrong.Field + " " + wrong.Type.String())
		return fmt.Errorf("a JSON %s in it does not fit %s", sort, place)
	}
	if err != nil {
		return refused("UnmarshalJSON", err)
	}
	var document any
	if err := unmarshal(c.Bytes, &document); err != nil {
		return err
	}
	return checkFit(document, into)
}

func setRawMessage(into reflect.Value, c cell) error {
	switch {
	case c.asItCame != nil:
		into.SetBytes(bytes.Clone(c.asItCame))
	case c.Kind == change.Text:
		return setDocument(into, c)
	default:
		into.SetBytes(c.style.Appender(*c.Type)(nil, c.lists, &c.Value))
	}
	return nil
}

// unmarshal keeps the digits of a number that goes into an any.
func unmarshal(text []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(target)
}

var unmarshalerType = reflect.TypeFor[json.Unmarshaler]()

// checkFit finds what encoding/json passes over in silence:
// a rounding, a null that became a zero, and an array cut short.
func checkFit(document any, filled reflect.Value) error {
	for filled.Kind() == reflect.Pointer {
		filled = filled.Elem()
	}
	kind := filled.Kind()
	if kind == reflect.Invalid || kind == reflect.Interface {
		return nil
	}
	if reflect.PointerTo(filled.Type()).Implements(unmarshalerType) && (document != nil || holdsNull(filled)) {
		return nil
	}
	switch document := document.(type) {
	case nil:
		if kind != reflect.Map && kind != reflect.Slice {
			return fmt.Errorf("a JSON null in it does not fit %s; use a pointer", filled.Type())
		}
	case json.Number:
		if filled.CanFloat() {
			_, err := floatOf([]byte(document), filled.Type().Bits())
			return err
		}
	case string:
		if filled.Type() == reflect.TypeFor[big.Float]() {
			return errBigFloat
		}
		// The tag's option "string" lets a number come in quotes.
		if filled.CanFloat() && !reflect.PointerTo(filled.Type()).Implements(textType) {
			return checkFit(json.Number(document), filled)
		}
	case []any:
		if kind != reflect.Slice && kind != reflect.Array {
			return nil
		}
		if len(document) != filled.Len() {
			return fmt.Errorf("a JSON array of %d items in it does not fit %s", len(document), filled.Type())
		}
		for i, item := range document {
			if err := checkFit(item, filled.Index(i)); err != nil {
				return err
			}
		}
	case map[string]any:
		for name, value := range document {
			if err := checkFit(value, member(filled, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// holdsNull tells a type that has a null of its own from one, such as time.Time, whose UnmarshalJSON ignores it.
func holdsNull(filled reflect.Value) bool {
	if !filled.IsZero() {
		return true
	}
	zero, _ := json.Marshal(reflect.New(filled.Type()).Interface()) // a failure is no null either
	return string(zero) == "null"
}

// member finds where encoding/json has put a member of an object, if anywhere.
func member(object reflect.Value, name string) (found reflect.Value) {
	t := object.Type()
	if t.Kind() == reflect.Map {
		one := reflect.New(t)
		// The key may be of any type that encoding/json can make from a name.
		if json.Unmarshal(fmt.Appendf(nil, "{%s:null}", rawjson.Quote(name)), one.Interface()) == nil {
			found = object.MapIndex(one.Elem().MapKeys()[0])
		}
		return found
	}
	if t.Kind() != reflect.Struct {
		return found
	}
	for _, f := range reflect.VisibleFields(t) {
		tag, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		isFlattened := f.Anonymous && tag == ""
		if !f.IsExported() || tag == "-" || isFlattened {
			continue
		}
		own := cmp.Or(tag, f.Name)
		if own == name || !found.IsValid() && strings.EqualFold(own, name) {
			found, _ = object.FieldByIndexErr(f.Index) // behind a nil pointer, nothing was put
		}
	}
	return found
}
