package debezium

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// The seconds from 1970 to the years 1 and 10000.
const firstSecond, endSecond = -62135596800, 253402300800

// temporal resolves the last part of a logical type's name.
// Each decoder takes a count, ISO text or a struct, as the mode has it.
func (r resolver) temporal(name string) (change.Type, decoder) {
	digits, scale := 3, 6
	for prefix, n := range map[string]int{"Micro": 6, "Nano": 9, "Iso": 0, "Structured": 0} {
		if rest, has := strings.CutPrefix(name, prefix); has {
			name, digits = rest, n
		}
	}
	isTemporal := r.hint.Kind >= change.DateTime && r.hint.Kind <= change.Time || r.hint.Form == change.ZonedTime
	switch {
	case isTemporal:
		scale = r.hint.Scale
	case digits > 0 && !strings.HasPrefix(name, "Zoned"):
		scale = digits
	case r.system == "oracle" || r.system == "sqlserver":
		scale = 9
	}
	unit := int64(math.Pow10(9 - cmp.Or(digits, 6)))
	switch {
	case name == "Date":
		return change.Type{Kind: change.Date}, decodeDate
	case name == "Time", name == "Duration" && digits == 0 && kafkaconnect.IsMySQL(r.system):
		return change.Type{Kind: change.Time, Scale: scale}, r.withKnownUnit(change.Time, timeDecoder(unit, scale))
	case name == "Timestamp":
		decode := r.withKnownUnit(change.DateTime, timestampDecoder(unit, scale))
		return change.Type{Kind: change.DateTime, Scale: scale}, decode
	case name == "ZonedTimestamp":
		return change.Type{Kind: change.Instant, Scale: scale}, instantDecoder(scale, r.TimeZone)
	case name == "ZonedTime":
		return change.Type{Kind: change.Text, Form: change.ZonedTime, Scale: scale}, zonedTimeDecoder(scale)
	case name == "Duration", name == "Interval":
		return change.Type{Kind: change.Text, Form: change.Interval}, intervalDecoder(unit)
	}
	return change.Type{}, nil
}

// infinities holds the ways in which Debezium's versions and modes spell PostgreSQL's infinite times.
var infinities = map[string]string{
	"9223372036825200000":          "infinity",
	"9223372036825200":             "infinity",
	"9223372036854775807":          "infinity",
	"9223372036854775":             "infinity",
	`"infinity"`:                   "infinity",
	`"+294247-01-10T04:00:25.2Z"`:  "infinity",
	`"POSITIVE_INFINITY"`:          "infinity",
	`"+292278994-08-16T23:00:00Z"`: "infinity",
	`"+5877611-06-21Z"`:            "infinity",

	"-9223372036832400000":         "-infinity",
	"-9223372036832400":            "-infinity",
	"-9223372036854775808":         "-infinity",
	"-9223372036854776":            "-infinity",
	`"-infinity"`:                  "-infinity",
	`"-290308-12-21T19:59:27.6Z"`:  "-infinity",
	`"NEGATIVE_INFINITY"`:          "-infinity",
	`"-292275055-05-16T23:00:00Z"`: "-infinity",
	`"-5877611-06-22Z"`:            "-infinity",
}

var infiniteDays = map[string]string{"-2147472692": "infinity", "2146033979": "infinity", "-2147472691": "-infinity"}

func setInfinite(v *change.Value, spellings map[string]string) bool {
	text := v.Bytes
	if text[0] == '{' {
		text, spellings = field(text, "specialValue"), infinities
	}
	raw, infinite := spellings[string(text)]
	if infinite {
		v.State, v.Bytes = change.Raw, []byte(raw)
	}
	return infinite
}

func atoi(text []byte) int {
	n, _ := strconv.Atoi(string(text)) // a part that is left out is 0
	return n
}

// fractionOf reads a struct's part of a second.
func fractionOf(object []byte) int64 {
	return cmp.Or(intField(object, "nanos"), intField(object, "picoseconds")/1000)
}

