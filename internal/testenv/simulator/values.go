package simulator

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"
)

// value is nil, a bool, a *apd.Decimal, a string, a raw, a float32, a float64, a moment or an interval.
// Only a LOB has an empty string or raw.
type value any

type raw string

// moment is a clock reading, whose year 0 and below are those before Christ.
type moment struct {
	time.Time
	kind string
}

// interval is in months, or else in seconds and nanoseconds, all of one sign.
type interval struct {
	inMonths     bool
	count, nanos int64
	// width is the digits of its first field.
	width int
}

const (
	date, timestamp = "DATE", "TIMESTAMP"
	zoned, local    = "TIMESTAMP WITH TIME ZONE", "TIMESTAMP WITH LOCAL TIME ZONE"
)

var arithmetic = apd.BaseContext.WithPrecision(200)

func number(n int64) value { return apd.New(n, 0) }

func textOrNull(text string) value {
	if text == "" {
		return nil
	}
	return text
}

func toNumber(v value) *apd.Decimal {
	if n, is := v.(*apd.Decimal); is {
		return n
	}
	n, _, err := apd.NewFromString(fmt.Sprint(v))
	if err != nil {
		throw(1722, "invalid number")
	}
	return n
}

func toInt(v value) int64 {
	n, _ := toNumber(v).Int64()
	return n
}

func plain(n *apd.Decimal) string {
	reduced, _ := new(apd.Decimal).Reduce(n)
	return reduced.Text('f')
}

func compare(a, b value) int {
	switch a := a.(type) {
	case *apd.Decimal:
		return a.Cmp(toNumber(b))
	case string:
		if b, is := b.(string); is {
			return strings.Compare(a, b)
		}
		return -compare(b, a)
	case raw:
		if b, is := b.(raw); is {
			return strings.Compare(string(a), string(b))
		}
	case moment:
		if b, is := b.(moment); is {
			return a.Compare(b.Time)
		}
	case float64:
		f, _ := toNumber(b).Float64()
		return cmp.Compare(a, f)
	}
	throw(932, "inconsistent datatypes: %T and %T", a, b)
	return 0
}

func parseMoment(text, kind string) moment {
	text, beforeChrist := strings.CutPrefix(strings.TrimSpace(text), "-")
	t, err := time.Parse(time.DateTime+" -07:00", text)
	if err != nil {
		t, err = time.Parse(time.DateTime, text)
	}
	if err != nil {
		throw(1861, "literal does not match format string")
	}
	if beforeChrist {
		t = t.AddDate(1-2*t.Year(), 0, 0)
	}
	return moment{t, kind}
}

func (m moment) format(mask string) string {
	year, sign := m.Year(), " "
	if year < 1 {
		year, sign = 1-year, "-"
	}
	return strings.NewReplacer(
		"SYYYY", fmt.Sprintf("%s%04d", sign, year), "YYYY", fmt.Sprintf("%04d", year), "RR", m.Format("06"),
		"MON", m.Format("Jan"), "MM", m.Format("01"), "DD", m.Format("02"),
		"HH24", m.Format("15"), "MI", m.Format("04"), "SS", m.Format("05"),
		"FF9", fmt.Sprintf("%09d", m.Nanosecond()), "TZH:TZM", m.Format("-07:00"),
	).Replace(mask)
}

func parseInterval(text string, inMonths bool) interval {
	text, negative := strings.CutPrefix(text, "-")
	var n [5]int64
	for i, field := range strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' }) {
		if i == 4 {
			field = (field + "00000000")[:9]
		}
		n[i], _ = strconv.ParseInt(field, 10, 64)
	}
	v := interval{inMonths, n[0]*86400 + n[1]*3600 + n[2]*60 + n[3], n[4], 9}
	if inMonths {
		v.count = n[0]*12 + n[1]
	}
	if negative {
		v.count, v.nanos = -v.count, -v.nanos
	}
	return v
}

