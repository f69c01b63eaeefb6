package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Native returns a column's type as information_schema.columns.column_type spells it, or nothing if that is unknown.
func (t *Table) Native(c *Column) string {
	if c.Type != Enum && c.Type != Set {
		return t.Details[c.Name].Native
	}
	// These are not stored, since the labels may be long, and may be corrected later.
	quoted := make([]string, len(c.Labels))
	for i, label := range c.Labels {
		quoted[i] = "'" + labelEscapes.Replace(label) + "'"
	}
	return string(c.Type) + "(" + strings.Join(quoted, ",") + ")"
}

var labelEscapes = strings.NewReplacer("'", "''", `\`, `\\`, "\x00", `\0`, "\n", `\n`, "\r", `\r`)

// DeclaredLength returns the n of CHAR(n), VARCHAR(n), BINARY(n) and VARBINARY(n), and otherwise 0.
func (t *Table) DeclaredLength(c *Column) int {
	switch c.Type {
	case Char:
		return c.Length
	case Varchar:
		_, digits, _ := strings.Cut(t.Native(c), "(")
		length, _ := strconv.Atoi(strings.TrimSuffix(digits, ")")) // an unknown type has none
		return length
	default:
		return 0
	}
}

// declaredType is what a column's definition says of its type, beyond what Column keeps.
type declaredType struct {
	// spelling is the type's first word, in lower case.
	spelling string
	numbers  []int
	zerofill bool
}

// nativeType needs a column whose character set is settled.
func nativeType(p *parser, c *Column, d declaredType) string {
	switch c.Type {
	case TinyInt, SmallInt, MediumInt, Int, BigInt:
		return sized(string(c.Type), displayWidth(p, c, d)...) + signOf(c, d)
	case Decimal:
		return sized("decimal", c.Length, c.Scale) + signOf(c, d)
	case Float, Double:
		if len(d.numbers) < 2 {
			d.numbers = nil // a lone number only chooses between the two types
		}
		return sized(string(c.Type), d.numbers...) + signOf(c, d)
	case Bit:
		return sized("bit", c.Length)
	case Year:
		if showsWidth(p, d) {
			return "year(4)"
		}
	case DateTime, Timestamp, Time:
		if c.Scale > 0 {
			return sized(string(c.Type), c.Scale)
		}
	case Char, Varchar, Text:
		return nativeString(p, c, d)
	case Vector:
		const defaultDimensions = 2048
		return sized("vector", d.number(defaultDimensions))
	case Geometry:
		return nativeGeometry(p, d)
	case Enum, Set:
		return ""
	default:
	}
	return string(c.Type)
}

// number returns the first number in parentheses.
func (d declaredType) number(otherwise int) int {
	if len(d.numbers) == 0 {
		return otherwise
	}
	return d.numbers[0]
}

func sized(name string, numbers ...int) string {
	switch len(numbers) {
	case 0:
		return name
	case 1:
		return fmt.Sprintf("%s(%d)", name, numbers[0])
	}
	return fmt.Sprintf("%s(%d,%d)", name, numbers[0], numbers[1])
}

func signOf(c *Column, d declaredType) string {
	switch {
	case d.zerofill:
		return " unsigned zerofill"
	case c.Unsigned:
		return " unsigned"
	}
	return ""
}

// showsWidth reports whether the server prints display widths, which MySQL has mostly given up.
func showsWidth(p *parser, d declaredType) bool {
	if p.described {
		return len(d.numbers) > 0
	}
	return p.MariaDB || p.Version < 80019
}

// defaultWidths are those of the signed and the unsigned type.
var defaultWidths = map[Type][2]int{
	TinyInt: {4, 3}, SmallInt: {6, 5}, MediumInt: {9, 8}, Int: {11, 10}, BigInt: {20, 20},
}

// displayWidth returns one number or none.
func displayWidth(p *parser, c *Column, d declaredType) []int {
	width := d.number(0)
	switch {
	case d.spelling == "bool", d.spelling == "boolean":
		width = 1
	case width == 0 && c.Unsigned:
		width = defaultWidths[c.Type][1]
	case width == 0:
		width = defaultWidths[c.Type][0]
	}
	marksFlag := c.Type == TinyInt && width == 1 && !c.Unsigned
	if showsWidth(p, d) || d.zerofill || marksFlag {
		return []int{width}
	}
	return nil
}

// isMySQL8 holds for later versions too.
func (d Dialect) isMySQL8() bool { return !d.MariaDB && d.Version >= 80000 }

func nativeGeometry(p *parser, d declaredType) string {
	isCollection := d.spelling == "geometrycollection" || d.spelling == "geomcollection"
	if isCollection && !p.described && p.isMySQL8() {
		return "geomcollection"
	}
	return d.spelling
}

// textSize is one of the four sizes of TEXT and BLOB.
type textSize struct {
	prefix    string
	mostBytes int64
}

var textSizes = []textSize{{"tiny", 1<<8 - 1}, {"", 1<<16 - 1}, {"medium", 1<<24 - 1}, {"long", 1<<32 - 1}}

func textSizeFor(bytes int64) textSize {
	i := slices.IndexFunc(textSizes, func(size textSize) bool { return bytes <= size.mostBytes })
	if i < 0 {
		i = len(textSizes) - 1
	}
	return textSizes[i]
}

func nativeString(p *parser, c *Column, d declaredType) string {
	fixed, varying, large := "char", "varchar", "text"
	if c.Charset == Binary {
		fixed, varying, large = "binary", "varbinary", "blob"
	}
	switch {
	case c.Type == Char:
		return sized(fixed, c.Length)
	case c.Type == Varchar:
		return sized(varying, d.number(0))
	case d.spelling == "long":
		return "medium" + large
	case d.spelling == "json":
		return "long" + large
	case d.number(0) > 0, d.numbers != nil && p.isMySQL8():
		return textSizeFor(int64(d.number(0))*longestCharacter(c.Charset)).prefix + large
	}
	return strings.TrimSuffix(strings.TrimSuffix(d.spelling, "text"), "blob") + large
}

// convertedNative follows CONVERT TO, after which a TEXT holds as many characters as before.
func convertedNative(native, from, to string) string {
	i := slices.IndexFunc(textSizes, func(size textSize) bool { return native == size.prefix+"text" })
	if i < 0 || from == to {
		return native
	}
	characters := textSizes[i].mostBytes / longestCharacter(from)
	return textSizeFor(characters*longestCharacter(to)).prefix + "text"
}

// longestCharacter is in bytes.
func longestCharacter(charset string) int64 {
	switch charset {
	case "utf8mb4", "utf16", "utf16le", "utf32", "gb18030":
		return 4
	case "utf8mb3", "ujis", "eucjpms":
		return 3
	case "ucs2", "big5", "gbk", "gb2312", "sjis", "cp932", "euckr":
		return 2
	}
	return 1
}
