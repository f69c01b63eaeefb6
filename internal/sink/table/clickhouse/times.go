package clickhouse

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/plainrow/plainrow/change"
)

const secondsPerDay = 24 * 60 * 60

// span is in seconds since 1970, and does not have its end.
type span struct{ start, end int64 }

func (s span) has(seconds int64) bool { return seconds >= s.start && seconds < s.end }

func years(first, last int) span {
	start := func(year int) int64 { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).Unix() }
	return span{start(first), start(last + 1)}
}

// The server takes any number for a date, and shows one outside its range as the nearest inside.
var nearYears, allYears = years(1900, 2299), years(1, 9999)

func (d dialect) dates() span {
	if d.isOld {
		return nearYears
	}
	return allYears
}

func isDated(kind change.Kind) bool {
	return kind == change.Date || kind == change.DateTime || kind == change.Instant
}

func secondsOf(kind change.Kind, v *change.Value) int64 {
	if kind == change.Date {
		return v.Int * secondsPerDay
	}
	return v.Int
}

func (d dialect) dateCodec() codec {
	dates := d.dates()
	fits := func(_ *change.Batch, v *change.Value) bool { return dates.has(secondsOf(change.Date, v)) }
	return codec{fits: fits, write: integerWriter(4), nullSize: 4}
}

func (d dialect) dateTimeCodec(from change.Kind, to sqlType) codec {
	ticksPerSecond := int64(math.Pow10(to.scale))
	nanosPerTick := int32(int64(time.Second) / ticksPerSecond)
	dates := d.dates()
	dates.start = max(dates.start, math.MinInt64/ticksPerSecond+1)
	dates.end = min(dates.end, math.MaxInt64/ticksPerSecond)
	return codec{
		fits: func(_ *change.Batch, v *change.Value) bool {
			return dates.has(secondsOf(from, v)) && v.Nanos%nanosPerTick == 0
		},
		write: func(dst []byte, _ *change.Batch, v *change.Value) []byte {
			ticks := secondsOf(from, v)*ticksPerSecond + int64(v.Nanos/nanosPerTick)
			return binary.LittleEndian.AppendUint64(dst, uint64(ticks))
		},
		nullSize: 8,
	}
}
