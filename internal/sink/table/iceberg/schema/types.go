package schema

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/parquetfile"
)

var textType = change.Type{Kind: change.Text}

// StoredType returns the Iceberg type that holds a source's type, in the model's terms.
// A time of day and a UUID are text, since some engines refuse a table with Iceberg's own types for them.
func StoredType(t change.Type) change.Type {
	if t.Kind == change.Array && t.Element != nil && t.Element.Kind != change.Array {
		return change.Type{Kind: change.Array, Element: new(parquetfile.ScalarType(*t.Element))}
	}
	return parquetfile.ScalarType(t)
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
		return change.Type{Kind: change.Array, Element: new(union(*a.Element, *b.Element))}
	case !isExactNumber(a.Kind) || !isExactNumber(b.Kind):
		return textType
	case a.Kind == change.Bool && b.Kind == change.Int:
		return b
	case a.Kind == change.Int && b.Kind == change.Bool:
		return a
	}
	scale := max(a.Scale, b.Scale)
	precision := max(wholeDigits(a), wholeDigits(b)) + scale
	return StoredType(change.Type{Kind: change.Decimal, Precision: precision, Scale: scale})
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