// structMoment reads a date and a time, a time alone, or a duration.
func structMoment(object []byte) moment {
	sum := func(a, b string) int64 { return intField(object, a) + intField(object, b) }
	seconds := intField(object, "days") * calendar.SecondsPerDay
	seconds += sum("hour", "hours")*3600 + sum("minute", "minutes")*60 + sum("second", "seconds")
	return moment{
		year: int(intField(object, "year")), month: int(intField(object, "month")), day: int(intField(object, "day")),
		nanos: seconds*1e9 + fractionOf(object), offset: int(intField(object, "offsetSeconds")), hasZone: true,
	}
}

var errNoMoment = isNot("a date or a time such as 2024-01-02 03:04:05; --types COLUMN=string keeps other text")

// readMoment reads text or a struct, and returns its clock reading. It leaves a date that no calendar has raw.
func readMoment(b *batch, v *change.Value, hasClock bool) (reading time.Time, m moment, err error) {
	var isText bool
	if v.Bytes[0] == '{' && field(v.Bytes, "year") != nil {
		m = structMoment(v.Bytes)
	} else if m, isText = parseMoment(v.Bytes); !isText {
		return reading, m, errNoMoment
	}
	day := time.Date(m.year, time.Month(m.month), m.day, 0, 0, 0, 0, time.UTC)
	reading = day.Add(time.Duration(m.nanos))
	switch {
	case !m.hasZone && !calendar.Valid(m.year, m.month, m.day):
		setRawText(v)
	case day.Day() != m.day || int(day.Month()) != m.month:
		raw := fmt.Appendf(b.Scratch, "%04d-%02d-%02d", m.year, m.month, m.day)
		if hasClock {
			raw = reading.AppendFormat(raw, " 15:04:05.999999999")
		}
		v.State, v.Bytes = change.Raw, b.Keep(raw)
	}
	return reading, m, nil
}

// setRawText is for a string that has no escapes.
func setRawText(v *change.Value) { v.State, v.Bytes = change.Raw, v.Bytes[1:len(v.Bytes)-1] }

// setRawMoment spells a moment as PostgreSQL does.
func setRawMoment(b *batch, v *change.Value, t time.Time, clock string) {
	year, era := t.Year(), ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	raw := fmt.Appendf(b.Scratch, "%04d", year)
	raw = t.AppendFormat(raw, "-01-02"+clock)
	v.State, v.Bytes = change.Raw, b.Keep(append(raw, era...))
}

func decodeDate(b *batch, v *change.Value) error {
	if setInfinite(v, infiniteDays) || setInfinite(v, infinities) {
		return nil
	}
	days, err := strconv.ParseInt(string(v.Bytes), 10, 32)
	v.Int = days
	if err != nil {
		t, m, err := readMoment(b, v, false)
		v.Int = t.Unix() / calendar.SecondsPerDay
		if err != nil || v.State == change.Raw {
			return err
		}
		if m.nanos != 0 {
			return isNot("a date, since it has a time of day")
		}
	}
	if seconds := v.Int * calendar.SecondsPerDay; seconds < firstSecond || seconds >= endSecond {
		setRawMoment(b, v, time.Unix(seconds, 0).UTC(), "")
	}
	return nil
}

func isCount(text []byte) bool { return text[0] == '-' || text[0]-'0' <= 9 }

// timestampDecoder reads a clock reading with no zone. A unit of 0 admits no count.
func timestampDecoder(unit int64, scale int) decoder {
	step := int(math.Pow10(9 - scale))
	return func(b *batch, v *change.Value) (err error) {
		var t time.Time
		var m moment
		switch {
		case setInfinite(v, infinities):
			return nil
		case unit > 0 && isCount(v.Bytes):
			err = decodeInteger(b, v)
			t = time.Unix(v.Int/(1e9/unit), v.Int%(1e9/unit)*unit)
		default:
			t, m, err = readMoment(b, v, true)
		}
		if err != nil || v.State == change.Raw {
			return err
		}
		if m.offset != 0 {
			return errHasOffset
		}
		setMoment(b, v, t, step, "")
		return nil
	}
}

// instantDecoder takes text with no zone to be in local, if that is set. It leaves such text raw
// if it stands for two instants or for none.
func instantDecoder(scale int, local *time.Location) decoder {
	step := int(math.Pow10(9 - scale))
	return func(b *batch, v *change.Value) error {
		if setInfinite(v, infinities) {
			return nil
		}
		t, m, err := readMoment(b, v, true)
		isOne := true
		switch {
		case err != nil || v.State == change.Raw:
			return err
		case m.hasZone:
			t = t.Add(-time.Duration(m.offset) * time.Second)
		case local == nil:
			return notTheEvent{errNoZone}
		default:
			t, isOne = inZone(t, local)
		}
		if isOne {
			setMoment(b, v, t, step, "+00")
		} else {
			setRawText(v)
		}
		return nil
	}
}

