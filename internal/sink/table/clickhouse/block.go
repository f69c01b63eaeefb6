package clickhouse

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// block is rows in the server's Native format: the counts of columns and rows, and then each column's name, type
// and values. A Nullable column has a byte for each row before its values. The memory is kept from block to block.
type block struct {
	dialect dialect
	rows    int
	columns []blockColumn
	data    []byte
}

type blockColumn struct {
	name, typeName string
	isNullable     bool
	nulls, values  []byte
}

// keptBytes bounds the memory that stays in use after a block with very large values.
const keptBytes = 16 << 20

func (b *block) reset(rows int) {
	held := cap(b.data)
	for _, column := range b.columns[:cap(b.columns)] {
		held += cap(column.values)
	}
	if held > 2*keptBytes {
		b.columns, b.data = nil, nil
	}
	b.rows, b.columns = rows, b.columns[:0]
}

// add returns an empty column. The pointer holds until the next call.
func (b *block) add(name, typeName string, isNullable bool) *blockColumn {
	b.columns = slices.Grow(b.columns, 1)[:len(b.columns)+1]
	c := &b.columns[len(b.columns)-1]
	*c = blockColumn{name, typeName, isNullable, c.nulls[:0], c.values[:0]}
	return c
}

// fill begins a block with some rows. The fields have the types of their columns in a storage.
func (b *block) fill(rows database.Rows, of *storage) error {
	b.reset(rows.Count)
	codecs := make([]codec, len(rows.Fields))
	for n, field := range rows.Fields {
		var err error
		if codecs[n], err = b.dialect.codecFor(field); err != nil {
			return fmt.Errorf("the column %s: %w", field.Name, err)
		}
		b.add(field.Name, field.Type, of.column(field.Name).isNullable)
	}
	for i := range rows.Count {
		values := rows.At(i)
		for n := range b.columns {
			c, v := &b.columns[n], &values[n]
			if v.State != change.Null {
				c.nulls = append(c.nulls, 0)
				c.values = codecs[n].write(c.values, rows.Batch, v)
				continue
			}
			if !c.isNullable && c.name != database.HashColumn {
				return fmt.Errorf("the column %s is NULL in a row; give it the type %s", c.name, wrap(c.typeName, true))
			}
			c.nulls = append(c.nulls, 1)
			c.values = append(c.values, make([]byte, codecs[n].nullSize)...)
		}
	}
	return nil
}

// addNumbers adds a column whose values begin with first, and grow by step.
func (b *block) addNumbers(name string, first, step uint64) {
	c := b.add(name, "UInt64", false)
	for i := range uint64(b.rows) {
		c.values = binary.LittleEndian.AppendUint64(c.values, first+i*step)
	}
}

// addVersion ends a block for a stage.
func (b *block) addVersion(version uint64, isRemoved bool) {
	b.addNumbers(versionColumn, version, 0)
	mark := byte(0)
	if isRemoved {
		mark = 1
	}
	c := b.add(removedColumn, "UInt8", false)
	for range b.rows {
		c.values = append(c.values, mark)
	}
}

// encode lends the data until the next reset.
func (b *block) encode() (data []byte, names []string) {
	b.data = binary.AppendUvarint(b.data[:0], uint64(len(b.columns)))
	b.data = binary.AppendUvarint(b.data, uint64(b.rows))
	for _, c := range b.columns {
		names = append(names, c.name)
		b.data = appendString(b.data, []byte(c.name))
		b.data = appendString(b.data, []byte(wrap(c.typeName, c.isNullable)))
		if c.isNullable {
			b.data = append(b.data, c.nulls...)
		}
		b.data = append(b.data, c.values...)
	}
	return b.data, names
}
