package parquetfile

import (
	"bytes"
	"errors"

	"github.com/parquet-go/parquet-go/format"

	"github.com/plainrow/plainrow/change"
)

var errInexact = errors.New("the Parquet file has a value that the column's type cannot hold")

// cursor reads the values of one field, at rows that ascend.
type cursor struct {
	pages
	name   string
	leaf   int
	decode decoder
	window window
	// emptyList is the definition level of an array with no items. A lower one is NULL.
	emptyList byte

	// row is the number in the row group of the next row. entry and value are where it begins in the page.
	row          int64
	entry, value int
	items        []change.Value
}

func newCursor(field Field, stored storedField) (*cursor, error) {
	c := &cursor{name: field.Name, leaf: stored.leaf}
	lists := 0
	for i := range stored.elements {
		element := &stored.elements[i]
		if element.NumChildren.V > 1 || i > 2 {
			return nil, errors.New("the Parquet file has a nested type")
		}
		if element.RepetitionType.V == format.Repeated {
			c.emptyList = c.defined
			lists++
		}
		if element.RepetitionType.V != format.Required {
			c.defined++
		}
	}
	valueType, depth := innermost(field.Type)
	if lists != depth || depth > 1 || depth == 0 && len(stored.elements) > 1 {
		return nil, errors.New("the Parquet file has another type, with other nesting")
	}
	c.isList = depth == 1

	values := &stored.elements[len(stored.elements)-1]
	var err error
	if c.decode, err = decoderOf(values, valueType); err != nil {
		return nil, err
	}
	c.physical = values.Type.V
	c.width, err = widthOf(values)
	return c, err
}

func widthOf(element *format.SchemaElement) (int, error) {
	switch element.Type.V {
	case format.Boolean:
		return 1, nil
	case format.Int32, format.Float:
		return 4, nil
	case format.Int64, format.Double:
		return 8, nil
	case format.Int96:
		return 12, nil
	case format.ByteArray:
		return 0, nil
	default:
		if element.TypeLength.V <= 0 {
			return 0, damaged("a type has no length")
		}
		return int(element.TypeLength.V), nil
	}
}

func (c *cursor) begin(source *window, place chunkPlace, rows int64) {
	c.beginChunk(source, place, rows)
	c.row, c.entry, c.value = 0, 0, 0
}

func (c *cursor) read(row int64, batch *change.Batch, v *change.Value) error {
	if c.isList {
		return c.readList(row, batch, v)
	}
	if row != c.row || c.entry == c.entries {
		if err := c.seek(row); err != nil {
			return err
		}
	}
	c.row++
	c.entry++
	if c.defined > 0 && c.definitions[c.entry-1] != c.defined {
		*v = change.Value{State: change.Null}
		return nil
	}
	c.value++
	if !c.decode(v, c.plain(c.value-1), batch) {
		return errInexact
	}
	return nil
}

// seek moves to a row of a field that is no array, where each entry is a row.
func (c *cursor) seek(row int64) error {
	if left := int64(c.entries - c.entry); row-c.row >= left {
		c.row += left
		skipped, err := c.nextPage(row - c.row)
		if err != nil {
			return err
		}
		c.row += skipped
		c.entry, c.value = 0, 0
	}
	distance := int(row - c.row)
	if c.defined > 0 {
		c.value += bytes.Count(c.definitions[c.entry:c.entry+distance], []byte{c.defined})
	} else {
		c.value += distance
	}
	c.entry += distance
	c.row = row
	return nil
}

// readList goes through the entries, since only they tell where a row begins. A row may span pages.
func (c *cursor) readList(row int64, batch *change.Batch, v *change.Value) error {
	c.items = c.items[:0]
	isNull := false
	for c.entry < c.entries || c.place.values > 0 {
		if c.entry == c.entries {
			if _, err := c.nextPage(0); err != nil {
				return err
			}
			c.entry, c.value = 0, 0
		}
		if c.repetitions[c.entry] == 0 {
			if c.row > row {
				break
			}
			c.row++
		}
		level := c.definitions[c.entry]
		if c.row > row {
			isNull = level < c.emptyList
			if err := c.addItem(level, batch); err != nil {
				return err
			}
		}
		if level == c.defined {
			c.value++
		}
		c.entry++
	}
	if c.row <= row {
		return damaged("a column has too few rows")
	}
	if isNull {
		*v = change.Value{State: change.Null}
		return nil
	}
	list, items := batch.NewList(len(c.items))
	copy(items, c.items)
	*v = list
	return nil
}

func (c *cursor) addItem(level byte, batch *change.Batch) error {
	if level <= c.emptyList {
		return nil
	}
	c.items = append(c.items, change.Value{State: change.Null})
	if level < c.defined {
		return nil
	}
	plain := c.plain(c.value)
	if c.physical == format.ByteArray || c.physical == format.FixedLenByteArray {
		plain = batch.Keep(append(batch.Scratch, plain...)) // the next page takes this one's memory
	}
	if !c.decode(&c.items[len(c.items)-1], plain, batch) {
		return errInexact
	}
	return nil
}
