package packed

import (
	"encoding/binary"

	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/base/digits"
)

// Moment is a date and a time of day as MySQL holds them, which need not exist in any calendar.
type Moment struct {
	Year, Month, Day int
	Seconds          int64
	Micros           int64
}

// NewMoment reads the bit fields of a DATETIME without its fraction.
func NewMoment(fields, micros int64) Moment {
	months := int(fields >> 22 & (1<<17 - 1))
	return Moment{months / 13, months % 13, int(fields >> 17 & 31), Seconds(fields & (1<<17 - 1)), micros}
}

// Seconds reads the bit fields of hours, minutes and seconds.
func Seconds(fields int64) int64 { return fields>>12&1023*3600 + fields>>6&63*60 + fields&63 }

// AppendDate appends the date as the server prints it.
func (m Moment) AppendDate(dst []byte) []byte {
	pair := func(n int) uint16 { return uint16(digits.Pair(uint32(n % 100))) }
	dst = binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(dst, pair(m.Year/100)), pair(m.Year))
	dst = binary.LittleEndian.AppendUint16(append(dst, '-'), pair(m.Month))
	return binary.LittleEndian.AppendUint16(append(dst, '-'), pair(m.Day))
}

// Append appends date and time as the server prints them.
func (m Moment) Append(dst []byte, scale int) []byte {
	return calendar.AppendTime(append(m.AppendDate(dst), ' '), m.Seconds*1e9+m.Micros*1e3, scale)
}