func (v interval) String() string {
	sign := "+"
	if v.count < 0 || v.nanos < 0 {
		sign, v.count, v.nanos = "-", -v.count, -v.nanos
	}
	if v.inMonths {
		return fmt.Sprintf("%s%0*d-%02d", sign, v.width, v.count/12, v.count%12)
	}
	days, hours, minutes, seconds := v.count/86400, v.count/3600%24, v.count/60%60, v.count%60
	return fmt.Sprintf("%s%0*d %02d:%02d:%02d.%09d", sign, v.width, days, hours, minutes, seconds, v.nanos)
}

func (c *session) zone() *time.Location {
	t, _ := time.Parse("-07:00", c.parameters["TIME_ZONE"])
	_, offset := t.Zone()
	return time.FixedZone("", offset)
}

// text is the server's own conversion, which depends on the session.
func (c *session) text(v value) string {
	switch v := v.(type) {
	case nil:
		return ""
	case *apd.Decimal:
		text := plain(v)
		if len(text) > 64 {
			reduced, _ := new(apd.Decimal).Reduce(v)
			text = reduced.Text('E')
			if !strings.Contains(text, ".") {
				text = strings.Replace(text, "E", ".0E", 1)
			}
		} else if strings.HasPrefix(strings.TrimPrefix(text, "-"), "0.") {
			text = strings.Replace(text, "0.", ".", 1)
		}
		return strings.Replace(text, ".", c.parameters["NLS_NUMERIC_CHARACTERS"][:1], 1)
	case raw:
		return strings.ToUpper(hex.EncodeToString([]byte(v)))
	case float32:
		return floatText(float64(v), 8)
	case float64:
		return floatText(v, 16)
	case moment:
		switch v.kind {
		case date:
			return v.format(c.parameters["NLS_DATE_FORMAT"])
		case zoned:
			return v.format(c.parameters["NLS_TIMESTAMP_TZ_FORMAT"])
		case local:
			v.Time = v.In(c.zone())
		}
		return v.format(c.parameters["NLS_TIMESTAMP_FORMAT"])
	}
	return fmt.Sprint(v)
}

func floatText(f float64, digits int) string {
	switch {
	case f == 0:
		return "0"
	case math.IsNaN(f):
		return "Nan"
	case math.IsInf(f, 0):
		return strings.TrimPrefix(fmt.Sprint(f), "+")
	}
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'E', digits, 64), "E")
	power, _ := strconv.Atoi(exponent)
	return fmt.Sprintf("%sE%+04d", mantissa, power)
}

// export gives what go-ora would: an empty LOB as NULL, and a time or an interval with less than it holds.
func export(v value) cell {
	switch v := v.(type) {
	case *apd.Decimal:
		return cell{'n', plain(v)}
	case float32:
		return cell{'f', fmt.Sprint(v)}
	case float64:
		return cell{'d', fmt.Sprint(v)}
	case moment:
		return cell{'s', v.Format("2006-01-02T15:04:05.999999999Z")}
	case interval:
		v.nanos -= v.nanos % 1000
		return cell{'s', v.String()}
	case raw:
		if v != "" {
			return cell{'b', string(v)}
		}
	case string:
		if v != "" {
			return cell{'s', v}
		}
	}
	return cell{}
}

// store converts a value to a column's type.
func (c *session) store(col *column, v value) value {
	if v == nil {
		return nil
	}
	switch col.kind {
	case "NUMBER", "FLOAT":
		n := new(apd.Decimal).Set(toNumber(v))
		if col.scale != nil {
			_, _ = arithmetic.Quantize(n, n, -int32(toInt(col.scale))) // the precision is ample
		}
		return n
	case "BINARY_FLOAT":
		f, _ := strconv.ParseFloat(fmt.Sprint(v), 32)
		return float32(f)
	case "BINARY_DOUBLE":
		f, _ := strconv.ParseFloat(fmt.Sprint(v), 64)
		return f
	case "CHAR", "NCHAR":
		return fmt.Sprintf("%-*s", col.length, c.text(v))
	}
	switch v := v.(type) {
	case moment:
		v.kind = col.kind
		return v
	case interval:
		v.width = col.length
		return v
	}
	return v
}
