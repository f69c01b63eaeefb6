package fill

import (
	"database/sql"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"sync"
	"time"

	"github.com/plainrow/plainrow/change"
)

// setter replaces all of an addressable value. Its errors never quote the cell, which may be private.
type setter func(into reflect.Value, c cell) error

var (
	scannerType = reflect.TypeFor[sql.Scanner]()
	textType    = reflect.TypeFor[encoding.TextUnmarshaler]()

	setters sync.Map
)

func setterOf(t reflect.Type) setter {
	known, ok := setters.Load(t)
	if !ok {
		known, _ = setters.LoadOrStore(t, newSetter(t))
	}
	return known.(setter)
}

// KeepsState recognises plainrow.Value, which this package cannot import.
func KeepsState(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.NumField() != 3 {
		return false
	}
	return t.Field(0).Name == "V" && t.Field(1).Type == reflect.TypeFor[change.State]() && t.Field(2).Name == "Raw"
}

// isSQLNull picks sql.Null and its forerunners, whose own Scan would round.
func isSQLNull(t reflect.Type) bool {
	if t.PkgPath() != "database/sql" || t.Kind() != reflect.Struct {
		return false
	}
	return t.NumField() == 2 && t.Field(1).Name == "Valid"
}

func newSetter(t reflect.Type) setter {
	switch kind := t.Kind(); {
	case KeepsState(t):
		return setWithState
	case isSQLNull(t):
		return orNull(func(into reflect.Value, c cell) error {
			into.Field(1).SetBool(true)
			return set(into.Field(0), c)
		})
	case kind == reflect.Pointer:
		return orNull(setPointer)
	case reflect.PointerTo(t).Implements(scannerType):
		return withoutRounding(t, scan)
	case kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map:
		return orNull(withContent(t))
	}
	return withoutRounding(t, withContent(t))
}

// withoutRounding guards a struct that has its Scan or UnmarshalText from an embedded type whose own would round.
func withoutRounding(t reflect.Type, whole setter) setter {
	if t.Kind() != reflect.Struct {
		return whole
	}
	for _, f := range reflect.VisibleFields(t) {
		if !f.Anonymous || !mayRound(f.Type) {
			continue
		}
		return func(into reflect.Value, c cell) error {
			// Text is left to the struct, whose own method may know more spellings.
			if c.State == change.Present && c.Kind != change.Text && c.Kind != change.JSON {
				if err := set(reflect.New(f.Type).Elem(), c); err != nil {
					return err
				}
			}
			return whole(into, c)
		}
	}
	return whole
}

func mayRound(t reflect.Type) bool {
	return t == reflect.TypeFor[big.Float]() || isSQLNull(t) && reflect.Zero(t).Field(0).CanFloat()
}

func set(into reflect.Value, c cell) error { return setterOf(into.Type())(into, c) }

func orNull(present setter) setter {
	return func(into reflect.Value, c cell) error {
		into.SetZero()
		if c.State == change.Null {
			return nil
		}
		return present(into, c)
	}
}

func setPointer(into reflect.Value, c cell) error {
	into.Set(reflect.New(into.Type().Elem()))
	err := set(into.Elem(), c)
	if errors.Is(err, errJSONNull) && c.Kind != change.Array {
		into.SetZero()
		return nil
	}
	return err
}

func setWithState(into reflect.Value, c cell) error {
	into.SetZero()
	if c.State == change.Present || c.State == change.List {
		err := set(into.Field(0), c)
		if !errors.Is(err, errNotFlag) || c.State == change.List {
			return err
		}
		c.Value = change.Value{State: change.Raw, Bytes: c.text()}
	}
	if c.State == change.Raw {
		whole := c.unflagged()
		isInteger := whole.State == change.Present
		if isInteger && into.Field(0).Kind() != reflect.Interface && set(into.Field(0), whole) == nil {
			return nil
		}
		into.Field(0).SetZero()
		into.Field(2).SetString(string(c.Bytes))
	}
	into.Field(1).SetUint(uint64(c.State))
	return nil
}

// foreignError hides the message of another package's error, which may quote the value.
type foreignError struct {
	method string
	cause  error
}

func (e foreignError) Error() string { return "its " + e.method + " refuses the value" }

func (e foreignError) Unwrap() error { return e.cause }

func refused(method string, err error) error {
	if err == nil {
		return nil
	}
	return foreignError{method, err}
}

func scan(into reflect.Value, c cell) error {
	var value any
	c = c.unflagged()
	switch {
	case c.isJSONNull():
		value = c.text()
	case c.absence() == nil:
		value = c.driverValue()
	case c.State != change.Null:
		return c.absence()
	}
	into.SetZero()
	return refused("Scan", into.Addr().Interface().(sql.Scanner).Scan(value))
}

func withContent(t reflect.Type) setter {
	present := contentSetter(t)
	takesText := isText(t)
	return func(into reflect.Value, c cell) error {
		// Text that is raw is in hex, and would pass for the text itself.
		isOwnText := c.State == change.Raw && takesText && c.Kind != change.Text && c.Kind != change.Array
		c = c.unflagged()
		if c.absence() != nil && !isOwnText && !c.isJSONNull() {
			return c.absence()
		}
		return present(into, c)
	}
}

