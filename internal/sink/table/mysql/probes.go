package mysql

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/mysql/wire"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// hasRow reports whether any row meets the conditions, which may end in a GROUP BY.
func (c *conn) hasRow(ctx context.Context, table *database.Table, conditions string) (bool, error) {
	found, err := c.exists(ctx, "SELECT 1 FROM "+tableName(table.Name)+" WHERE "+conditions)
	return found, alterError("read", table, err)
}

func (c *conn) HasValues(ctx context.Context, table *database.Table, column, shard string) (bool, error) {
	condition := shardCondition(shard)
	if column != "" {
		condition += " AND " + isSet(column)
	}
	return c.hasRow(ctx, table, condition)
}

// isSet does not use IS NOT NULL, by which MySQL may take a zero date for NULL.
func isSet(column string) string { return "NOT (" + wire.Identifier(column) + " <=> NULL)" }

func (c *conn) IsUnique(ctx context.Context, table *database.Table, columns []string) (bool, error) {
	var set, groups []string
	for _, name := range columns {
		column := table.Column(name)
		if column == nil {
			return false, nil
		}
		set = append(set, isSet(name))
		group := wire.Identifier(name)
		// Grouping goes by the collation, and by the first bytes of a long value.
		if t := parseType(column.Type); t.hasCharset() || t.class == binaryClass || isOffRow(t) {
			group = "UNHEX(SHA2(" + contentOf(group, t) + ", 256))"
		}
		groups = append(groups, group)
	}
	hasNull, err := c.hasRow(ctx, table, "NOT ("+strings.Join(set, " AND ")+")")
	if err != nil || hasNull {
		return false, err
	}
	repeats, err := c.hasRow(ctx, table, "TRUE GROUP BY "+strings.Join(groups, ", ")+" HAVING COUNT(*) > 1")
	return !repeats && err == nil, err
}

func (c *conn) Converts(ctx context.Context, table *database.Table, column, toType string) (bool, error) {
	stored := table.Column(column)
	if stored == nil {
		return false, nil
	}
	from, to := parseType(stored.Type), parseType(toType)
	if from.class == textClass && to.class == floatClass {
		areFloats, err := c.areFloats(ctx, table, column, to)
		return areFloats, alterError("read", table, err)
	}
	if from.class == floatClass && to.class == floatClass {
		fit, err := c.floatsFit(ctx, table, column, to)
		return fit, alterError("read", table, err)
	}
	condition := isSet(column)
	if fits := fitCondition(wire.Identifier(column), from, to); fits != "" {
		condition += " AND (" + fits + ") IS NOT TRUE"
	}
	changes, err := c.hasRow(ctx, table, condition)
	return !changes && err == nil, err
}

// areFloats reports whether all texts of a column are floats as the loader spells them, which no server does.
func (c *conn) areFloats(ctx context.Context, table *database.Table, column string, to sqlType) (bool, error) {
	from, bits := change.Type{Kind: change.Float64}, 64
	if to.name == "float" {
		from, bits = change.Type{Kind: change.Float32}, 32
	}
	asText, asFloat := flatSpeller(from, ""), c.floatSpeller(to, from)
	// A longer text is no float, and stays none when it is cut.
	sql := fmt.Sprintf("SELECT LEFT(%s, %d) FROM %s WHERE %s",
		wire.Identifier(column), 2*textWidth(to), tableName(table.Name), isSet(column))
	areFloats := true
	err := c.eachValue(ctx, sql, func(text []byte) {
		// ALTER reads a double, and rounds that.
		double, _ := strconv.ParseFloat(string(text), 64)
		f, _ := strconv.ParseFloat(string(text), bits) // what is no number is not spelled like the result
		v := change.FloatValue(f)
		spelled, _ := asText(nil, &v)
		_, fits := asFloat(nil, &v)
		areFloats = areFloats && fits && bytes.Equal(spelled, text) && stored(to, double) == f
	})
	return areFloats && err == nil, err
}

// floatsFit reports whether another type of float holds all values of a column. Not every server can cast to one.
func (c *conn) floatsFit(ctx context.Context, table *database.Table, column string, to sqlType) (bool, error) {
	asFloat := c.floatSpeller(to, change.Type{Kind: change.Float64})
	asDouble := wire.Identifier(column) + " * 1e0"
	sql := "SELECT " + asDouble + " FROM " + tableName(table.Name) + " WHERE " + isSet(column)
	allFit := true
	err := c.eachDouble(ctx, sql, func(f float64) {
		v := change.FloatValue(f)
		_, fits := asFloat(nil, &v)
		allFit = allFit && fits
	})
	return allFit && err == nil, err
}

