package debezium

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
)

// moment is a date and a time as an event has it.
type moment struct {
	year, month, day int
	// nanos is the time of day, and offset the seconds east of UTC.
	nanos   int64
	offset  int
	hasZone bool
}

// timeText reads dates and times as ISO 8601 or a database spells them.
type timeText struct {
	rest   []byte
	failed bool
}

func newTimeText(value []byte) timeText {
	if !isString(value) {
		return timeText{failed: true}
	}
	return timeText{rest: value[1 : len(value)-1]}
}

func (t *timeText) isRead() bool { return !t.failed && len(t.rest) == 0 }

func (t *timeText) accept(c byte) bool {
	found := len(t.rest) > 0 && t.rest[0] == c
	if found {
		t.rest = t.rest[1:]
	}
	return found
}

func (t *timeText) expect(c byte) { t.failed = !t.accept(c) || t.failed }

// number reads from fewest to most digits.
func (t *timeText) number(fewest, most int) (n int) {
	count := 0
	for ; count < min(most, len(t.rest)) && t.rest[count]-'0' <= 9; count++ {
		n = 10*n + int(t.rest[count]-'0')
	}
	t.rest, t.failed = t.rest[count:], t.failed || count < fewest
	return n
}

// sixtieths reads minutes or seconds.
func (t *timeText) sixtieths() int {
	n := t.number(2, 2)
	t.failed = t.failed || n >= 60
	return n
}

func (t *timeText) sign() int {
	if t.accept('-') {
		return -1
	}
	t.accept('+')
	return 1
}

// clock reads hours and minutes, and perhaps seconds with their fraction.
func (t *timeText) clock() (nanos int64) {
	seconds := 3600 * t.number(2, 3)
	t.expect(':')
	seconds += 60 * t.sixtieths()
	if t.accept(':') {
		seconds += t.sixtieths()
		if t.accept('.') {
			before := len(t.rest)
			nanos = int64(t.number(1, 9))
			nanos *= int64(math.Pow10(9 - before + len(t.rest)))
		}
	}
	return int64(seconds)*1e9 + nanos
}

// zone reads what is left as Z or an offset, if anything is.
func (t *timeText) zone() (offset int, hasZone bool) {
	if len(t.rest) == 0 {
		return 0, false
	}
	if t.accept('Z') {
		return 0, true
	}
	t.failed = t.failed || t.rest[0] != '+' && t.rest[0] != '-'
	sign := t.sign()
	offset = 3600 * t.number(2, 2)
	for _, unit := range [...]int{60, 1} {
		if len(t.rest) > 0 {
			t.accept(':')
			offset += unit * t.sixtieths()
		}
	}
	return sign * offset, true
}

func parseMoment(value []byte) (m moment, ok bool) {
	t := newTimeText(value)
	m.year = t.sign() * t.number(4, 9)
	t.expect('-')
	m.month = t.number(2, 2)
	t.expect('-')
	m.day = t.number(2, 2)
	if t.accept('T') || t.accept(' ') {
		m.nanos = t.clock()
	}
	m.offset, m.hasZone = t.zone()
	return m, t.isRead() && m.nanos < calendar.SecondsPerDay*1e9
}

// parseClock reads a time that may be negative, or longer than a day.
func parseClock(value []byte) (m moment, ok bool) {
	t := newTimeText(value)
	m.nanos = int64(t.sign()) * t.clock()
	m.offset, m.hasZone = t.zone()
	return m, t.isRead()
}

var (
	errNoZone = errors.New("its value is a time with no zone, and its type is an instant; " +
		"name the zone that the text is in with --time-zone, " +
		"or keep the clock reading with --types COLUMN=timestamp-micros")
	errHasOffset = errors.New("its value has an offset from UTC, which its type would lose; " +
		"give it another with --types, such as zoned-timestamp or string")
)

// inZone returns the instant at which the clocks of a zone show a reading. There is none, or there are two,
// in the hour when they are changed.
func inZone(reading time.Time, zone *time.Location) (instant time.Time, isOne bool) {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(reading.Add(-24*time.Hour)), offsetAt(reading.Add(24*time.Hour))
	fitsBefore, fitsAfter := offsetAt(reading.Add(-before)) == before, offsetAt(reading.Add(-after)) == after
	if fitsBefore {
		return reading.Add(-before), before == after || !fitsAfter
	}
	return reading.Add(-after), fitsAfter
}

// ParseTimeZone reads a name such as Asia/Shanghai, or an offset such as +08:00.
func ParseTimeZone(text string) (*time.Location, error) {
	t := timeText{rest: []byte(text)}
	if offset, _ := t.zone(); t.isRead() && max(offset, -offset) < calendar.SecondsPerDay {
		return time.FixedZone(text, offset), nil
	}
	zone, err := time.LoadLocation(text)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("--time-zone %s: write a name such as Asia/Shanghai or UTC, or an offset such as +08:00",
			text)
	}
	return zone, nil
}

func isTime(kind change.Kind) bool { return kind >= change.Date && kind <= change.Time }

// textTimeDecoder is for a date or a time that always comes as text.
func (r resolver) textTimeDecoder(t change.Type) decoder {
	decode := map[change.Kind]decoder{
		change.Date:     decodeDate,
		change.Time:     timeDecoder(1, t.Scale),
		change.DateTime: timestampDecoder(0, t.Scale),
		change.Instant:  instantDecoder(t.Scale, r.TimeZone),
	}[t.Kind]
	return func(b *batch, v *change.Value) error {
		if !isString(v.Bytes) {
			return isNot("a string")
		}
		return decode(b, v)
	}
}
