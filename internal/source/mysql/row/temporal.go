package row

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/cursor"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/packed"
)

// microsPerUnit is indexed by the bytes of a fraction, each of which holds two digits.
var microsPerUnit = [...]int64{0, 10000, 100, 1}

func fraction(tail []byte) int64 { return int64(cursor.Big(tail)) * microsPerUnit[len(tail)] }

// temporalDecoder reads the log's times, in the forms of 5.6 on and in those of tables from before.
func temporalDecoder(f binlog.Field) decoder {
	scale := f.Scale
	switch f.Type {
	case binlog.TypeYear:
		return decodeYear
	case binlog.TypeDate:
		return decodeDate
	case binlog.TypeDateTime2:
		return func(b *change.Batch, v *change.Value) error {
			setDateTime(b, v, packed.NewMoment(int64(cursor.Big(v.Bytes[:5])), fraction(v.Bytes[5:])), scale)
			return nil
		}
	case binlog.TypeTimestamp2:
		return func(b *change.Batch, v *change.Value) error {
			return setInstant(b, v, cursor.Big(v.Bytes[:4]), fraction(v.Bytes[4:]), scale)
		}
	case binlog.TypeTime2:
		return decodeTime
	case binlog.TypeDateTime:
		return decodeOldDateTime
	case binlog.TypeTimestamp:
		return func(b *change.Batch, v *change.Value) error { return setInstant(b, v, cursor.Little(v.Bytes), 0, 0) }
	}
	return decodeOldTime
}

func decodeYear(_ *change.Batch, v *change.Value) error {
	if v.Int = int64(v.Bytes[0]); v.Int != 0 {
		v.Int += 1900
	}
	return nil
}

func decodeDate(b *change.Batch, v *change.Value) error {
	fields := int(cursor.Little(v.Bytes))
	setDate(b, v, packed.Moment{Year: fields >> 9, Month: fields >> 5 & 15, Day: fields & 31})
	return nil
}

func setInstant(b *change.Batch, v *change.Value, seconds uint64, micros int64, scale int) error {
	switch {
	case micros >= 1e6:
		return errDamaged
	case seconds == 0 && micros == 0:
		setDateTime(b, v, packed.Moment{}, scale)
	default:
		v.Int, v.Nanos = int64(seconds), int32(micros*1e3)
	}
	return nil
}

// decodeTime reads fields and fraction as one biased number, which is how a negative fraction borrows.
func decodeTime(_ *change.Batch, v *change.Value) error {
	tail := len(v.Bytes) - 3
	signed := int64(cursor.Big(v.Bytes)) - 1<<(8*len(v.Bytes)-1)
	size := max(signed, -signed)
	micros := size & (1<<(8*tail) - 1) * microsPerUnit[tail]
	v.Int = packed.Seconds(size>>(8*tail))*1e9 + micros*1e3
	if signed < 0 {
		v.Int = -v.Int
	}
	return nil
}

// decimalSeconds reads a number whose digits are HHMMSS.
func decimalSeconds(digits int64) int64 { return digits/10000*3600 + digits/100%100*60 + digits%100 }

func decodeOldTime(_ *change.Batch, v *change.Value) error {
	v.Int = decimalSeconds(int64(cursor.Little(v.Bytes)<<40)>>40) * 1e9
	return nil
}

func decodeOldDateTime(b *change.Batch, v *change.Value) error {
	digits := cursor.Little(v.Bytes)
	date := int(digits / 1e6)
	seconds := decimalSeconds(int64(digits % 1e6))
	setDateTime(b, v, packed.Moment{Year: date / 10000, Month: date / 100 % 100, Day: date % 100, Seconds: seconds}, 0)
	return nil
}
