package expr

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
)

// converter takes a value that is present. As a cast, it gives a null if the target cannot hold the value.
type converter func(r *Row, v change.Value) change.Value

// conversions chooses the converters between types.
type conversions struct {
	// zone is where an instant has its date and its time of day.
	zone *time.Location
}

var inUTC = conversions{time.UTC}

func (s Scope) conversions() conversions { return conversions{s.Zone} }

func same(_ *Row, v change.Value) change.Value { return v }

func orNull(v change.Value, ok bool) change.Value {
	if !ok {
		return null
	}
	return v
}

// recovered gives back what a flag or a document has put in raw_values, for a type that can hold it.
func recovered(e *Expr, to change.Type) *Expr {
	isFlag := e.Type.Kind == change.Bool && isNumber(to)
	if !isFlag && (e.Type.Kind != change.JSON || e.Type.Form == change.Untyped || to.Kind != change.Text) {
		return e
	}
	t := textType
	if isFlag {
		t = bigintType
	}
	return &Expr{Type: t, column: e.column, Eval: func(r *Row) change.Value {
		v := e.Eval(r)
		if v.State != change.Raw {
			return v
		}
		if n, err := strconv.ParseInt(string(v.Bytes), 10, 64); err == nil || !isFlag {
			v.State, v.Int = change.Present, n
		}
		return v
	}}
}

func (c *compiler) cast(e *Expr, to change.Type) *Expr {
	if e.Type.Kind == 0 {
		return Constant(to, null)
	}
	if e.Type.Form == change.Untyped && to.Form != change.Untyped {
		return c.cast(c.typed(e, change.Type{Kind: change.Text, Form: change.Untyped}), to)
	}
	e = recovered(e, to)
	convert := c.conversions().converter(e.Type, to)
	source := c.source()
	if convert == nil {
		return c.failf("%s cannot be cast to %s", TypeName(e.Type), TypeName(to))
	}
	return mapped(to, e, func(r *Row, v change.Value) change.Value {
		if v = convert(r, v); v.State == change.Null {
			return r.failf("%s: a value does not fit %s", source, TypeName(to))
		}
		return v
	})
}

// castCall also cuts and pads to the length of a VARCHAR(n) or a CHAR(n).
func castCall(c *compiler, a []*Expr) *Expr {
	written := c.node.Type
	to, err := Resolve(written, c.node.Line)
	if err != nil {
		return c.fail(err)
	}
	e := c.cast(a[0], to)
	if len(written.Parameters) == 0 && written.Name != "CHAR" || to.Kind != change.Text && to.Kind != change.Binary {
		return e
	}
	if to.Kind == change.Binary {
		return c.needsFlink("a cast to " + written.Name + " with a length")
	}
	length := 1
	if len(written.Parameters) > 0 {
		length = written.Parameters[0]
	}
	if written.Name == "CHAR" && length > longestText {
		return c.failf("a CHAR has at most %d characters", longestText)
	}
	return mapped(to, e, func(r *Row, v change.Value) change.Value {
		v.Bytes = firstRunes(v.Bytes, int64(length))
		if written.Name == "CHAR" {
			return r.text(string(v.Bytes) + strings.Repeat(" ", length-utf8.RuneCount(v.Bytes)))
		}
		return v
	})
}

// tryCast hides only the failure of the cast itself.
func tryCast(c *compiler, a []*Expr) *Expr {
	held := Column(0, change.Column{Type: a[0].Type})
	e := castCall(c, []*Expr{held})
	return &Expr{Type: e.Type, Eval: func(r *Row) change.Value {
		v := a[0].Eval(r)
		if v.State == change.Missing {
			return a[0].get(r)
		}
		attempt := Row{Batch: r.Batch, Values: []change.Value{v}}
		return orNull(e.Eval(&attempt), attempt.Err == nil)
	}}
}

// converter returns nil if there is no such cast.
func (c conversions) converter(from, to change.Type) converter {
	switch {
	case from.Kind == change.Array && to.Kind == change.Array:
		if TypeName(from) == TypeName(to) {
			return same
		}
	case from.Kind == to.Kind && !isNumber(to) && to.Scale >= from.Scale:
		return same
	case to.Kind == change.Text:
		return c.printer(from)
	case isText(from):
		return c.parser(to)
	case (isNumber(from) || from.Kind == change.Bool) && (isNumber(to) || to.Kind == change.Bool):
		return numberConverter(from, to)
	case hasDate(from) && hasDate(to), to.Kind == change.Time && (isTimestamp(from) || from.Kind == change.Time):
		return c.temporalConverter(from, to)
	}
	return nil
}

