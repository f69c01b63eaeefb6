package row

import (
	"slices"

	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/packed"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// fieldTypes gives the family that each type of the log usually belongs to.
var fieldTypes = map[byte]schema.Type{
	binlog.TypeTiny: schema.TinyInt, binlog.TypeShort: schema.SmallInt, binlog.TypeInt24: schema.MediumInt,
	binlog.TypeLong: schema.Int, binlog.TypeLongLong: schema.BigInt, binlog.TypeDecimal: schema.Decimal,
	binlog.TypeFloat: schema.Float, binlog.TypeDouble: schema.Double, binlog.TypeBit: schema.Bit,
	binlog.TypeYear: schema.Year, binlog.TypeDate: schema.Date,
	binlog.TypeDateTime: schema.DateTime, binlog.TypeDateTime2: schema.DateTime,
	binlog.TypeTimestamp: schema.Timestamp, binlog.TypeTimestamp2: schema.Timestamp,
	binlog.TypeTime: schema.Time, binlog.TypeTime2: schema.Time,
	binlog.TypeString: schema.Char, binlog.TypeVarchar: schema.Varchar, binlog.TypeVarcharCompressed: schema.Varchar,
	binlog.TypeBlob: schema.Text, binlog.TypeBlobCompressed: schema.Text,
	binlog.TypeEnum: schema.Enum, binlog.TypeSet: schema.Set,
	binlog.TypeJSON: schema.JSON, binlog.TypeGeometry: schema.Geometry, binlog.TypeVector: schema.Vector,
}

var fixedSizes = map[byte]int{
	binlog.TypeTiny: 1, binlog.TypeShort: 2, binlog.TypeInt24: 3, binlog.TypeLong: 4, binlog.TypeLongLong: 8,
	binlog.TypeFloat: 4, binlog.TypeDouble: 8, binlog.TypeYear: 1, binlog.TypeDate: 3,
	binlog.TypeTime: 3, binlog.TypeDateTime: 8, binlog.TypeTimestamp: 4,
	binlog.TypeTime2: 3, binlog.TypeDateTime2: 5, binlog.TypeTimestamp2: 4,
}

var addressSizes = map[schema.Type]int{schema.UUID: 16, schema.Inet4: 4, schema.Inet6: 16}

func extentOf(f binlog.Field) (e extent, ok bool) {
	switch f.Type {
	case binlog.TypeDecimal:
		e.size = packed.DecimalSize(f.Length, f.Scale)
		return e, e.size > 0
	case binlog.TypeBit:
		return extent{size: (f.Length + 7) / 8}, f.Length >= 1 && f.Length <= 64
	case binlog.TypeEnum, binlog.TypeSet:
		return extent{size: f.Length}, f.Length >= 1 && f.Length <= 8
	case binlog.TypeString, binlog.TypeVarchar, binlog.TypeVarcharCompressed:
		if f.Length > 255 {
			return extent{prefix: 2}, true
		}
		return extent{prefix: 1}, true
	case binlog.TypeBlob, binlog.TypeBlobCompressed, binlog.TypeJSON, binlog.TypeGeometry, binlog.TypeVector:
		return extent{prefix: f.Length}, f.Length >= 1 && f.Length <= 4
	}
	size, known := fixedSizes[f.Type]
	return extent{size: size + (f.Scale+1)/2}, known && f.Scale <= 6
}

func fits(c *schema.Column, f binlog.Field) bool {
	logged := fieldTypes[f.Type]
	switch {
	case addressSizes[c.Type] > 0:
		return logged == schema.Char && f.Length == addressSizes[c.Type]
	case c.Type == schema.Vector:
		return logged == schema.Vector || logged == schema.Varchar
	case c.Type == schema.Varchar:
		return logged == schema.Varchar || logged == schema.Text // the server promotes one that is too long
	case logged != c.Type:
		return false
	case integerBytes[c.Type] > 0:
		return !f.HasSign || f.Unsigned == c.Unsigned
	case c.Type == schema.Decimal, c.Type == schema.Bit, c.Type == schema.Char && c.Charset == schema.Binary:
		return f.Length == c.Length && f.Scale == c.Scale
	}
	return f.Scale == c.Scale
}

// Describe makes a definition from a table map that carries full metadata. It
// takes what the log lacks from the columns of the same name in hint, which may be nil.
func Describe(
	m *binlog.TableMap, hint *schema.Table, charsetOf func(collation int) string, server Server,
) (*schema.Table, error) {
	t := &schema.Table{}
	for i, f := range m.Fields {
		c := &schema.Column{Name: f.Name, Type: fieldTypes[f.Type], Unsigned: f.Unsigned, Scale: f.Scale}
		c.NotNull = slices.Contains(m.Key, i)
		if c.Type.HasCharset() {
			c.Charset = charsetOf(f.Collation)
		}
		if c.Type == schema.Decimal || c.Type == schema.Bit || c.Type == schema.Char && c.Charset == schema.Binary {
			c.Length = f.Length
		}
		if err := describeLabels(c, f, server); err != nil {
			return nil, err
		}
		if hint != nil && hint.Column(f.Name) >= 0 {
			borrow(c, hint.Columns[hint.Column(f.Name)], f)
		}
		t.Columns = append(t.Columns, c)
	}
	key := schema.Index{Name: "PRIMARY", Unique: true}
	for _, i := range m.Key {
		key.Columns = append(key.Columns, m.Fields[i].Name)
	}
	if key.Columns != nil {
		t.Indexes = []schema.Index{key}
	}
	return t, nil
}

func describeLabels(c *schema.Column, f binlog.Field, server Server) error {
	if f.Labels == nil {
		return nil
	}
	from, err := server.Charset(c.Charset)
	if err != nil {
		return err
	}
	for _, label := range f.Labels {
		decoded, ok := from.Decode(new([]byte), label)
		if !ok {
			decoded, c.LossyLabels = []byte("?"), true
		}
		c.Labels = append(c.Labels, string(decoded))
	}
	return nil
}

// borrow adds what table maps never carry: comments, and the types that MariaDB logs as strings.
func borrow(c, hint *schema.Column, f binlog.Field) {
	c.Comment = hint.Comment
	c.HoldsJSON = hint.HoldsJSON && c.Type == schema.Text && c.Charset != schema.Binary
	if (addressSizes[hint.Type] > 0 || hint.Type == schema.Vector) && fits(hint, f) {
		c.Type, c.Charset, c.Length = hint.Type, "", 0
	}
}