func isText(t reflect.Type) bool {
	isString := t.Kind() == reflect.String && t != reflect.TypeFor[json.Number]()
	return isString && !reflect.PointerTo(t).Implements(textType)
}

var errBigFloat = errors.New("a big.Float would round; use big.Rat")

func contentSetter(t reflect.Type) setter {
	switch t {
	case reflect.TypeFor[time.Time]():
		return setTime
	case reflect.TypeFor[time.Duration]():
		return setDuration
	case reflect.TypeFor[json.Number]():
		return setNumber
	case reflect.TypeFor[json.RawMessage]():
		return setRawMessage
	case reflect.TypeFor[big.Float]():
		return func(reflect.Value, cell) error { return errBigFloat }
	}
	byKind := kindSetter(t)
	if !reflect.PointerTo(t).Implements(textType) {
		return byKind
	}
	isInteger := reflect.Int <= t.Kind() && t.Kind() <= reflect.Uint64
	return func(into reflect.Value, c cell) error {
		switch {
		case c.Kind == change.JSON:
			return setDocument(into, c)
		case c.Kind == change.Binary, isInteger && c.Kind != change.Text:
			return byKind(into, c)
		}
		return unmarshalText(into, c)
	}
}

func unmarshalText(into reflect.Value, c cell) error {
	into.SetZero()
	return refused("UnmarshalText", into.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(c.text()))
}

func kindSetter(t reflect.Type) setter {
	switch kind := t.Kind(); {
	case kind == reflect.String:
		return func(into reflect.Value, c cell) error {
			into.SetString(string(c.text()))
			return nil
		}
	case kind == reflect.Interface && t.NumMethod() == 0:
		return func(into reflect.Value, c cell) error {
			into.Set(reflect.ValueOf(c.natural()))
			return nil
		}
	case (kind == reflect.Slice || kind == reflect.Array) && t.Elem().Kind() == reflect.Uint8:
		return setBytes
	case kind == reflect.Slice || kind == reflect.Array:
		return setList
	case kind == reflect.Bool:
		return setBool
	case reflect.Int <= kind && kind <= reflect.Uint64:
		return setInteger
	case kind == reflect.Float32 || kind == reflect.Float64:
		return func(into reflect.Value, c cell) error {
			f, err := c.float(t.Bits())
			into.SetFloat(f)
			return err
		}
	}
	return setDocument
}

var errNotFlag = errors.New("its value is neither 0 nor 1; use an integer")

func setBool(into reflect.Value, c cell) error {
	size, negative, err := c.integer()
	into.SetBool(size == 1)
	if err == nil && (size > 1 || negative) {
		return errNotFlag
	}
	return err
}

func setInteger(into reflect.Value, c cell) error {
	size, negative, err := c.integer()
	switch {
	case err != nil:
		return err
	case into.CanUint() && !negative && !into.OverflowUint(size):
		into.SetUint(size)
	case into.CanInt() && negative && size <= 1<<63 && !into.OverflowInt(int64(-size)):
		into.SetInt(int64(-size))
	case into.CanInt() && !negative && size <= math.MaxInt64 && !into.OverflowInt(int64(size)):
		into.SetInt(int64(size))
	default:
		return errRange
	}
	return nil
}

func setNumber(into reflect.Value, c cell) error {
	switch c.Kind {
	case change.Bool:
		c.Type = &plainInt
	case change.Int, change.Uint, change.Decimal:
	case change.Float32, change.Float64:
		if f := c.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
			return errRange
		}
	default:
		return c.mismatch()
	}
	into.SetString(string(c.text()))
	return nil
}

func setTime(into reflect.Value, c cell) error {
	switch {
	case c.Kind == change.Text:
		return unmarshalText(into, c)
	case !c.isMoment():
		return c.mismatch()
	}
	*into.Addr().Interface().(*time.Time) = c.moment()
	return nil
}

// setDuration takes no integer, whose unit nobody knows.
func setDuration(into reflect.Value, c cell) error {
	if c.Kind != change.Time {
		return c.mismatch()
	}
	into.SetInt(c.Int)
	return nil
}

func setBytes(into reflect.Value, c cell) error {
	if c.Kind == change.Array {
		return setList(into, c)
	}
	if c.Kind != change.Binary && c.Kind != change.Text && c.Kind != change.JSON {
		return c.mismatch()
	}
	if err := makeRoom(into, len(c.Bytes)); err != nil {
		return err
	}
	copy(into.Bytes(), c.Bytes)
	return nil
}

func makeRoom(list reflect.Value, length int) error {
	if list.Kind() == reflect.Slice {
		list.Set(reflect.MakeSlice(list.Type(), length, length))
	} else if list.Len() != length {
		return fmt.Errorf("its length is %d", length)
	}
	return nil
}

func setList(into reflect.Value, c cell) error {
	if c.Kind != change.Array {
		return setDocument(into, c)
	}
	if err := makeRoom(into, c.length()); err != nil {
		return err
	}
	for i := range c.length() {
		if err := set(into.Index(i), c.item(i)); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}
