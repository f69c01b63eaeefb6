package row

import (
	"regexp"
	"slices"
	"strconv"
)

// KeepsValuesOf reports whether the values that were written under an older definition of the column
// are still the ones that would be written.
func (c Column) KeepsValuesOf(old Column) bool {
	name := parameters.ReplaceAllString(c.Type, "")
	if name != parameters.ReplaceAllString(old.Type, "") {
		return false
	}
	switch name {
	case "CHAR", "NCHAR":
		return c.Native == old.Native // the server pads to the length
	case "NUMBER", "FLOAT":
		return c.keepsNumbersOf(old)
	case "INTERVAL YEAR TO MONTH", "INTERVAL DAY TO SECOND":
		return slices.EqualFunc(c.typeParameters(), old.typeParameters(), func(is, was int) bool { return is >= was })
	}
	// A timestamp is written with the digits that its type has in its name.
	return c.Type == old.Type && c.Length >= old.Length
}

func (c Column) keepsNumbersOf(old Column) bool {
	if old.mayBeFlag() {
		return c.mayBeFlag() // true would become 1
	}
	isAsWide := c.Precision == 0 || old.Precision != 0 && c.Precision >= old.Precision
	if old.Scale == nil {
		return isAsWide && c.Scale == nil
	}
	// A number is written with its column's scale. With none, a whole number has no point either.
	return isAsWide && c.scale() == old.scale()
}

var wholeNumber = regexp.MustCompile(`\d+`)

func (c Column) typeParameters() (all []int) {
	for _, text := range wholeNumber.FindAllString(c.Type, -1) {
		n, _ := strconv.Atoi(text) // it has one digit
		all = append(all, n)
	}
	return all
}
