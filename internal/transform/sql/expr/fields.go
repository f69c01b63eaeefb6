package expr

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
)

func isoWeek(t time.Time) int {
	_, week := t.ISOWeek()
	return week
}

var fields = map[string]func(time.Time) int{
	"YEAR":    time.Time.Year,
	"MONTH":   func(t time.Time) int { return int(t.Month()) },
	"QUARTER": func(t time.Time) int { return int(t.Month()+2) / 3 },
	"WEEK":    isoWeek,
	"DAY":     time.Time.Day,
	"DOY":     time.Time.YearDay,
	"DOW":     func(t time.Time) int { return int(t.Weekday()) + 1 },
	"HOUR":    time.Time.Hour,
	"MINUTE":  time.Time.Minute,
	"SECOND":  time.Time.Second,
}

func extract(c *compiler, a []*Expr) *Expr {
	name, e := string(a[0].value().Bytes), a[1]
	field := fields[name]
	if field == nil {
		return c.needsFlink("EXTRACT of " + name)
	}
	if e.Type.Kind != change.Time || spans[name].millis%millisPerDay == 0 {
		e = c.dated(e)
	}
	clock, source := c.conversions().clock(e.Type), c.source()
	return mapped(bigintType, e, func(r *Row, v change.Value) change.Value {
		if e.Type.Kind == change.Time && (v.Int < 0 || v.Int >= int64(24*time.Hour)) {
			return r.failf("%s: a TIME is not within one day", source)
		}
		return integer(field(clock(v)))
	})
}

func extracting(field string) function {
	return function{1, 1, func(c *compiler, a []*Expr) *Expr { return extract(c, []*Expr{keyword(field), a[0]}) }}
}

// dateLayouts maps the letters of Java's patterns to Go's.
var dateLayouts = map[string]string{
	"yyyy": "2006", "yy": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1", "dd": "02", "d": "2",
	"EEEE": "Monday", "EEE": "Mon",
	"HH": "15", "hh": "03", "h": "3", "a": "PM", "mm": "04", "m": "4", "ss": "05", "s": "5",
}

var patternPart = regexp.MustCompile(`'(''|[^'])*'|y+|M+|d+|E+|H+|h+|m+|s+|S+|(?s:.)`)

func dateFormat(c *compiler, a []*Expr) *Expr {
	var steps []func([]byte, time.Time) []byte
	for _, part := range patternPart.FindAllString(c.literalText(a[1]), -1) {
		step := func(dst []byte, t time.Time) []byte { return t.AppendFormat(dst, dateLayouts[part]) }
		switch first := part[0]; {
		case dateLayouts[part] != "":
		case first == 'S' && len(part) <= 9:
			step = func(dst []byte, t time.Time) []byte {
				return append(dst, fmt.Sprintf("%09d", t.Nanosecond())[:len(part)]...)
			}
		case first|0x20 >= 'a' && first|0x20 <= 'z', len(part) == 1 && strings.ContainsAny(part, "'[]{}#"):
			return c.needsFlink("the pattern " + part + " of a date")
		default:
			if first == '\'' && part != "''" {
				part = part[1 : len(part)-1]
			}
			text := strings.ReplaceAll(part, "''", "'")
			step = func(dst []byte, _ time.Time) []byte { return append(dst, text...) }
		}
		steps = append(steps, step)
	}
	e := c.dated(a[0])
	clock := c.conversions().clock(e.Type)
	return mapped(textType, e, func(r *Row, v change.Value) change.Value {
		grown, t := r.Batch.Scratch, clock(v)
		for _, step := range steps {
			grown = step(grown, t)
		}
		return r.keep(grown)
	})
}

func fromUnixTime(c *compiler, a []*Expr) *Expr {
	a = append(a, Constant(textType, change.Value{Bytes: []byte("yyyy-MM-dd HH:mm:ss")}))
	return dateFormat(c, []*Expr{fromEpoch(c, []*Expr{a[0], Constant(intType, integer(0))}), a[1]})
}

// parsing is TO_DATE and TO_TIMESTAMP, which give NULL for what they cannot read.
func parsing(t change.Type) function {
	return function{1, 2, func(c *compiler, a []*Expr) *Expr {
		if len(a) > 1 {
			return c.needsFlink(c.node.Name + " with a pattern")
		}
		return mapped(t, c.as(a[0], textType), c.conversions().temporalParser(t))
	}}
}
