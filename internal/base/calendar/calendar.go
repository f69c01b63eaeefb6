// Package calendar converts and spells dates of the proleptic Gregorian
// calendar. It stands in for package time on the hot path.
package calendar

import (
	"encoding/binary"
	"time"

	"github.com/plainrow/plainrow/internal/base/digits"
)

// SecondsPerDay is the length of every day, since databases ignore leap seconds.
const SecondsPerDay = 86400

// Valid reports whether the date exists and lies in the years 1 to 9999.
func Valid(year, month, day int) bool {
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 {
		return false
	}
	return day <= 28 || day <= time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()
}

// Days counts the days from 1970-01-01 to a valid date.
func Days(year, month, day int) int64 {
	// Years that begin in March have their leap day last.
	if month <= 2 {
		year, month = year-1, month+12
	}
	y := uint(year)
	return int64(365*y+y/4-y/100+y/400+(153*uint(month-3)+2)/5) + int64(day) - 719469
}

// AppendDate appends the day that is so many days from 1970-01-01.
func AppendDate(dst []byte, days int64) []byte {
	// The inverse of Days: centuries, then years, then months, all from March of the year 0.
	quarters := uint32(days+719468)*4 + 3
	century, inCentury := quarters/146097, quarters%146097|3
	year, date := inCentury/1461, &fromMarch[inCentury%1461/4]
	if year += date.nextYear; year == 100 {
		century, year = century+1, 0
	}
	dst = binary.LittleEndian.AppendUint64(dst, digits.Pair(century)|digits.Pair(year)<<16|date.month<<32)
	return binary.LittleEndian.AppendUint16(dst, date.day)
}

// fromMarch spells -MM- and DD for each day of a year that begins in March.
var fromMarch = func() (all [366]struct {
	month    uint64
	nextYear uint32
	day      uint16
}) {
	for n := range all {
		year, month, day := time.Date(2023, time.March, 1+n, 0, 0, 0, 0, time.UTC).Date()
		all[n].month = '-' | digits.Pair(uint32(month))<<8 | '-'<<24
		all[n].day = uint16(digits.Pair(uint32(day)))
		all[n].nextYear = uint32(year - 2023)
	}
	return all
}()

// AppendDateTime appends a count of seconds from 1970 as date, separator and time.
func AppendDateTime(dst []byte, seconds int64, nanos int32, scale int, separator byte) []byte {
	days, rest := seconds/SecondsPerDay, seconds%SecondsPerDay
	if rest < 0 {
		days, rest = days-1, rest+SecondsPerDay
	}
	return appendClock(append(AppendDate(dst, days), separator), uint32(rest), uint32(nanos), scale)
}

// AppendTime appends signed nanoseconds as HH:MM:SS with scale digits of fraction.
func AppendTime(dst []byte, nanos int64, scale int) []byte {
	const hundredHours = 100 * 3600
	if nanos < 0 {
		dst, nanos = append(dst, '-'), -nanos
	}
	seconds := uint64(nanos) / 1e9
	if seconds >= hundredHours {
		dst = append(dst, byte('0'+seconds/hundredHours%10))
	}
	return appendClock(dst, uint32(seconds%hundredHours), uint32(uint64(nanos)%1e9), scale)
}

func appendClock(dst []byte, seconds, nanos uint32, scale int) []byte {
	const colons = ':'<<16 | ':'<<40
	minutes, hours := seconds/60, seconds/3600
	clock := digits.Pair(hours) | digits.Pair(minutes-60*hours)<<24 | digits.Pair(seconds-60*minutes)<<48
	dst = binary.LittleEndian.AppendUint64(dst, clock|colons)
	if scale == 0 {
		return dst
	}
	dst = binary.LittleEndian.AppendUint64(append(dst, '.', byte('0'+nanos/1e8)), digits.Eight(uint64(nanos%1e8)))
	return dst[:len(dst)-(9-scale)]
}
