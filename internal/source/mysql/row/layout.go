// Package row turns row images of the log, and rows of a query, into values.
//
// Both go through two steps. Splitting leaves each cell's bytes in a Value, and
// decoding replaces them with the content, by a function chosen once per column.
package row

import (
	"fmt"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/mysql/binjson"
	"github.com/plainrow/plainrow/internal/source/mysql/charset"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// Server answers what a table's definition leaves open.
type Server interface {
	Charset(name string) (*charset.Charset, error)
	// Labels returns the stored text of an ENUM index or of SET bits.
	Labels(table schema.Name, column *schema.Column, number uint64) ([]byte, error)
	JSONStyle() binjson.Style
	// System is mysql or mariadb.
	System() string
}

// Layout is a table's definition with all that the log and the snapshot share.
type Layout struct {
	Name       schema.Name
	Definition *schema.Table
	Table      *change.Table
	server     Server
	charsets   []*charset.Charset
}

// NewLayout may ask the server for character sets.
func NewLayout(name schema.Name, definition *schema.Table, server Server) (*Layout, error) {
	l := &Layout{
		Name: name, Definition: definition, server: server, charsets: make([]*charset.Charset, len(definition.Columns)),
		Table: TableOf(server.System(), name, definition),
	}
	for i, c := range definition.Columns {
		if c.Type.HasCharset() {
			var err error
			if l.charsets[i], err = server.Charset(c.Charset); err != nil {
				return nil, err
			}
		}
	}
	return l, nil
}

// TableOf gives a table with no columns for no definition.
func TableOf(system string, name schema.Name, definition *schema.Table) *change.Table {
	t := &change.Table{System: system, Database: name.Database, Name: name.Table}
	if definition == nil {
		return t
	}
	t.Key, _ = definition.Key()
	for _, c := range definition.Columns {
		t.Columns = append(t.Columns, columnOf(definition, c))
	}
	return t
}

func columnOf(definition *schema.Table, c *schema.Column) change.Column {
	column := change.Column{
		ID:        definition.ID(c),
		Name:      c.Name,
		Type:      logicalType(c),
		Comment:   c.Comment,
		NotNull:   c.NotNull,
		Native:    definition.Native(c),
		MaybeFlag: c.Type == schema.TinyInt,
	}
	column.Type.Form, column.Type.Labels = forms[c.Type], c.Labels
	if c.Point {
		column.Type.Form = change.Point
	}
	if !c.HoldsJSON {
		column.Length = definition.DeclaredLength(c)
	}
	return column
}

var forms = map[schema.Type]change.Form{
	schema.Enum: change.Enum, schema.Set: change.Set, schema.UUID: change.UUID, schema.Year: change.Year,
	schema.Bit: change.Bits, schema.Geometry: change.Geometry, schema.Vector: change.Vector,
}

var integerBytes = map[schema.Type]int{
	schema.TinyInt: 1, schema.SmallInt: 2, schema.MediumInt: 3, schema.Int: 4, schema.BigInt: 8,
}

var plainKinds = map[schema.Type]change.Kind{
	schema.Float: change.Float32, schema.Double: change.Float64, schema.JSON: change.JSON,
	schema.Date: change.Date, schema.DateTime: change.DateTime, schema.Timestamp: change.Instant,
	schema.Time: change.Time,
}

func logicalType(c *schema.Column) change.Type {
	switch bits := 8 * integerBytes[c.Type]; {
	case bits > 0 && c.Unsigned:
		return change.Type{Kind: change.Uint, Precision: bits}
	case bits > 0:
		return change.Type{Kind: change.Int, Precision: bits}
	case plainKinds[c.Type] != 0:
		return change.Type{Kind: plainKinds[c.Type], Scale: c.Scale}
	case c.Type == schema.Decimal:
		return change.Type{Kind: change.Decimal, Precision: c.Length, Scale: c.Scale}
	case c.Type == schema.Bit && c.Length == 1:
		return change.Type{Kind: change.Bool}
	case c.Type == schema.Bit:
		return change.Type{Kind: change.Uint, Precision: c.Length}
	case c.Type == schema.Year:
		return change.Type{Kind: change.Int, Precision: 16}
	case c.Type == schema.Set:
		return change.Type{Kind: change.Array, Element: &change.Type{Kind: change.Text}}
	case c.Type == schema.Vector:
		return change.Type{Kind: change.Array, Element: &change.Type{Kind: change.Float32}}
	case c.HoldsJSON:
		return change.Type{Kind: change.JSON}
	case c.Charset == schema.Binary && c.Type != schema.Enum:
		return change.Type{Kind: change.Binary}
	}
	return change.Type{Kind: change.Text}
}

// decoder replaces a cell's bytes with its content.
type decoder func(b *change.Batch, v *change.Value) error

// Decoders decodes the cells of one layout from one origin.
type Decoders struct {
	*Layout
	decoders []decoder
	// undecoded lists the columns that splitting leaves to their decoders.
	undecoded []int
	// compressed lists the columns whose cells are compressed.
	compressed []int
}

// Decode decodes a split row in place.
func (d *Decoders) Decode(b *change.Batch, cells []change.Value) error {
	for _, i := range d.undecoded {
		if v := &cells[i]; v.State == change.Present {
			if err := d.decoders[i](b, v); err != nil {
				return fmt.Errorf("column %s of %s: %w", d.Definition.Columns[i].Name, d.Name, err)
			}
		}
	}
	return nil
}
