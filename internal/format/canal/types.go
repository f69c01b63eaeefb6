package canal

import (
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// columnType is a column's entries in mysqlType and sqlType.
type columnType struct {
	name string
	code int
}

// The codes of java.sql.Types.
const (
	sqlBit       = -7
	sqlTinyInt   = -6
	sqlBigInt    = -5
	sqlChar      = 1
	sqlDecimal   = 3
	sqlInteger   = 4
	sqlSmallInt  = 5
	sqlReal      = 7
	sqlDouble    = 8
	sqlVarChar   = 12
	sqlBoolean   = 16
	sqlDate      = 91
	sqlTime      = 92
	sqlTimestamp = 93
	sqlBlob      = 2004
	sqlClob      = 2005
)

// typeOf goes by MySQL's own declaration if it is known, and else takes the nearest type that MySQL has.
func typeOf(c change.Column, system string) columnType {
	t := nearestType(c)
	if c.Native == "" || !kafkaconnect.IsMySQL(system) {
		return t
	}
	t.name = c.Native
	switch word, _, _ := strings.Cut(c.Native, "("); {
	case isBit(c):
		t.code = sqlBit
	case word == "char":
		t.code = sqlChar
	case strings.HasSuffix(word, "text") && c.Type.Kind == change.Text:
		t.code = sqlClob
	}
	return t
}

var plainTypes = map[change.Kind]columnType{
	change.Bool:     {"boolean", sqlBoolean},
	change.Float32:  {"float", sqlReal},
	change.Float64:  {"double", sqlDouble},
	change.Decimal:  {"decimal", sqlDecimal},
	change.Text:     {"text", sqlVarChar},
	change.Binary:   {"blob", sqlBlob},
	change.JSON:     {"json", sqlVarChar},
	change.Array:    {"json", sqlVarChar},
	change.Date:     {"date", sqlDate},
	change.Time:     {"time", sqlTime},
	change.DateTime: {"datetime", sqlTimestamp},
	change.Instant:  {"timestamp", sqlTimestamp},
}

func nearestType(c change.Column) columnType {
	t, plain := c.Type, plainTypes[c.Type.Kind]
	switch {
	case t.Form == change.Year:
		return columnType{"year", sqlVarChar}
	case t.Form == change.Set, t.Form == change.Untyped:
		return plainTypes[change.Text]
	case t.Form == change.Bits && t.Kind == change.Uint:
		return columnType{fmt.Sprintf("bit(%d)", t.Precision), sqlBit}
	case t.Kind == change.Int, t.Kind == change.Uint:
		return integerType(t)
	case t.Kind == change.Decimal && t.Precision > 0:
		plain.name = fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case t.Kind == change.Text && c.Length > 0:
		plain.name = fmt.Sprintf("varchar(%d)", c.Length)
	case t.Scale > 0 && (plain.code == sqlTime || plain.code == sqlTimestamp):
		plain.name = fmt.Sprintf("%s(%d)", plain.name, t.Scale)
	}
	return plain
}

var integerTypes = []struct {
	bits int
	name string
	// unsigned is the code of the next wider type, which holds every value.
	signed, unsigned int
}{
	{8, "tinyint", sqlTinyInt, sqlSmallInt},
	{16, "smallint", sqlSmallInt, sqlInteger},
	{24, "mediumint", sqlInteger, sqlInteger},
	{32, "int", sqlInteger, sqlBigInt},
	{64, "bigint", sqlBigInt, sqlDecimal},
}

func integerType(t change.Type) columnType {
	chosen := integerTypes[len(integerTypes)-1]
	for _, candidate := range integerTypes {
		if t.Precision > 0 && t.Precision <= candidate.bits {
			chosen = candidate
			break
		}
	}
	if t.Kind == change.Uint {
		return columnType{chosen.name + " unsigned", chosen.unsigned}
	}
	return columnType{chosen.name, chosen.signed}
}
