package mysql

import (
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

func (d *dialect) Design(layout *change.Table) (database.Design, error) {
	const mostColumns = 1017
	if len(layout.Columns) > mostColumns {
		return database.Design{}, fmt.Errorf("%s has %d columns, and InnoDB holds at most %d; "+
			"leave some out with --columns", layout, len(layout.Columns), mostColumns)
	}
	types := make([]sqlType, len(layout.Columns))
	for i, column := range layout.Columns {
		types[i] = d.typeOf(column, layout.System)
	}
	key := make([]sqlType, len(layout.Key))
	for i, column := range layout.Key {
		if types[column].class == textClass {
			types[column].collation = d.exactCollation
		}
		key[i] = types[column]
	}
	design := database.Design{HashesKey: !d.indexesExactly(key)}
	indexed := layout.Key
	if design.HashesKey {
		indexed = nil
	}
	if !d.shrinkRow(types, indexed) {
		return design, fmt.Errorf("a row of %s may be too long for InnoDB; leave some columns out with --columns, "+
			"or turn innodb_strict_mode off", layout)
	}
	for _, t := range types {
		design.Types = append(design.Types, t.String())
	}
	return design, nil
}

func (d *dialect) KeepKey(key []database.KeyColumn) (types []string) {
	var indexed []sqlType
	for _, column := range key {
		want := column.Designed
		if column.IsUsers {
			want = d.boundedLike(column).String()
		}
		types = append(types, want)
		indexed = append(indexed, parseType(d.Union(column.Type, want)))
	}
	if !d.indexesExactly(indexed) {
		return nil
	}
	return types
}

// boundedLike returns the user's type for a column of a key whose values have no bound, if the type keeps them apart.
func (d *dialect) boundedLike(column database.KeyColumn) sqlType {
	have, want := parseType(column.Type), parseType(column.Designed)
	isNumber := have.class == integerClass || have.class == decimalClass
	switch {
	case !want.isLarge() && storedBytes(want) <= int64(d.longestIndexPart):
		return want
	case want.class == textClass && (have.name == "varchar" || have.name == "char"):
		bounded := sized(have.name, have.size)
		bounded.collation = d.exactCollation
		return bounded
	case want.class == binaryClass && (have.name == "varbinary" || have.name == "binary"):
		return have
	case column.From.Type.Kind == change.Decimal && isNumber:
		return have
	}
	return want
}

func isMySQL(system string) bool { return system == "mysql" || system == "mariadb" }

func (d *dialect) typeOf(column change.Column, system string) sqlType {
	if isMySQL(system) && column.Type.Kind != change.JSON {
		if t, ok := d.ownType(column); ok {
			return t
		}
	}
	t := column.Type
	switch t.Kind {
	case change.Bool:
		return sized("tinyint", 1)
	case change.Int, change.Uint:
		return integerType(t.Precision, t.Kind == change.Uint)
	case change.Float32:
		return named("float")
	case change.Float64:
		return named("double")
	case change.Decimal:
		return decimalOrText(t, system)
	case change.Text:
		return textOf(column)
	case change.Binary:
		return binaryType(column.Length)
	case change.JSON:
		return d.documentType(column, system)
	case change.Array:
		if holdsPlainItems(t) {
			return named("json")
		}
		return named("longtext")
	}
	return temporalType(t)
}

// ownType is the type that a column has in MySQL or MariaDB, if this server has it.
// The source's spelling is only parsed, and never reaches a statement.
func (d *dialect) ownType(column change.Column) (sqlType, bool) {
	t := parseType(column.Native)
	t.charset, t.collation = "", ""
	switch t.class {
	case textClass:
		// The source may have one byte for a character that takes three here.
		longer := map[string]string{"tinytext": "text", "text": "mediumtext", "mediumtext": "longtext"}
		if name, ok := longer[t.name]; ok {
			t = named(name)
		} else if t.name == "varchar" && t.size > longestVarchar {
			t = named("mediumtext")
		}
	case enumClass, setClass:
		if !t.holdsLabels() {
			return t, false
		}
	case decimalClass:
		return t, t.size <= mostDigits && t.scale <= mostDecimalScale && column.Type.Kind == change.Decimal
	case vectorClass:
		if !d.since(90000, 110700) {
			return t, false
		}
	case addressClass:
		if !d.hasAddressType(t.name) {
			return sized("varchar", textWidth(t)), t.name != "uuid"
		}
	}
	return t, d.newSpeller(t, column, "mysql") != nil
}

func (d *dialect) hasAddressType(name string) bool {
	return d.mariaDB && d.version >= map[string]int{"inet6": 100500, "uuid": 100700, "inet4": 101000}[name]
}

// integerType takes no bits to mean 64.
func integerType(bits int, unsigned bool) sqlType {
	t := named("bigint")
	i := slices.IndexFunc(integerNames, func(name string) bool { return integerBits[name] >= bits })
	if bits > 0 && i >= 0 {
		t = named(integerNames[i])
	}
	t.unsigned = unsigned
	return t
}

func decimalOrText(t change.Type, system string) sqlType {
	// longestOracleNumber has room for a sign, 130 zeros after the point, and 40 digits.
	const longestOracleNumber, signAndPoint = 180, len("-0.")
	digits := max(t.Precision, t.Scale)
	switch {
	case t.Precision == 0 && system == "oracle":
		return sized("varchar", longestOracleNumber)
	case t.Precision == 0:
		return named("mediumtext")
	case digits > mostDigits || t.Scale > mostDecimalScale:
		return textType(digits + signAndPoint)
	}
	return decimalType(digits, t.Scale)
}

func textOf(column change.Column) sqlType {
	const longestLabel, longestZonedTime, longestInterval = 255, 32, 128
	switch column.Type.Form {
	case change.UUID:
		return sized("char", uuidLength)
	case change.Point:
		return named("point")
	case change.Geometry:
		return named("geometry")
	case change.Enum:
		return sized("varchar", longestLabel)
	case change.ZonedTime:
		return sized("varchar", longestZonedTime)
	case change.Interval:
		return sized("varchar", longestInterval)
	}
	return textType(column.Length)
}

// textType holds so many characters, or any number for 0.
func textType(length int) sqlType {
	switch {
	case length == 0 || 4*int64(length) > largeBytes["mediumtext"]:
		return named("longtext")
	case length > longestVarchar:
		return named("mediumtext")
	}
	return sized("varchar", length)
}

// binaryType holds so many bytes, or any number for 0.
func binaryType(length int) sqlType {
	if length == 0 || length > longestVarbinary {
		return named("longblob")
	}
	return sized("varbinary", length)
}

// documentType gives MySQL's JSON only to documents from such a column. Others may have numbers of any length and
// names that repeat. MariaDB's JSON is a text, which loses nothing.
func (d *dialect) documentType(column change.Column, system string) sqlType {
	if column.Type.Form != change.Untyped && (d.mariaDB || system == "mysql") {
		return named("json")
	}
	return named("longtext")
}

// holdsPlainItems reports whether every item of an array is a string, a boolean or a whole number in JSON.
func holdsPlainItems(t change.Type) bool {
	switch t.Element.Kind {
	case change.Array:
		return holdsPlainItems(*t.Element)
	case change.Float32, change.Float64, change.Decimal, change.JSON:
		return false
	}
	return true
}

func temporalType(t change.Type) sqlType {
	name := "datetime"
	switch t.Kind {
	case change.Date:
		return named("date")
	case change.Time:
		name = "time"
	}
	if t.Scale > mostFractionDigits {
		return sized("varchar", textWidth(scaled(name, t.Scale)))
	}
	return scaled(name, t.Scale)
}
