package icebergread

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/plainrow/plainrow/change"
)

const (
	// A batch ends at one of these sizes.
	batchValues = 16 << 10
	batchBytes  = 1 << 20
	// readAhead is shared by all columns. Each read may be a request to a store.
	readAhead = 16 << 20
)

// readParquet finds the columns by their IDs, and counts the rows. It holds one page of each column at a time.
func readParquet(
	from io.ReaderAt, size int64, columns []change.Column, take func(*change.Batch) error,
) (rows int64, err error) {
	defer func() {
		if failure := recover(); failure != nil { // the library panics on some damaged files
			err = fmt.Errorf("it may be damaged: %v", failure)
		}
	}()
	buffer := parquet.ReadBufferSize(int(min(size, 1<<20, readAhead/int64(len(columns)))))
	file, err := parquet.OpenFile(from, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), buffer)
	if err != nil {
		return 0, err
	}
	inFile := file.Root().Columns()
	if slices.ContainsFunc(inFile, func(c *parquet.Column) bool { return c.ID() == 0 }) {
		return 0, errors.New("its columns have no field ids")
	}
	cursors := make([]*cursor, len(columns))
	for i, column := range columns {
		at := slices.IndexFunc(inFile, func(c *parquet.Column) bool { return c.ID() == column.ID })
		if at < 0 {
			continue // the column was added later
		}
		if cursors[i], err = newCursor(column, inFile[at]); err != nil {
			return 0, fmt.Errorf("column %s: %w", column.Name, err)
		}
	}
	for _, group := range file.RowGroups() {
		if err := readGroup(group, cursors, take); err != nil {
			return 0, err
		}
		rows += group.NumRows()
	}
	return rows, nil
}

// readGroup gives NULL where a cursor is nil.
func readGroup(group parquet.RowGroup, cursors []*cursor, take func(*change.Batch) error) error {
	for _, c := range cursors {
		if c != nil {
			c.open(group)
			defer c.close()
		}
	}
	batch := new(change.Batch)
	for range group.NumRows() {
		if err := appendRow(batch, cursors); err != nil {
			return err
		}
		if len(batch.Changes)*len(cursors) < batchValues && len(batch.Scratch) < batchBytes {
			continue
		}
		if err := take(batch); err != nil {
			return err
		}
		batch.Reset()
	}
	return take(batch)
}

func appendRow(batch *change.Batch, cursors []*cursor) (err error) {
	row := batch.NewRow(len(cursors))
	for i, c := range cursors {
		row[i] = change.Value{State: change.Null}
		if c == nil {
			continue
		}
		if row[i], err = c.next(batch); err != nil {
			return fmt.Errorf("column %s: %w", c.column.Name, err)
		}
	}
	batch.Changes = append(batch.Changes, change.Change{Op: change.Read, Row: row})
	return nil
}

// cursor reads one column of a row group, a row at a time.
type cursor struct {
	column change.Column
	leaf   *parquet.Column
	decode decoder
	// emptyLevel is the definition level of a list with no items. Below it, the list is NULL.
	emptyLevel int

	reader parquet.ColumnChunkValueReader
	// ahead is the part of buffer that is not taken yet. Its bytes last until the next read.
	ahead  []parquet.Value
	buffer [64]parquet.Value
	items  []change.Value
}

func newCursor(column change.Column, inFile *parquet.Column) (c *cursor, err error) {
	c = &cursor{column: column, leaf: inFile}
	for len(c.leaf.Columns()) == 1 {
		c.leaf = c.leaf.Columns()[0]
	}
	if inFile.Optional() {
		c.emptyLevel = 1
	}
	itemType, depth := column.Type, 0
	if itemType.Kind == change.Array {
		itemType, depth = *itemType.Element, 1
	}
	if !c.leaf.Leaf() || c.leaf.MaxRepetitionLevel() != depth {
		return nil, fmt.Errorf("the file does not have it as %s", column.Native)
	}
	if c.decode = decoderFor(itemType, c.leaf.Type()); c.decode == nil {
		return nil, fmt.Errorf("the file's %s cannot be read as %s", c.leaf.Type(), column.Native)
	}
	return c, nil
}

func (c *cursor) open(group parquet.RowGroup) {
	c.reader = parquet.NewColumnChunkValueReader(group.ColumnChunks()[c.leaf.Index()])
	c.ahead = nil
}

func (c *cursor) close() { _ = c.reader.Close() } // it was only read

// peek returns nil after the last value.
func (c *cursor) peek() (*parquet.Value, error) {
	if len(c.ahead) == 0 {
		n, err := c.reader.ReadValues(c.buffer[:])
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		c.ahead = c.buffer[:n]
	}
	if len(c.ahead) == 0 {
		return nil, nil
	}
	return &c.ahead[0], nil
}

// take returns the value that peek has shown.
func (c *cursor) take(batch *change.Batch) change.Value {
	v := c.ahead[0]
	c.ahead = c.ahead[1:]
	if v.DefinitionLevel() < c.leaf.MaxDefinitionLevel() {
		return change.Value{State: change.Null}
	}
	return c.decode(batch, v)
}

func (c *cursor) next(batch *change.Batch) (change.Value, error) {
	first, err := c.peek()
	if err != nil {
		return change.Value{}, err
	}
	if first == nil {
		return change.Value{}, errors.New("it has fewer values than there are rows")
	}
	level := first.DefinitionLevel()
	value := c.take(batch)
	if c.column.Type.Kind != change.Array || level < c.emptyLevel {
		return value, nil
	}
	c.items = c.items[:0]
	if level > c.emptyLevel {
		c.items = append(c.items, value)
	}
	return c.finishList(batch)
}

// finishList adds the items that follow the first.
func (c *cursor) finishList(batch *change.Batch) (change.Value, error) {
	for {
		item, err := c.peek()
		if err != nil {
			return change.Value{}, err
		}
		if item == nil || item.RepetitionLevel() == 0 {
			break
		}
		c.items = append(c.items, c.take(batch))
	}
	list, room := batch.NewList(len(c.items))
	copy(room, c.items)
	return list, nil
}
