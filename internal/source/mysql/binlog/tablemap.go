package binlog

import (
	"errors"
	"fmt"

	"github.com/plainrow/plainrow/internal/base/cursor"
)

// The type codes of columns, in the log and in results.
const (
	TypeTiny              = 1
	TypeShort             = 2
	TypeLong              = 3
	TypeFloat             = 4
	TypeDouble            = 5
	TypeTimestamp         = 7
	TypeLongLong          = 8
	TypeInt24             = 9
	TypeDate              = 10
	TypeTime              = 11
	TypeDateTime          = 12
	TypeYear              = 13
	TypeVarchar           = 15
	TypeBit               = 16
	TypeTimestamp2        = 17
	TypeDateTime2         = 18
	TypeTime2             = 19
	TypeBlobCompressed    = 140
	TypeVarcharCompressed = 141
	TypeVector            = 242
	TypeJSON              = 245
	TypeDecimal           = 246
	TypeEnum              = 247
	TypeSet               = 248
	TypeBlob              = 252
	TypeString            = 254
	TypeGeometry          = 255
)

// Field is a column as a table map describes it.
type Field struct {
	Type byte
	// Length is bytes for strings, ENUM and SET, bits for BIT, digits for
	// DECIMAL, and the width of the length for BLOB and its kin.
	Length int
	Scale  int

	// The rest depends on binlog_row_metadata.
	HasSign, Unsigned bool
	Collation         int
	Name              string
	Labels            [][]byte
}

// TableMap describes the table of the row events that follow it.
type TableMap struct {
	Fields []Field
	// Named says that the log carries the column names, labels and Key.
	Named bool
	Key   []int
}

const tableIDSize = 6

// SplitTableMap returns the id by which row events name the table, and the
// event's content without it, which is the same for every use of one layout.
func SplitTableMap(e *Event) (id uint64, content []byte, err error) {
	c := cursor.New(e.Body)
	id = c.Little(tableIDSize)
	c.Bytes(2)
	return id, c.Rest(), c.Err()
}

// TableName reads only the names, so that an unreadable table that is not captured stops nothing.
func TableName(content []byte) (database, table string, err error) {
	c := cursor.New(content)
	database, table = readNames(&c)
	return database, table, c.Err()
}

func readNames(c *cursor.Cursor) (database, table string) {
	database = string(c.PackedBytes())
	c.Byte()
	table = string(c.PackedBytes())
	c.Byte()
	return database, table
}

// ParseTableMap reads what SplitTableMap gave.
func ParseTableMap(content []byte, mariaDB bool) (*TableMap, error) {
	const mostColumns = 4096
	c := cursor.New(content)
	readNames(&c)
	types := c.PackedBytes()
	if len(types) == 0 || len(types) > mostColumns {
		return nil, fmt.Errorf("its table map has %d columns", len(types))
	}
	meta := cursor.New(c.PackedBytes())
	c.Bytes((len(types) + 7) / 8)
	m := &TableMap{Fields: make([]Field, len(types))}
	for i, code := range types {
		if err := m.Fields[i].parse(code, &meta); err != nil {
			return nil, err
		}
	}
	for c.Len() > 0 {
		if err := m.parseOptional(c.Byte(), cursor.New(c.PackedBytes()), mariaDB); err != nil {
			return nil, err
		}
	}
	return m, errors.Join(c.Err(), meta.Err())
}

