package parquetfile

import (
	"cmp"

	"github.com/plainrow/plainrow/change"
)

const (
	// MostDigits is the precision of the widest decimal that Iceberg, Spark, Flink and Hive hold.
	MostDigits = 38
	// microDigits is the fraction of a second that a stored timestamp has.
	microDigits = 6
	// uint64Digits is the precision of the decimal that holds the widest unsigned integer.
	uint64Digits = 20
)

// ScalarType returns the type that holds a source's type, among those that Iceberg has and every engine reads.
// It is text where there is none, and for an array. Spark refuses Parquet's TIME, UUID and nanoseconds,
// and Hive reads large unsigned integers as NULL.
func ScalarType(t change.Type) change.Type {
	switch t.Kind {
	case change.Bool, change.Float32, change.Float64, change.Binary, change.Date:
		return change.Type{Kind: t.Kind}
	case change.Int, change.Uint:
		return integerType(SignedBits(t))
	case change.Decimal:
		if isStorableDecimal(t.Precision, t.Scale) {
			return change.Type{Kind: change.Decimal, Precision: t.Precision, Scale: t.Scale}
		}
	case change.DateTime, change.Instant:
		if t.Scale <= microDigits {
			return change.Type{Kind: t.Kind, Scale: microDigits}
		}
	}
	return change.Type{Kind: change.Text}
}

// SignedBits returns how many bits a signed integer needs to hold an Int or a Uint.
func SignedBits(t change.Type) int {
	bits := cmp.Or(t.Precision, 64)
	if t.Kind == change.Uint {
		bits++
	}
	return bits
}

func integerType(bits int) change.Type {
	switch {
	case bits <= 32:
		return change.Type{Kind: change.Int, Precision: 32}
	case bits <= 64:
		return change.Type{Kind: change.Int, Precision: 64}
	}
	return change.Type{Kind: change.Decimal, Precision: uint64Digits}
}

func isStorableDecimal(precision, scale int) bool {
	return precision >= 1 && precision <= MostDigits && scale >= 0 && scale <= precision
}
