package schema

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table"
)

const (
	// mostDigits is those of Iceberg's widest decimal.
	mostDigits = 38
	// microDigits is the fraction of a second that Iceberg's timestamps have.
	microDigits = 6
)

var (
	intType  = change.Type{Kind: change.Int, Precision: 32}
	longType = change.Type{Kind: change.Int, Precision: 64}
	textType = change.Type{Kind: change.Text}
)

// StoredType returns the Iceberg type that holds a source's type, in the model's terms.
// A time of day and a UUID are text, since some engines refuse a table with Iceberg's own types for them.
func StoredType(t change.Type) change.Type {
	switch t.Kind {
	case change.Bool, change.Float32, change.Float64, change.Binary, change.Date:
		return change.Type{Kind: t.Kind}
	case change.Int, change.Uint:
		return integerType(t)
	case change.Decimal:
		return decimalType(t.Precision, t.Scale)
	case change.DateTime, change.Instant:
		if t.Scale <= microDigits {
			return change.Type{Kind: t.Kind, Scale: microDigits}
		}
	case change.Array:
		if t.Element != nil && t.Element.Kind != change.Array {
			return change.Type{Kind: change.Array, Element: new(StoredType(*t.Element))}
		}
	}
	return textType
}

func integerType(t change.Type) change.Type {
	bits := t.Precision
	if bits == 0 {
		bits = 64
	}
	if t.Kind == change.Uint {
		bits++
	}
	switch {
	case bits <= 32:
		return intType
	case bits <= 64:
		return longType
	}
	return decimalType(20, 0)
}

func decimalType(precision, scale int) change.Type {
	if precision < 1 || precision > mostDigits || scale < 0 || scale > precision {
		return textType
	}
	return change.Type{Kind: change.Decimal, Precision: precision, Scale: scale}
}

// IsSame compares two stored types.
func IsSame(a, b change.Type) bool {
	if a.Kind == change.Array && b.Kind == change.Array {
		return IsSame(*a.Element, *b.Element)
	}
	return a.Kind == b.Kind && a.Precision == b.Precision && a.Scale == b.Scale
}

// union returns a stored type that holds the values of two.
func union(a, b change.Type) change.Type {
	switch {
	case IsSame(a, b), promotes(b, a):
		return a
	case promotes(a, b):
		return b
	case a.Kind == change.Array && b.Kind == change.Array:
		return change.Type{Kind: change.Array, Element: new(union(*table.ItemType(&a), *table.ItemType(&b)))}
	case !isExactNumber(a.Kind) || !isExactNumber(b.Kind):
		return textType
	case a.Kind == change.Bool && b.Kind == change.Int:
		return b
	case a.Kind == change.Int && b.Kind == change.Bool:
		return a
	}
	scale := max(a.Scale, b.Scale)
	return decimalType(max(wholeDigits(a), wholeDigits(b))+scale, scale)
}

func isExactNumber(kind change.Kind) bool {
	return kind == change.Bool || kind == change.Int || kind == change.Uint || kind == change.Decimal
}

// wholeDigits counts those before the point.
func wholeDigits(t change.Type) int {
	switch {
	case t.Kind == change.Bool:
		return 1
	case t.Kind == change.Decimal:
		return t.Precision - t.Scale
	case t.Precision == 32:
		return 10
	}
	return 19
}

// promotes reports whether Iceberg lets a field take a type while its files stay as they are.
func promotes(from, to change.Type) bool {
	switch {
	case from.Kind == change.Float32 && to.Kind == change.Float64:
		return true
	case from.Kind != to.Kind:
		return false
	case from.Kind == change.Array:
		return promotes(*from.Element, *to.Element)
	}
	return from.Precision <= to.Precision && from.Scale == to.Scale
}
