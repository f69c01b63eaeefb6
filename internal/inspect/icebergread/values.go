package icebergread

import (
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/inspect/parquetread"
)

// decoder takes a value that is not NULL, and copies its bytes into the batch.
type decoder func(*change.Batch, parquet.Value) change.Value

// decoderFor returns nil unless Iceberg lets a field of a type have values that are stored so.
func decoderFor(t change.Type, stored parquet.Type) decoder {
	var logical format.LogicalTypeValue
	if annotation := stored.LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	physical := stored.Kind()
	switch t.Kind {
	case change.Bool:
		return onlyIf(physical == parquet.Boolean, decodeBool)
	case change.Int:
		return onlyIf(physical == parquet.Int32 || physical == parquet.Int64 && t.Precision == 64, decodeInteger)
	case change.Date:
		return onlyIf(physical == parquet.Int32, decodeInteger)
	case change.Float32, change.Float64:
		return onlyIf(physical == parquet.Float || physical == parquet.Double && t.Kind == change.Float64, decodeFloat)
	case change.Text, change.Binary:
		return onlyIf(physical == parquet.ByteArray, decodeBytes)
	case change.DateTime, change.Instant:
		return onlyIf(isInMicros(logical), decodeMicros)
	case change.Decimal:
		declared, isDecimal := logical.(*format.DecimalType)
		return onlyIf(isDecimal && int(declared.Scale) == t.Scale, decimalDecoder(t.Scale))
	}
	return nil
}

func onlyIf(fits bool, decode decoder) decoder {
	if fits {
		return decode
	}
	return nil
}

func isInMicros(logical format.LogicalTypeValue) bool {
	timestamp, isTimestamp := logical.(*format.TimestampType)
	if !isTimestamp {
		return false
	}
	_, isMicros := timestamp.Unit.Value.(*format.MicroSeconds)
	return isMicros
}

func decodeBool(_ *change.Batch, v parquet.Value) change.Value {
	if v.Boolean() {
		return change.Value{Int: 1}
	}
	return change.Value{}
}

func decodeInteger(_ *change.Batch, v parquet.Value) change.Value {
	if v.Kind() == parquet.Int32 {
		return change.Value{Int: int64(v.Int32())}
	}
	return change.Value{Int: v.Int64()}
}

func decodeFloat(_ *change.Batch, v parquet.Value) change.Value {
	if v.Kind() == parquet.Float {
		return change.FloatValue(float64(v.Float()))
	}
	return change.FloatValue(v.Double())
}

func decodeBytes(batch *change.Batch, v parquet.Value) change.Value {
	return change.Value{Bytes: batch.Keep(append(batch.Scratch, v.ByteArray()...))}
}

func decodeMicros(_ *change.Batch, v parquet.Value) change.Value {
	at := time.UnixMicro(v.Int64())
	return change.Value{Int: at.Unix(), Nanos: int32(at.Nanosecond())}
}

func decimalDecoder(scale int) decoder {
	return func(batch *change.Batch, v parquet.Value) change.Value {
		number := apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(parquetread.Unscaled(v)), int32(-scale))
		return change.Value{Bytes: batch.Keep(number.Append(batch.Scratch, 'f'))}
	}
}