// setMoment leaves a value raw that has more digits than its column is said to have.
func setMoment(b *batch, v *change.Value, t time.Time, step int, zone string) {
	v.Int, v.Nanos = t.Unix(), int32(t.Nanosecond())
	if v.Int < firstSecond || v.Int >= endSecond || t.Nanosecond()%step != 0 {
		setRawMoment(b, v, t.UTC(), " 15:04:05.999999999"+zone)
	}
}

// readClock reads text or a struct.
func readClock(value []byte) (m moment, ok bool) {
	if value[0] == '{' {
		return structMoment(value), true
	}
	return parseClock(value)
}

const longestTime = 1000 * int64(time.Hour)

func timeDecoder(unit int64, scale int) decoder {
	step := int64(math.Pow10(9 - scale))
	return func(b *batch, v *change.Value) (err error) {
		if isCount(v.Bytes) {
			err = decodeInteger(b, v)
			v.Int = min(max(v.Int, -longestTime/unit), longestTime/unit) * unit
		} else if m, ok := readClock(v.Bytes); !ok {
			return isNot("a time")
		} else if v.Int = m.nanos; m.offset != 0 {
			return errHasOffset
		}
		if err == nil && (v.Int <= -longestTime || v.Int >= longestTime) {
			return isNot("a time of under 1,000 hours")
		}
		if v.Int%step != 0 {
			v.State, v.Bytes = change.Raw, b.Keep(calendar.AppendTime(b.Scratch, v.Int, 9))
		}
		return err
	}
}

func zonedTimeDecoder(scale int) decoder {
	return func(b *batch, v *change.Value) error {
		m, ok := readClock(v.Bytes)
		nanos, offset := m.nanos, m.offset
		if !ok || !m.hasZone || nanos < 0 || nanos >= longestTime || max(offset, -offset) >= calendar.SecondsPerDay {
			return isNot("a time with a zone")
		}
		digits := scale
		for nanos%int64(math.Pow10(9-digits)) != 0 {
			digits++
		}
		out := calendar.AppendTime(b.Scratch, nanos, digits)
		if offset >= 0 {
			out = append(out, '+')
		}
		v.Bytes = b.Keep(bytes.TrimSuffix(calendar.AppendTime(out, int64(offset)*1e9, 0), []byte(":00")))
		return nil
	}
}

var isoInterval = regexp.MustCompile(`^"P(-?\d{1,18})Y(-?\d{1,18})M(-?\d{1,18})D` +
	`T(-?\d{1,18})H(-?\d{1,18})M(-?\d{1,9}(?:\.\d{1,9})?)S"$`)

// intervalDecoder gives a count in hours and less, since it does not tell days or months apart.
func intervalDecoder(unit int64) decoder {
	return func(b *batch, v *change.Value) error {
		var parts [5]int64
		var nanos int64
		switch match := isoInterval.FindSubmatch(v.Bytes); {
		case match != nil:
			for i := range parts {
				parts[i] = int64(atoi(match[i+1]))
			}
			seconds, _ := decimal.AppendPlain(nil, match[6], 9)
			nanos = int64(atoi(bytes.Replace(seconds, []byte("."), nil, 1)))
		case v.Bytes[0] == '{':
			for i, name := range [...]string{"years", "months", "days", "hours", "minutes"} {
				parts[i] = intField(v.Bytes, name)
			}
			nanos = intField(v.Bytes, "seconds")*1e9 + fractionOf(v.Bytes)
		case isCount(v.Bytes) && decodeInteger(b, v) == nil:
			perMinute := 60e9 / unit
			minutes := v.Int / perMinute
			parts[3], parts[4] = minutes/60, minutes%60
			nanos = v.Int % perMinute * unit
		default:
			return isNot("an interval")
		}
		v.Bytes = b.Keep(kafkaconnect.AppendInterval(b.Scratch, parts, nanos))
		return nil
	}
}
