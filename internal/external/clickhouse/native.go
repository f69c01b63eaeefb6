package clickhouse

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// The Native format is a series of blocks. A block has its numbers of columns and of rows, and then each column's
// name, type and values. Numbers are varints, and a string follows its length. A Nullable column first has one byte
// for each row, which is 1 for NULL.

// blockReader reads blocks of strings. Its memory grows with the bytes that arrive, not with the counts they claim.
type blockReader struct {
	in      *bufio.Reader
	columns []column
	rows    int
}

type column struct {
	// nulls is empty unless the column is Nullable.
	nulls []byte
	data  []byte
	// offsets has the start of each value in data, and the end of the last.
	offsets []int
}

const (
	maxColumns = 1 << 16
	maxCount   = 1<<31 - 1
)

var errMalformed = errors.New("it is not in the Native format")

// next reads a block. It returns io.EOF only between blocks.
func (b *blockReader) next() error {
	if _, err := b.in.Peek(1); err != nil {
		return err
	}
	err := b.readBlock()
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (b *blockReader) readBlock() error {
	width, err := b.readCount()
	if err != nil {
		return err
	}
	if b.rows, err = b.readCount(); err != nil {
		return err
	}
	if b.columns == nil && width > 0 && width <= maxColumns {
		b.columns = make([]column, width)
	}
	if width == 0 && b.rows == 0 {
		return nil
	}
	if width == 0 || width != len(b.columns) {
		return errMalformed
	}
	for i := range b.columns {
		if err := b.readColumn(&b.columns[i]); err != nil {
			return err
		}
	}
	return nil
}

func (b *blockReader) readColumn(c *column) error {
	name, err := b.appendString(nil)
	if err != nil {
		return err
	}
	kind, err := b.appendString(nil)
	if err != nil {
		return err
	}
	c.nulls, c.data, c.offsets = c.nulls[:0], c.data[:0], append(c.offsets[:0], 0)
	switch string(kind) {
	case "String":
	case "Nullable(String)":
		if c.nulls, err = b.appendBytes(c.nulls, b.rows); err != nil {
			return err
		}
	case "UInt8":
		return b.readDigits(c)
	default:
		return fmt.Errorf("its column %.40q has the type %.40q, not String", name, kind)
	}
	for range b.rows {
		if c.data, err = b.appendString(c.data); err != nil {
			return err
		}
		c.offsets = append(c.offsets, len(c.data))
	}
	return nil
}

// readDigits reads a UInt8, with which statements such as EXISTS say yes or no.
func (b *blockReader) readDigits(c *column) error {
	for range b.rows {
		number, err := b.in.ReadByte()
		if err != nil {
			return err
		}
		c.data = strconv.AppendUint(c.data, uint64(number), 10)
		c.offsets = append(c.offsets, len(c.data))
	}
	return nil
}

func (b *blockReader) readCount() (int, error) {
	n, err := binary.ReadUvarint(b.in)
	if err == nil && n > maxCount {
		return 0, errMalformed
	}
	return int(n), err
}

func (b *blockReader) appendString(to []byte) ([]byte, error) {
	length, err := b.readCount()
	if err != nil {
		return nil, err
	}
	return b.appendBytes(to, length)
}

func (b *blockReader) appendBytes(to []byte, n int) ([]byte, error) {
	for n > 0 {
		start, step := len(to), min(n, 1<<20)
		to = slices.Grow(to, step)[:start+step]
		if _, err := io.ReadFull(b.in, to[start:]); err != nil {
			return nil, err
		}
		n -= step
	}
	return to, nil
}

// appendRow lends the values of row i until the next block.
func (b *blockReader) appendRow(row [][]byte, i int) [][]byte {
	for n := range b.columns {
		row = append(row, b.columns[n].value(i))
	}
	return row
}

func (c *column) value(i int) []byte {
	start, end := c.offsets[i], c.offsets[i+1]
	switch {
	case len(c.nulls) > 0 && c.nulls[i] != 0:
		return nil
	case start == end:
		return []byte{}
	}
	return c.data[start:end:end]
}
