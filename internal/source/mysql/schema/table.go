// Package schema follows table definitions through the DDL of MySQL and
// MariaDB. It reads what decides a row's values and key, and each column's identity and
// declared type. What it does not understand makes a definition unknown, never a guess.
package schema

import (
	"log/slog"
	"slices"
	"strings"
)

// Name is a table's name. It is stored as a map key.
type Name struct{ Database, Table string }

func (n Name) String() string { return n.Database + "." + n.Table }

// LogValue keeps logs from using MarshalText.
func (n Name) LogValue() slog.Value { return slog.StringValue(n.String()) }

// MarshalText joins the parts with NUL, which no identifier may hold.
func (n Name) MarshalText() ([]byte, error) { return []byte(n.Database + "\x00" + n.Table), nil }

// UnmarshalText is the inverse of MarshalText.
func (n *Name) UnmarshalText(text []byte) error {
	n.Database, n.Table, _ = strings.Cut(string(text), "\x00")
	return nil
}

// Compare orders names by database and then table.
func (n Name) Compare(other Name) int {
	if c := strings.Compare(n.Database, other.Database); c != 0 {
		return c
	}
	return strings.Compare(n.Table, other.Table)
}

// Type is a family of column types that are read the same way.
type Type string

// The families. BINARY, VARBINARY and BLOB are Char, Varchar and Text in the Binary character set.
const (
	TinyInt   Type = "tinyint"
	SmallInt  Type = "smallint"
	MediumInt Type = "mediumint"
	Int       Type = "int"
	BigInt    Type = "bigint"
	Decimal   Type = "decimal"
	Float     Type = "float"
	Double    Type = "double"
	Bit       Type = "bit"
	Year      Type = "year"
	Date      Type = "date"
	DateTime  Type = "datetime"
	Timestamp Type = "timestamp"
	Time      Type = "time"
	Char      Type = "char"
	Varchar   Type = "varchar"
	Text      Type = "text"
	Enum      Type = "enum"
	Set       Type = "set"
	JSON      Type = "json"
	Geometry  Type = "geometry"
	Vector    Type = "vector"
	UUID      Type = "uuid"
	Inet4     Type = "inet4"
	Inet6     Type = "inet6"
)

// Binary is the character set of byte strings.
const Binary = "binary"

// HasCharset reports whether columns of this type have a character set.
func (t Type) HasCharset() bool {
	return t == Char || t == Varchar || t == Text || t == Enum || t == Set
}

// IsInteger reports whether t is one of TINYINT to BIGINT.
func (t Type) IsInteger() bool { return strings.HasSuffix(string(t), "int") }

// Column never changes once it is part of a Table: DDL that touches it makes a new one.
type Column struct {
	Name     string `json:"name"`
	Type     Type   `json:"type"`
	Unsigned bool   `json:"unsigned,omitempty"`
	// Length is the digits of a Decimal, the bits of a Bit, or the characters of a Char.
	Length  int      `json:"length,omitempty"`
	Scale   int      `json:"scale,omitempty"`
	Charset string   `json:"charset,omitempty"`
	Labels  []string `json:"labels,omitempty"`
	// LossyLabels says that a ? in a label may stand for a character that the server cannot show.
	LossyLabels bool `json:"lossy_labels,omitempty"`
	// HoldsJSON marks MariaDB's JSON, which is Text with a check.
	HoldsJSON bool `json:"holds_json,omitempty"`
	// Point marks a Geometry that holds only points.
	Point   bool   `json:"point,omitempty"`
	NotNull bool   `json:"not_null,omitempty"`
	Comment string `json:"comment,omitempty"`

	// byteLabels lists the labels that were written as bytes, until the character set is known.
	byteLabels []int
}

// KeepsValues reports whether every value of c reads the same once the column has become next.
func (c *Column) KeepsValues(next *Column) bool {
	isString := func(c *Column) bool { return (c.Type == Varchar || c.Type == Char) && c.Charset != Binary }
	switch {
	case !strings.EqualFold(c.Name, next.Name):
		return false
	case c.Type.IsInteger():
		return next.Type.IsInteger()
	case isString(c):
		return isString(next) && (c.Type == next.Type || next.Type == Varchar)
	}
	return c.Type == next.Type && c.Scale == next.Scale && (c.Charset == Binary) == (next.Charset == Binary) &&
		(c.Type == Decimal || c.Length == next.Length)
}

