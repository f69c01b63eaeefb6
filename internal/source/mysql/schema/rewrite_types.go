package schema

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// keepsValues reports whether the new type holds every value of the old one, and records spell it the same.
func (t Transition) keepsValues(before, after declaration) bool {
	keepsSign := before.Unsigned || !after.Unsigned
	switch {
	case before.Type.IsInteger() && after.Type.IsInteger():
		return (keepsSign || t.wasStrict()) && valueBits(after.Column) >= valueBits(before.Column)
	case before.isString() && after.isString():
		return t.keepsStrings(before, after)
	case before.Type != after.Type:
		return false
	case before.Scale != after.Scale:
		return t.IgnoresSpelling && keepsSign && t.onlyGainsZeros(before, after)
	}
	switch before.Type {
	case Decimal:
		return keepsSign && after.Length >= before.Length
	case Float, Double:
		return keepsSign && keepsDigits(before, after)
	case Bit:
		return after.Length == before.Length || after.Length > before.Length && before.Length > 1 // BIT(1) is a boolean
	case Enum, Set:
		return t.keepsCharacters(before.Charset, after.Charset)
	case Geometry:
		return before.native == after.native || after.native == "geometry" && !before.Point
	case Vector:
		return before.native == after.native
	default:
		return true
	}
}

// onlyGainsZeros is for one type with another scale.
func (t Transition) onlyGainsZeros(before, after declaration) bool {
	switch {
	case after.Scale < before.Scale, after.Expression != "":
		return false
	case after.Type == Time:
		return false // some destinations hold it as text
	case after.Type == Decimal:
		return after.Length-after.Scale >= before.Length-before.Scale
	}
	// The server converts each value. That takes a TIMESTAMP through the session's zone, in which an hour may repeat.
	return after.Type != Timestamp && t.wasStrict()
}

var integerBits = map[Type]int{TinyInt: 8, SmallInt: 16, MediumInt: 24, Int: 32, BigInt: 64}

// valueBits leaves the sign out.
func valueBits(c *Column) int {
	if c.Unsigned {
		return integerBits[c.Type]
	}
	return integerBits[c.Type] - 1
}

// keepsDigits is for FLOAT and DOUBLE, which round to the digits that they are declared with, if any.
func keepsDigits(before, after declaration) bool {
	oldSize, newSize := before.size(), after.size()
	if newSize == nil {
		return true
	}
	return len(oldSize) == 2 && len(newSize) == 2 && newSize[0] >= oldSize[0] && newSize[1] == oldSize[1]
}

var typeSize = regexp.MustCompile(`^\w+\(([\d,]+)\)`)

// size returns the numbers after the name of the type.
func (d declaration) size() (numbers []int64) {
	match := typeSize.FindStringSubmatch(d.native)
	if match == nil {
		return nil
	}
	for digits := range strings.SplitSeq(match[1], ",") {
		number, _ := strconv.ParseInt(digits, 10, 64) // the pattern has let only digits through
		numbers = append(numbers, number)
	}
	return numbers
}

func (d declaration) isString() bool { return d.Type == Char || d.Type == Varchar || d.Type == Text }

// capacity is in bytes for Text and otherwise in characters. It is negative if it is unknown.
func (d declaration) capacity() int64 {
	if d.Type == Char {
		return int64(d.Length)
	}
	if size := d.size(); d.Type == Varchar && size != nil {
		return size[0]
	}
	for _, size := range textSizes {
		if d.native == size.prefix+"text" || d.native == size.prefix+"blob" {
			return size.mostBytes
		}
	}
	return -1
}

func (t Transition) keepsStrings(before, after declaration) bool {
	// Early states have no native types, so only a column that no clause has touched is known to be the same.
	isKnown := before.native != "" || before.Column == after.Column
	isSame := isKnown && before.native == after.native && before.Charset == after.Charset
	switch {
	case before.HoldsJSON != after.HoldsJSON, !t.keepsCharacters(before.Charset, after.Charset):
		return false
	case isSame:
		return true
	case after.Type == Char && (before.Type != Char || after.Charset == Binary):
		// CHAR loses trailing spaces, and BINARY gains zeros.
		return before.Type == Char && before.Length == after.Length
	case before.Type == Char && after.Type != Char && t.Edits.Pads:
		return false
	}
	needed := before.capacity()
	keepsBytes := before.Charset == after.Charset || isUTF8(before.Charset) && isUTF8(after.Charset)
	switch {
	case after.capacity() == textSizes[len(textSizes)-1].mostBytes:
		return true // no server takes a value that comes near it
	case needed < 0:
		return false
	case after.Type != Text, before.Type == Text && keepsBytes:
	case keepsBytes:
		needed *= longestCharacter(before.Charset)
	default:
		needed *= longestCharacter(after.Charset)
	}
	return after.capacity() >= needed
}

// keepsCharacters reports whether a conversion between character sets is lossless.
func (t Transition) keepsCharacters(from, to string) bool {
	holdsAll := slices.Contains([]string{"utf8mb4", "utf16", "utf16le", "utf32"}, to)
	switch from {
	case to:
		return true
	case Binary:
		return false
	case "ascii", "latin1", "utf8mb3":
		return holdsAll || to == "utf8mb3"
	case "utf8mb4", "utf16", "utf16le":
		return holdsAll
	}
	// The others have codes that stand for no character. Only a strict session refuses to convert those.
	return holdsAll && t.wasStrict()
}

// wasStrict reports whether one logged statement made the change, and would have failed on a value that does not fit.
func (t Transition) wasStrict() bool {
	e := t.Edits
	return e.Retypes == 1 && !e.Lenient && !e.SkipsRows && !t.After.NoSnapshots
}

// keepsLabels allows for new labels at the end.
func (t Transition) keepsLabels(before, after []string) bool {
	after = after[:min(len(before), len(after))]
	if t.Unlogged {
		return slices.EqualFunc(before, after, mayBeSameText)
	}
	return slices.Equal(before, after)
}

var flagName = regexp.MustCompile(`(?is)^(is_.*|has_.*|enabled|active|deleted|valid)$`)

// mayBeFlag reports whether the rule for flags, which goes by names and comments, may take a TINYINT for a boolean.
func (t Transition) mayBeFlag(c *Column) bool {
	return !slices.Contains(t.Before.KeyColumns(), c) && (c.Comment != "" || flagName.MatchString(c.Name))
}
