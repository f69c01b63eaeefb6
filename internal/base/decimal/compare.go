package decimal

import "cmp"

// Compare orders two decimals by their values, and returns -1, 0 or 1. Each is written as an optional minus,
// digits, and an optional point with more digits. Scales may differ, and -0 equals 0. It allocates nothing.
func Compare[T string | []byte](a, b T) int {
	aSign, aWhole, aFraction := significant(a)
	bSign, bWhole, bFraction := significant(b)
	switch {
	case aSign != bSign:
		return cmp.Compare(aSign, bSign)
	case len(aWhole) != len(bWhole):
		return aSign * cmp.Compare(len(aWhole), len(bWhole))
	}
	if order := compareDigits(aWhole, bWhole); order != 0 {
		return aSign * order
	}
	return aSign * compareDigits(aFraction, bFraction)
}

// significant returns a decimal's sign, and its two parts without the zeros that add nothing to its value.
func significant[T string | []byte](text T) (sign int, whole, fraction T) {
	sign = 1
	if len(text) > 0 && text[0] == '-' {
		sign = -1
		text = text[1:]
	}
	for len(text) > 0 && text[0] == '0' {
		text = text[1:]
	}
	point := 0
	for point < len(text) && text[point] != '.' {
		point++
	}
	whole = text[:point]
	fraction = text[min(point+1, len(text)):]
	for len(fraction) > 0 && fraction[len(fraction)-1] == '0' {
		fraction = fraction[:len(fraction)-1]
	}
	if len(whole) == 0 && len(fraction) == 0 {
		sign = 0
	}
	return sign, whole, fraction
}

// compareDigits orders from left to right, as a dictionary does.
func compareDigits[T string | []byte](a, b T) int {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}