// Index is any index, since unnamed ones take their names in turn.
type Index struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
	Unique  bool     `json:"unique,omitempty"`
	// Unordered says that it cannot deliver rows in the order of its columns.
	Unordered bool `json:"unordered,omitempty"`
	// Prefixed says that it holds only the start of some column.
	Prefixed bool `json:"prefixed,omitempty"`
	// Parts holds the lengths of its prefixes and its expressions, to be compared.
	Parts string `json:"parts,omitempty"`
	// Hashed marks MariaDB's long unique keys, which add a hidden column to the log.
	Hashed bool `json:"hashed,omitempty"`
}

const primary = "PRIMARY"

// Table is a definition. It never changes once it is in a Catalog, and none of its methods changes it.
type Table struct {
	Columns     []*Column    `json:"columns"`
	Indexes     []Index      `json:"indexes,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	Charset     string       `json:"charset,omitempty"`
	// Versioned marks MariaDB's system versioning, whose log holds history rows.
	Versioned bool `json:"versioned,omitempty"`
	// Sequence marks MariaDB's sequences, which are described and logged like tables.
	Sequence bool `json:"sequence,omitempty"`
	// NoSnapshots marks an engine that does not keep old row versions.
	NoSnapshots bool `json:"no_snapshots,omitempty"`
	// Engine is in lower case, and empty for InnoDB.
	Engine string `json:"engine,omitempty"`
	// Union lists the tables whose rows a Merge table shows.
	Union []Name `json:"union,omitempty"`
	// Details is by column name. Early states have none.
	Details map[string]Detail `json:"details,omitempty"`
	// Traits is by column name, and leaves out the zero value. HasTraits is false in early states.
	Traits    map[string]Traits `json:"traits,omitempty"`
	HasTraits bool              `json:"has_traits,omitempty"`
	// Collation is empty for the default of the character set.
	Collation string `json:"collation,omitempty"`
}

// The engines whose changes the log shows in a way of their own.
const (
	Memory    = "memory"
	Merge     = "mrg_myisam"
	blackhole = "blackhole"
)

// IsMerge accepts nil, which is an unknown table.
func (t *Table) IsMerge() bool { return t != nil && t.Engine == Merge }

// IsSequence accepts nil, which is an unknown table.
func (t *Table) IsSequence() bool { return t != nil && t.Sequence }

// Column finds a column by name, or returns -1.
func (t *Table) Column(name string) int {
	return slices.IndexFunc(t.Columns, func(c *Column) bool { return strings.EqualFold(c.Name, name) })
}

func (t *Table) index(name string) int {
	return slices.IndexFunc(t.Indexes, func(i Index) bool { return strings.EqualFold(i.Name, name) })
}

// Key returns the columns of the primary key, or else of the first unique key
// without NULLs, and whether its index gives the rows in order.
func (t *Table) Key() (columns []int, ordered bool) {
	candidates := t.Indexes
	if i := t.index(primary); i >= 0 {
		candidates = candidates[i : i+1]
	}
	for _, index := range candidates {
		columns = nil
		for _, name := range index.Columns {
			if i := t.Column(name); i >= 0 && t.Columns[i].NotNull {
				columns = append(columns, i)
			}
		}
		if index.Unique && len(columns) > 0 && len(columns) == len(index.Columns) {
			return columns, !index.Unordered && !index.Hashed
		}
	}
	return nil, false
}

// HasPrimaryKey is false for a table in which a unique key only stands in for one.
func (t *Table) HasPrimaryKey() bool { return t.index(primary) >= 0 }

// HashedKeys counts the keys for which MariaDB surely logs a hidden column, and those for
// which it may: whether a key on strings is too long for an index depends on the engine.
func (t *Table) HashedKeys() (sure, possible int) {
	for _, index := range t.Indexes {
		if index.Hashed {
			sure++
		}
		if index.Hashed || index.Unique && index.Name != primary && t.hasString(index.Columns) {
			possible++
		}
	}
	return sure, possible
}

func (t *Table) hasString(columns []string) bool {
	return slices.ContainsFunc(columns, func(name string) bool {
		i := t.Column(name)
		return i >= 0 && t.Columns[i].Type.HasCharset()
	})
}

// KeyColumns returns the columns that Key names.
func (t *Table) KeyColumns() (columns []*Column) {
	key, _ := t.Key()
	for _, i := range key {
		columns = append(columns, t.Columns[i])
	}
	return columns
}

func (t *Table) clone() *Table {
	c := *t
	c.Columns = slices.Clone(t.Columns)
	c.Indexes = slices.Clone(t.Indexes)
	c.ForeignKeys = slices.Clone(t.ForeignKeys)
	return &c
}
