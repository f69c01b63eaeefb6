package postgres

func (d *dialect) Union(have, want string) string {
	a, b := parseType(have), parseType(want)
	wide := d.union(a, b)
	if !wide.isText() {
		return wide.String()
	}
	// Only a collation that takes different texts to be equal is spelled, beside "C".
	isInexact := a.collation != "" && a.collation != bytewise
	wide.collation = a.collation
	if b.collation == bytewise && (isInexact || wide.cast() != a.cast()) {
		wide.collation = bytewise
	}
	return wide.String()
}

func (*dialect) IsText(typeName string) bool { return parseType(typeName).isText() }

// union leaves the collation open.
func (d *dialect) union(a, b sqlType) sqlType {
	switch {
	case a.cast() == b.cast():
		return a
	case a.isArray && b.isArray:
		return d.arrayUnion(a, b)
	case a.isArray || b.isArray:
		return textType
	case a.isNumber() && b.isNumber():
		return d.numberUnion(a, b)
	case a.isText() && b.isText():
		return textUnion(a, b)
	case a.family == jsonFamily && b.family == jsonFamily:
		return typeOf("json")
	case a.family == bitFamily && b.family == bitFamily:
		return longer(varbitType, a, b)
	case a.base == varcharType && a.length() == 0:
		return a
	}
	return timeUnion(a, b)
}

func (d *dialect) arrayUnion(a, b sqlType) sqlType {
	item := d.union(a.item(), b.item())
	if item.isText() && (!castsToText(a) || !castsToText(b)) {
		return textType
	}
	item.isArray = true
	return item
}

// castsToText reports whether the server spells the items of an array as a codec does.
func castsToText(t sqlType) bool {
	return t.isText() || t.family == integerFamily || t.family == numericFamily || t.family == uuidFamily
}

func textUnion(a, b sqlType) sqlType {
	switch {
	case a.isPadded() && b.isPadded():
		return typeOf("bpchar") // a longer character(n) would pad the values further
	case a.base == varcharType && a.length() == 0:
		return a
	case a.base == varcharType && b.base == varcharType:
		return longer(varcharType, a, b)
	}
	return textType
}

func longer(base string, a, b sqlType) sqlType {
	if a.length() == 0 || b.length() == 0 {
		return typeOf(base)
	}
	return typeOf(base, max(a.length(), b.length()))
}

// integerBits has the bits, with the sign, of the types that hold only integers.
var integerBits = map[string]int{"boolean": 2, "smallint": 16, "integer": 32, "oid": 33, "bigint": 64}

func (d *dialect) numberUnion(a, b sqlType) sqlType {
	switch {
	case a.family == floatFamily:
		return floatUnion(a, b)
	case b.family == floatFamily:
		return floatUnion(b, a)
	case integerBits[a.base] > 0 && integerBits[b.base] > 0:
		return integerFor(max(integerBits[a.base], integerBits[b.base]))
	}
	aWhole, aScale, aIsLimited := d.digitsOf(a)
	bWhole, bScale, bIsLimited := d.digitsOf(b)
	switch {
	case !aIsLimited || !bIsLimited:
		return typeOf("numeric")
	case a.family == numericFamily && aWhole >= bWhole && aScale >= bScale:
		return a
	case b.family == numericFamily && bWhole >= aWhole && bScale >= aScale:
		return b
	}
	// An integer would not do even for a numeric of few digits, which may be NaN.
	return numericFor(max(aWhole, bWhole, 0), max(aScale, bScale, 0))
}

var integerDigits = map[string]int{"boolean": 1, "smallint": 5, "integer": 10, "oid": 10, "bigint": 19}

// digitsOf returns the most digits before and after the point. Either may be negative.
func (d *dialect) digitsOf(t sqlType) (whole, scale int, isLimited bool) {
	switch {
	case t.family == moneyFamily:
		return integerDigits["bigint"] - d.moneyScale, d.moneyScale, true
	case t.family != numericFamily:
		return integerDigits[t.base], 0, true
	case t.modifiers == nil:
		return 0, 0, false
	}
	return t.modifiers[0] - t.modifiers[1], t.modifiers[1], true
}

func floatUnion(float, other sqlType) sqlType {
	bits := integerBits[other.base]
	switch {
	case bits > 0 && bits <= 16:
		return float
	case other.family == floatFamily, bits > 0 && bits < 64:
		return typeOf(doubleType)
	}
	return textType
}

// timeUnion gives text for any two types that are not times of one sort.
func timeUnion(a, b sqlType) sqlType {
	isDuration := func(t sqlType) bool { return t.base == timeType || t.base == durationType }
	isInterval := func(t sqlType) bool { return t.base == timeType || t.family == intervalFamily }
	switch {
	case a.base == timestampType && b.family == dateFamily:
		return a
	case b.base == timestampType && a.family == dateFamily:
		return b
	case a.base == b.base && a.hasSeconds():
		return finer(a.base, a, b)
	case isDuration(a) && isDuration(b):
		return finer(durationType, a, b)
	case isInterval(a) && isInterval(b):
		return finer("interval", a, b)
	}
	return textType
}

func finer(base string, a, b sqlType) sqlType {
	scale := max(a.secondsScale(), b.secondsScale())
	for _, t := range []sqlType{a, b} {
		if t.base == base && t.secondsScale() == scale {
			return t
		}
	}
	return typeOf(base, scale)
}
