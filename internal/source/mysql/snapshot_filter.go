package mysql

import (
	"encoding/hex"
	"fmt"

	"github.com/plainrow/plainrow/internal/base/predicate"
	"github.com/plainrow/plainrow/internal/external/mysql/wire"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

func newFilter(options *source.Options, layout *row.Layout) snapshot.Filter {
	return snapshot.NewFilter(options, layout.Table, func(column int, test *predicate.Predicate) string {
		return spellTest(layout.Definition.Columns[column], test)
	})
}

// spellTest never compares a bare column, since the server would first fit the constant to the column's type.
func spellTest(c *schema.Column, test *predicate.Predicate) string {
	name := wire.Identifier(c.Name)
	if test.Op == predicate.IsNull || test.Op == predicate.IsNotNull {
		return name + " " + string(test.Op)
	}
	var value, constant string
	isRaw := predicate.False
	switch c.Type {
	case schema.TinyInt, schema.SmallInt, schema.MediumInt, schema.Int, schema.BigInt, schema.Year, schema.Decimal:
		value, constant = name+" + 0", test.Value
	case schema.Bit:
		value, constant = "CAST("+name+" AS UNSIGNED)", test.Value
	case schema.Date, schema.DateTime, schema.Timestamp:
		value, constant = "CAST("+name+" AS DATETIME(6))", "CAST("+wire.Text(test.Value)+" AS DATETIME(6))"
		isRaw = fmt.Sprintf(isNoDay, name)
	case schema.Char, schema.Varchar, schema.Enum:
		// As bytes, text has neither a collation nor padding.
		value, constant = "CAST("+name+" AS BINARY)", "x'"+hex.EncodeToString([]byte(test.Value))+"'"
		switch c.Charset {
		case "utf8mb3", "utf8mb4":
			isRaw = "LOCATE(x'ed', " + value + ") > 0" // a surrogate begins so, and servers store those
		case "latin1":
			value = "CAST(CONVERT(" + name + " USING utf8mb4) AS BINARY)"
		default:
			return predicate.True
		}
	default:
		return predicate.True
	}
	if test.Op == predicate.IsRaw {
		return isRaw
	}
	return value + " " + string(test.Op) + " " + constant
}

// isNoDay finds zero dates, and such as 2020-00-15 and 2020-02-30.
const isNoDay = "%[1]s IS NOT NULL AND " +
	"(YEAR(%[1]s) > 0 AND MONTH(%[1]s) > 0 AND DAYOFMONTH(%[1]s) BETWEEN 1 AND DAYOFMONTH(LAST_DAY(%[1]s))) IS NOT TRUE"