func (f *Field) parse(code byte, meta *cursor.Cursor) error {
	f.Type = code
	switch code {
	case TypeTiny, TypeShort, TypeInt24, TypeLong, TypeLongLong:
	case TypeYear, TypeDate, TypeTime, TypeDateTime, TypeTimestamp:
	case TypeFloat, TypeDouble, TypeBlob, TypeBlobCompressed, TypeJSON, TypeGeometry, TypeVector:
		f.Length = int(meta.Byte())
	case TypeTimestamp2, TypeDateTime2, TypeTime2:
		f.Scale = int(meta.Byte())
	case TypeVarchar, TypeVarcharCompressed:
		f.Length = int(meta.Little(2))
	case TypeBit:
		f.Length = int(meta.Byte()) + 8*int(meta.Byte())
	case TypeDecimal:
		f.Length, f.Scale = int(meta.Byte()), int(meta.Byte())
	case TypeString:
		// The first byte is the real type, with two more bits of the length folded into it.
		first, second := meta.Byte(), meta.Byte()
		f.Type, f.Length = first|0x30, int(first&0x30^0x30)<<4|int(second)
	default:
		return fmt.Errorf("it has a column of the unknown type %d", code)
	}
	return nil
}

func (m *TableMap) fieldsOf(types ...byte) (fields []*Field) {
	for i := range m.Fields {
		for _, t := range types {
			if m.Fields[i].Type == t {
				fields = append(fields, &m.Fields[i])
			}
		}
	}
	return fields
}

func (m *TableMap) textFields(mariaDB bool) []*Field {
	if mariaDB {
		return m.fieldsOf(TypeString, TypeVarchar, TypeBlob, TypeVarcharCompressed, TypeBlobCompressed, TypeGeometry)
	}
	return m.fieldsOf(TypeString, TypeVarchar, TypeBlob, TypeVector)
}

func (m *TableMap) parseOptional(kind byte, c cursor.Cursor, mariaDB bool) error {
	const (
		signs, defaultCharset, charsets, names, setLabels, enumLabels = 1, 2, 3, 4, 5, 6
		key, keyWithPrefixes, defaultLabelCharset, labelCharsets      = 8, 9, 10, 11
	)
	switch kind {
	case signs:
		numbers := m.fieldsOf(TypeTiny, TypeShort, TypeInt24, TypeLong, TypeLongLong,
			TypeDecimal, TypeFloat, TypeDouble, TypeYear)
		for i, flags := range c.Bytes((len(numbers) + 7) / 8) {
			for bit, f := range numbers[8*i : min(8*i+8, len(numbers))] {
				f.HasSign, f.Unsigned = true, flags&(0x80>>bit) != 0
			}
		}
	case defaultCharset, charsets:
		readCollations(&c, m.textFields(mariaDB), kind == defaultCharset)
	case defaultLabelCharset, labelCharsets:
		readCollations(&c, m.fieldsOf(TypeEnum, TypeSet), kind == defaultLabelCharset)
	case names:
		m.Named = true
		for i := range m.Fields {
			m.Fields[i].Name = string(c.PackedBytes())
		}
	case setLabels:
		readLabels(&c, m.fieldsOf(TypeSet))
	case enumLabels:
		readLabels(&c, m.fieldsOf(TypeEnum))
	case key, keyWithPrefixes:
		for c.Len() > 0 {
			if column := c.Packed(); column < uint64(len(m.Fields)) {
				m.Key = append(m.Key, int(column))
			}
			if kind == keyWithPrefixes {
				c.Packed()
			}
		}
	}
	return c.Err()
}

// readCollations reads one per field, or a default and then the exceptions.
func readCollations(c *cursor.Cursor, fields []*Field, withDefault bool) {
	if !withDefault {
		for _, f := range fields {
			f.Collation = int(c.Packed())
		}
		return
	}
	usual := int(c.Packed())
	for _, f := range fields {
		f.Collation = usual
	}
	for c.Len() > 0 {
		i := c.Packed()
		collation := int(c.Packed())
		if i < uint64(len(fields)) {
			fields[i].Collation = collation
		}
	}
}

func readLabels(c *cursor.Cursor, fields []*Field) {
	for _, f := range fields {
		for n := c.Packed(); n > 0 && c.Err() == nil; n-- {
			f.Labels = append(f.Labels, c.PackedBytes())
		}
	}
}