func (c conversions) printer(from change.Type) converter {
	switch from.Kind {
	case change.Text, change.JSON:
		return same
	case change.Binary:
		return func(_ *Row, v change.Value) change.Value { return orNull(v, utf8.Valid(v.Bytes)) }
	case change.Bool:
		return func(r *Row, v change.Value) change.Value { return r.text([...]string{"FALSE", "TRUE"}[v.Int&1]) }
	case change.Float32, change.Float64:
		return func(r *Row, v change.Value) change.Value { return r.text(javaFloat(v.Float(), floatBits(from))) }
	case change.Int, change.Uint, change.Decimal, change.Date, change.Time:
		appendJSON := jsonvalue.Style{}.Appender(from)
		return func(r *Row, v change.Value) change.Value {
			return change.Value{Bytes: bytes.Trim(r.Batch.Keep(appendJSON(r.Batch.Scratch, r.Batch, &v)), `"`)}
		}
	case change.DateTime, change.Instant:
		clock := c.clock(from)
		return func(r *Row, v change.Value) change.Value {
			t := clock(v)
			grown := calendar.AppendDateTime(r.Batch.Scratch, t.Unix(), v.Nanos, from.Scale, ' ')
			return orNull(r.keep(grown), inRange(t))
		}
	default:
		return nil
	}
}

// javaFloat spells a float as Java does.
func javaFloat(f float64, bits int) string {
	size := math.Abs(f)
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(strconv.FormatFloat(f, 'f', -1, bits))
	}
	form := byte('E')
	if size == 0 || size >= 1e-3 && size < 1e7 {
		form = 'f'
	}
	digits, exponent, hasExponent := strings.Cut(strconv.FormatFloat(f, form, -1, bits), "E")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if hasExponent {
		n, _ := strconv.Atoi(exponent) // this drops its plus and its zeros
		digits += "E" + strconv.Itoa(n)
	}
	return digits
}

var truthWords = map[string]bool{
	"t": true, "true": true, "y": true, "yes": true, "1": true,
	"f": false, "false": false, "n": false, "no": false, "0": false,
}

func (c conversions) parser(to change.Type) converter {
	switch {
	case to.Kind == change.Binary:
		return same
	case to.Kind == change.JSON:
		return func(r *Row, v change.Value) change.Value {
			if !rawjson.Valid(v.Bytes) {
				return null
			}
			return r.keep(rawjson.AppendCompact(r.Batch.Scratch, v.Bytes))
		}
	case to.Kind == change.Bool:
		return func(_ *Row, v change.Value) change.Value {
			truth, known := truthWords[strings.ToLower(string(v.Bytes))]
			return orNull(boolean(truth), known)
		}
	case isNumber(to):
		return numberParser(to)
	case hasDate(to), to.Kind == change.Time:
		return c.temporalParser(to)
	}
	return nil
}

// typed reads a value that convert knows no type for. A string may be a decimal in base64, and a number
// may be a time in any unit, so each is only taken for what it plainly is. An Untyped text takes anything.
func (c *compiler) typed(e *Expr, to change.Type) *Expr {
	const fix = "give its type with --types or --catalog"
	parse := c.conversions().parser(to)
	if to.Kind == change.Text {
		parse = same
	} else if !isNumber(to) && to.Kind != change.Bool {
		return c.failf("the type of column %s is not known; %s", e.column, fix)
	}
	result := change.Type{Kind: to.Kind, Precision: to.Precision, Scale: to.Scale}
	return &Expr{Type: result, Eval: func(r *Row) change.Value {
		v := e.Eval(r)
		if v.State != change.Raw { // as it is for a flag that holds 2
			if v = e.get(r); v.State == change.Null {
				return v
			}
		}
		isString := v.State == change.Present && v.Bytes[0] == '"'
		v.State = change.Present
		ok := true
		if isString {
			v.Bytes, ok = rawjson.Unescape(&r.Batch.Scratch, v.Bytes[1:len(v.Bytes)-1])
		} else if truth, isFlag := truthWords[string(v.Bytes)]; isFlag && isNumber(to) {
			v = r.text(strconv.FormatInt(boolean(truth).Int, 10))
		}
		v = parse(r, v)
		isPlain := to.Form == change.Untyped || isString == (to.Kind == change.Text)
		if !ok || v.State == change.Null || !isPlain {
			return r.failf("column %s holds a value that is not plainly a %s; %s", e.column, TypeName(to), fix)
		}
		return v
	}}
}