// fitCondition is true of the values that ALTER leaves as they are. It is empty if that is not known of any.
func fitCondition(column string, from, to sqlType) string {
	isNumber := func(t sqlType) bool { return t.class == integerClass || t.class == decimalClass }
	switch {
	case isNumber(from) && isNumber(to):
		return numberCondition(column, to)
	case from.class == integerClass:
		return integerCondition(column, to)
	case from.class == textClass && to.class != textClass:
		return spellingCondition(column, to)
	case from.class == floatClass && isNumber(to):
		// Up to there, a double has every whole number.
		return fmt.Sprintf("%[1]s = FLOOR(%[1]s) AND ABS(%[1]s) < 1e15 AND %s", column, numberCondition(column, to))
	case from.name == "datetime" && to.name == "date":
		return fmt.Sprintf("EXTRACT(HOUR_MICROSECOND FROM %s) = 0", column)
	case from.name == "datetime" && to.name == "timestamp":
		return fmt.Sprintf("(%[1]s BETWEEN '1970-01-01 00:00:01' AND '2038-01-19 03:14:07') AND %s AND %s",
			column, inCalendar(column), fractionCondition(column, to))
	case from.class != to.class:
		return ""
	}
	switch to.class {
	case textClass:
		return textCondition(column, from, to)
	case binaryClass:
		if to.name == "binary" {
			return fmt.Sprintf("LENGTH(%s) = %d", column, to.size)
		}
		return fmt.Sprintf("LENGTH(%s) <= %d", column, storedBytes(to))
	case bitClass:
		_, highest := rangeOf(to)
		return fmt.Sprintf("%s + 0 <= %d", column, highest)
	case dateClass, timeClass:
		if from.name == to.name && from.name != "date" {
			return fractionCondition(column, to)
		}
	case setClass:
		return setCondition(column, from, to)
	case enumClass:
		return labelCondition(column, to)
	}
	return ""
}

// integerCondition is for the types other than numbers that hold whole numbers.
func integerCondition(column string, to sqlType) string {
	switch to.class {
	case bitClass:
		_, highest := rangeOf(to)
		return fmt.Sprintf("%[1]s >= 0 AND %[1]s <= %d", column, highest)
	case yearClass:
		return fmt.Sprintf("%[1]s = 0 OR %[1]s BETWEEN 1901 AND 2155", column)
	}
	return ""
}

func fractionCondition(column string, to sqlType) string {
	return fmt.Sprintf("MICROSECOND(%s) %% %d = 0", column, int(math.Pow10(mostFractionDigits-to.scale)))
}

func inCalendar(column string) string {
	return fmt.Sprintf("DAY(%[1]s) BETWEEN 1 AND DAY(LAST_DAY(%[1]s))", column)
}

// isReadable leaves out a day past its month's end, which MariaDB's ALTER does not read from a text.
func isReadable(date string) string {
	return fmt.Sprintf("(MONTH(%[1]s) = 0 OR DAY(%[1]s) = 0 OR %s)", date, inCalendar(date))
}

func labelCondition(column string, to sqlType) string {
	labels := make([]string, len(to.labels))
	for i, label := range to.labels {
		labels[i] = hexLiteral(label)
	}
	return utf8Bytes(column) + " IN (" + strings.Join(labels, ",") + ")"
}

// setCondition is for a SET that loses labels, and keeps the order of the others.
func setCondition(column string, from, to sqlType) string {
	var lost uint64
	var kept []string
	for i, label := range from.labels {
		if slices.Contains(to.labels, label) {
			kept = append(kept, label)
		} else {
			lost |= 1 << i
		}
	}
	if !slices.Equal(kept, to.labels) {
		return ""
	}
	return fmt.Sprintf("(%s & %d) = 0", column, lost)
}

// spellingCondition is true of a text that is exactly what a value of another type would be written as.
func spellingCondition(column string, to sqlType) string {
	converted := fmt.Sprintf("CAST(%s AS %s)", column, strings.TrimSuffix(to.bare(), " unsigned"))
	isSame := func(text string) string { return utf8Bytes(text) + " = " + utf8Bytes(column) }
	switch {
	case to.class == enumClass:
		return labelCondition(column, to)
	case to.class == integerClass:
		converted = fmt.Sprintf("CAST(%s AS DECIMAL(%d))", column, mostDigits)
		return isSame(converted) + " AND " + numberCondition(converted, to)
	case to.class == decimalClass:
		return isSame(converted) + " AND " + numberCondition(converted, to)
	case to.name == "time":
		return isSame(converted)
	case to.name == "date":
		return isSame(converted) + " AND " + isReadable(converted)
	case to.name == "datetime":
		// A date that is not in the calendar keeps its space.
		withT := "REPLACE(" + converted + ", ' ', 'T')"
		return "(" + isSame(withT) + " OR " + isSame(converted) + ") AND " + isReadable(converted)
	}
	return ""
}

func numberCondition(column string, to sqlType) string {
	condition := fmt.Sprintf("%[1]s = TRUNCATE(%[1]s, %d)", column, to.scale)
	if to.class == integerClass {
		lowest, highest := rangeOf(to)
		return fmt.Sprintf("%s AND %[2]s >= %d AND %[2]s <= %[4]d", condition, column, lowest, highest)
	}
	highest := "0" + strings.Repeat("9", to.size-to.scale) + "." + strings.Repeat("9", to.scale)
	highest = strings.TrimSuffix(highest, ".")
	lowest := "-" + highest
	if to.unsigned {
		lowest = "0"
	}
	return fmt.Sprintf("%s AND %[2]s >= %s AND %[2]s <= %[4]s", condition, column, lowest, highest)
}

func textCondition(column string, from, to sqlType) string {
	switch {
	case to.charset != from.charset:
		return ""
	case to.isLarge():
		return fmt.Sprintf("LENGTH(%s) <= %d", column, largeBytes[to.name])
	case to.name == "char":
		return fmt.Sprintf("CHAR_LENGTH(%[1]s) <= %d AND LENGTH(RTRIM(%[1]s)) = LENGTH(%[1]s)", column, to.size)
	}
	return fmt.Sprintf("CHAR_LENGTH(%s) <= %d", column, to.size)
}
