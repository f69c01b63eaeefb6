package clickhouse

// Union goes no further than the server's CAST is exact, also for the values of removed rows.
func (dialect) Union(have, want string) string {
	if have == want {
		return have
	}
	return union(parseType(have), parseType(want)).String()
}

func (dialect) IsText(typeName string) bool { return parseType(typeName).family == text }

func union(a, b sqlType) sqlType {
	switch {
	case a.holds(b):
		return a
	case b.holds(a):
		return b
	case !a.isExactNumber() || !b.isExactNumber():
		return textType
	}
	for _, bits := range []int{16, 32, 64} {
		if wider := (sqlType{family: signed, bits: bits}); wider.holds(a) && wider.holds(b) {
			return wider
		}
	}
	return decimalOf(max(a.wholeDigits(), b.wholeDigits()), max(a.scale, b.scale))
}

// holds reports whether a type has every value of another.
func (t sqlType) holds(other sqlType) bool {
	switch t.family {
	case text:
		return true
	case signed:
		return other.family == boolean || other.family == signed && other.bits <= t.bits ||
			other.family == unsigned && other.bits < t.bits
	case unsigned:
		return other.family == boolean || other.family == unsigned && other.bits <= t.bits
	case float:
		return other.family == float && other.bits <= t.bits
	case fixedPoint:
		return other.isExactNumber() && other.wholeDigits() <= t.wholeDigits() && other.scale <= t.scale
	case dateTime:
		// With more digits, 64 bits no longer reach the year 9999.
		const mostForAllYears = 7
		isTime := other.family == date || other.family == dateTime && other.scale <= t.scale
		return t == other || isTime && t.scale <= mostForAllYears
	}
	return t == other && t.family != unknown
}

func (t sqlType) isExactNumber() bool {
	return t.family == boolean || t.family == signed || t.family == unsigned || t.family == fixedPoint
}

// wholeDigits counts those before the point, in an exact number.
func (t sqlType) wholeDigits() int {
	switch {
	case t.family == fixedPoint:
		return t.precision - t.scale
	case t.family == unsigned && t.bits == 64:
		return 20
	}
	return map[int]int{0: 1, 8: 3, 16: 5, 32: 10, 64: 19}[t.bits]
}
