package mysql

import (
	"math"
	"slices"
	"strconv"
)

func (d *dialect) Union(have, want string) string {
	if have == want {
		return have
	}
	a, b := parseType(have), parseType(want)
	var union sqlType
	switch {
	case d.holds(a, b):
		union = a
	case d.holds(b, a):
		union = b
	default:
		union = widen(a, b)
	}
	if union.class == textClass && (needsExactText(a) || needsExactText(b)) {
		if union.charset != "" {
			union = widen(union, union)
		}
		union.collation = d.exactCollation
	}
	return union.String()
}

func (*dialect) IsText(typeName string) bool { return parseType(typeName).class == textClass }

// needsExactText holds for a key's text, and for labels and base64, which may differ only in letter case.
func needsExactText(t sqlType) bool {
	return t.collation != "" || t.class == enumClass || t.class == setClass || t.class == binaryClass
}

// holds reports whether one type has every value of another, and Alter converts them exactly.
func (d *dialect) holds(outer, inner sqlType) bool {
	switch outer.class {
	case integerClass, decimalClass:
		return holdsNumbers(outer, inner)
	case floatClass:
		return holdsInFloat(outer, inner)
	case textClass:
		return d.holdsAsText(outer, inner)
	}
	if outer.class != inner.class {
		return false
	}
	switch outer.class {
	case bitClass:
		return outer.size >= inner.size
	case dateClass, timeClass:
		return (outer.name == inner.name || outer.name == "datetime") && outer.scale >= inner.scale
	case binaryClass:
		return outer.name != "binary" && storedBytes(outer) >= storedBytes(inner)
	case enumClass:
		return len(missingLabels(outer, inner)) == 0
	case setClass:
		// The order of the labels is that of a value's items.
		shared := slices.DeleteFunc(slices.Clone(outer.labels), func(label string) bool {
			return !slices.Contains(inner.labels, label)
		})
		return slices.Equal(shared, inner.labels)
	case geometryClass:
		return outer.name == "geometry"
	case vectorClass:
		return !d.mariaDB && outer.size >= inner.size
	}
	return false
}

// rangeOf returns the bounds of a type of whole numbers.
func rangeOf(t sqlType) (lowest int64, highest uint64) {
	const lastYear = 2155
	switch {
	case t.class == yearClass:
		return 0, lastYear
	case t.class == bitClass:
		return 0, math.MaxUint64 >> (64 - min(t.size, 64))
	case t.unsigned:
		return 0, math.MaxUint64 >> (64 - integerBits[t.name])
	}
	return math.MinInt64 >> (64 - integerBits[t.name]), math.MaxInt64 >> (64 - integerBits[t.name])
}

// isWhole leaves out BIT(64), which ALTER takes to have a sign.
func isWhole(t sqlType) bool {
	return t.class == integerClass || t.class == yearClass || t.class == bitClass && t.size < 64
}

func isExactNumber(t sqlType) bool { return isWhole(t) || t.class == decimalClass }

func isSigned(t sqlType) bool { return !t.unsigned && t.class != bitClass && t.class != yearClass }

// digitsOf counts the digits before and after the point.
func digitsOf(t sqlType) (whole, fraction int) {
	if t.class == decimalClass {
		return t.size - t.scale, t.scale
	}
	_, highest := rangeOf(t)
	return len(strconv.FormatUint(highest, 10)), 0
}

func holdsNumbers(outer, inner sqlType) bool {
	if !isExactNumber(inner) || isSigned(inner) && !isSigned(outer) {
		return false
	}
	if outer.class == integerClass && isWhole(inner) {
		_, outerHighest := rangeOf(outer)
		_, innerHighest := rangeOf(inner)
		return outerHighest >= innerHighest
	}
	outerWhole, outerFraction := digitsOf(outer)
	innerWhole, innerFraction := digitsOf(inner)
	if outer.class == integerClass {
		outerWhole-- // not every number with that many digits fits
	}
	return outerWhole >= innerWhole && outerFraction >= innerFraction
}

func holdsInFloat(outer, inner sqlType) bool {
	if outer.size > 0 || outer.unsigned && !inner.unsigned {
		return false
	}
	if inner.class == integerClass {
		return outer.name == "double" && inner.name != "bigint"
	}
	return inner.class == floatClass && (outer.name == "double" || inner.name == "float")
}

func (d *dialect) holdsAsText(outer, inner sqlType) bool {
	hasAnyCharacters := inner.hasCharset() && inner.charset != outer.charset || textWidth(inner) == anyWidth
	switch {
	case outer.charset != "" && hasAnyCharacters:
		return false
	case outer.name == "char" && inner.name != "char":
		return false // it would cut trailing spaces
	case outer.name == "longtext":
		return true
	case !outer.isLarge():
		return outer.size >= textWidth(inner)
	case inner.class == textClass && inner.isLarge() && inner.charset == outer.charset:
		return largeBytes[outer.name] >= largeBytes[inner.name]
	}
	return largeBytes[outer.name] >= int64(textWidth(inner))*int64(d.charset(outer.charset).longest)
}

func missingLabels(outer, inner sqlType) []string {
	known := map[string]bool{}
	for _, label := range outer.labels {
		known[label] = true
	}
	return slices.DeleteFunc(slices.Clone(inner.labels), func(label string) bool { return known[label] })
}

// widen returns a type for two of which neither holds the other.
func widen(a, b sqlType) sqlType {
	switch {
	case isExactNumber(a) && isExactNumber(b):
		if t, ok := widenNumbers(a, b); ok {
			return t
		}
	case holdsInFloat(named("double"), a) && holdsInFloat(named("double"), b):
		return named("double")
	case a.class != b.class:
	case a.class == dateClass:
		return scaled("datetime", max(a.scale, b.scale))
	case a.class == binaryClass:
		return sized("varbinary", max(a.size, b.size, int(min(storedBytes(a), storedBytes(b)))))
	case a.class == geometryClass:
		return named("geometry")
	case a.class == enumClass:
		t := named("enum")
		t.labels = slices.Concat(a.labels, missingLabels(a, b))
		if t.holdsLabels() {
			return t
		}
	case a.class == setClass:
		if t, ok := widenSets(a, b); ok {
			return t
		}
	}
	if a.isLarge() || b.isLarge() {
		return named("longtext")
	}
	return textType(max(textWidth(a), textWidth(b), 1))
}

func widenNumbers(a, b sqlType) (sqlType, bool) {
	if isWhole(a) && isWhole(b) {
		for _, name := range integerNames {
			t := named(name)
			t.unsigned = !isSigned(a) && !isSigned(b)
			if holdsNumbers(t, a) && holdsNumbers(t, b) {
				return t, true
			}
		}
	}
	aWhole, aFraction := digitsOf(a)
	bWhole, bFraction := digitsOf(b)
	scale := max(aFraction, bFraction)
	t := decimalType(max(aWhole, bWhole)+scale, scale)
	return t, t.size <= mostDigits
}

// widenSets merges two lists of labels so that each keeps its order, if they agree on it.
func widenSets(a, b sqlType) (sqlType, bool) {
	t := named("set")
	left, right := a.labels, b.labels
	for len(left) > 0 && len(right) > 0 {
		switch {
		case left[0] == right[0]:
			t.labels = append(t.labels, left[0])
			left, right = left[1:], right[1:]
		case !slices.Contains(right, left[0]):
			t.labels = append(t.labels, left[0])
			left = left[1:]
		default:
			t.labels = append(t.labels, right[0])
			right = right[1:]
		}
	}
	t.labels = slices.Concat(t.labels, left, right)
	return t, t.holdsLabels() // where they disagree, a label repeats
}
