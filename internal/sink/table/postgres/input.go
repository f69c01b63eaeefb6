package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// input is rows on their way to the server.
type input struct {
	database.Rows
	codecs []*codec
	// inText marks the fields that statements get as text, and cast.
	inText []bool
}

func (d *dialect) newInput(rows database.Rows) (*input, error) {
	in := &input{Rows: rows, codecs: make([]*codec, len(rows.Fields)), inText: make([]bool, len(rows.Fields))}
	for i, field := range rows.Fields {
		c, err := d.codecFor(field)
		if err != nil {
			return nil, err
		}
		in.codecs[i], in.inText[i] = c, c.binary == nil
	}
	return in, nil
}

func (in *input) misfit(field int) error {
	return fmt.Errorf("column %s of the type %s cannot hold a value", in.Fields[field].Name, in.Fields[field].Type)
}

// appendCell appends a value behind its length, as binary COPY and binary arrays both have it.
func (c *codec) appendCell(dst []byte, batch *change.Batch, v *change.Value, inText bool) (_ []byte, ok bool) {
	dst = append(dst, 0xff, 0xff, 0xff, 0xff)
	if v.State == change.Null {
		return dst, true
	}
	start := len(dst)
	switch {
	case inText:
		dst, ok = c.appendText(dst, batch, v)
	case v.State == change.Present && c.adapt == nil: // most values, which are spared two calls
		dst, ok = c.binary(dst, batch, v), true
	default:
		dst, ok = c.appendBinary(dst, batch, v)
	}
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst, ok
}

// param is the array of a field's values.
func (in *input) param(field int) string {
	item := "text"
	if !in.inText[field] {
		item = in.codecs[field].column.unlimited()
	}
	return "$" + strconv.Itoa(field+1) + "::" + item + "[]"
}

// rows is an item of FROM by the name r. Its column n numbers the rows.
func (in *input) rows() string {
	calls := make([]string, len(in.Fields))
	names := make([]string, len(in.Fields))
	for i := range in.Fields {
		calls[i] = "pg_catalog.unnest(" + in.param(i) + ")"
		names[i] = "f" + strconv.Itoa(i)
	}
	return "ROWS FROM (" + strings.Join(calls, ", ") + ") WITH ORDINALITY r (" + strings.Join(names, ", ") + ", n)"
}

// value is a field of r, in its column's type. The column applies its own limits, and fails where a cast would cut.
func (in *input) value(field int) string {
	value := "r.f" + strconv.Itoa(field)
	if in.inText[field] {
		return value + "::" + in.codecs[field].column.unlimited()
	}
	return value
}

// One statement takes about so much, which bounds the memory at both ends.
const (
	mostChunkRows  = 16 << 10
	mostChunkBytes = 2 << 20
)

// The places in the header of a binary array of one dimension.
const (
	arrayTypeAt     = 8
	arrayLengthAt   = 12
	arrayHeaderSize = 20
)

// encode fills one array for each field with rows from start on, and returns where it has stopped.
func (in *input) encode(arrays [][]byte, start int) (end int, err error) {
	for i, c := range in.codecs {
		header := [arrayHeaderSize]byte{3: 1, arrayHeaderSize - 1: 1} // one dimension, which begins at 1
		oid := c.column.oid
		if in.inText[i] {
			oid = textOID
		}
		binary.BigEndian.PutUint32(header[arrayTypeAt:], oid)
		arrays[i] = append(arrays[i][:0], header[:]...)
	}
	size := 0
	for end = start; end < min(in.Count, start+mostChunkRows) && size < mostChunkBytes; end++ {
		values := in.At(end)
		size = 0
		for i, c := range in.codecs {
			var ok bool
			arrays[i], ok = c.appendCell(arrays[i], in.Batch, &values[i], in.inText[i])
			if !ok && in.inText[i] {
				return 0, in.misfit(i)
			}
			if !ok {
				in.inText[i] = true
				return in.encode(arrays, start)
			}
			size += len(arrays[i])
		}
	}
	for _, array := range arrays {
		binary.BigEndian.PutUint32(array[arrayLengthAt:], uint32(end-start))
	}
	return end, nil
}

// apply runs the statements that write returns on one chunk of rows after another.
// It returns how many rows the last statement has changed in all.
func (c *conn) apply(
	ctx context.Context, table *database.Table, rows database.Rows, write func(*input) []string,
) (changed int, err error) {
	in, err := c.newInput(rows)
	if err != nil {
		return 0, inTable(table.Name, err)
	}
	for len(c.arrays) < len(rows.Fields) {
		c.arrays = append(c.arrays, nil)
	}
	defer c.trimBuffers()
	arrays := c.arrays[:len(rows.Fields)]
	for start := 0; start < rows.Count; {
		if start, err = in.encode(arrays, start); err != nil {
			return 0, inTable(table.Name, err)
		}
		// A plan that is made for a nearly empty table may read a partial index whole, so it is not kept.
		isReused := table.Identity != database.ByKeyOrHash
		var statements []statement
		for _, sql := range write(in) {
			statements = append(statements, statement{sql: sql, params: arrays, reused: isReused})
		}
		result, err := c.run(ctx, statements...)
		if err != nil {
			return 0, inTable(table.Name, err)
		}
		changed += int(result.CommandTag.RowsAffected())
	}
	return changed, nil
}

// trimBuffers lets go of memory that large rows have inflated.
func (c *conn) trimBuffers() {
	size := cap(c.copyBuffer)
	for _, array := range c.arrays {
		size += cap(array)
	}
	if size > 4*mostChunkBytes {
		c.arrays, c.copyBuffer = nil, nil
	}
}
