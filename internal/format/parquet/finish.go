package parquet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/parquetfile"
)

// rowGroupBytes is larger than for a table, since few files are finished at once.
const rowGroupBytes = 32 << 20

// Finish turns a complete spool into Parquet. The same spool always gives the same bytes.
func Finish(to io.Writer, spool io.Reader) error {
	w, err := convert(to, spool)
	if err != nil {
		return err
	}
	_, err = w.Close()
	return err
}

// Preview is Finish for a spool that is being written. It makes a file of the whole blocks
// also where it returns ErrCutShort, unless the header is not whole.
func Preview(to io.Writer, spool io.Reader) error {
	w, err := convert(to, spool)
	if w == nil || err != nil && !errors.Is(err, ErrCutShort) {
		return err
	}
	if _, err := w.Close(); err != nil {
		return err
	}
	return err
}

// convert returns the writer even with an error, if it has read the header.
func convert(to io.Writer, spool io.Reader) (*parquetfile.Writer, error) {
	from := bufio.NewReaderSize(spool, 64<<10)
	h, err := readHeader(from)
	if err != nil {
		return nil, err
	}
	fields := h.fields()
	w, err := parquetfile.NewWriter(to, fields)
	if err != nil {
		return nil, err
	}
	w.Codec = h.Codec
	w.RowGroupBytes = rowGroupBytes

	var block []byte
	var batch change.Batch
	row := make([]change.Value, len(fields))
	for {
		block, err = readBlock(from, block)
		if errors.Is(err, io.EOF) {
			return w, nil
		}
		if err != nil {
			return w, err
		}
		for at := 0; at < len(block); {
			batch.Reset()
			for i := range row {
				if at = readValue(block, at, &fields[i].Type, &batch, &row[i]); at < 0 {
					return w, errDamaged
				}
			}
			if err := w.Write(&batch, row); err != nil {
				return w, err
			}
		}
	}
}

// readValue reads the value at an offset of a block, and returns the offset after it, or -1 if it is not whole.
// It sets only those parts of v that its type uses.
func readValue(block []byte, at int, t *change.Type, batch *change.Batch, v *change.Value) int {
	if at >= len(block) {
		return -1
	}
	if block[at] == null {
		v.State = change.Null
		return at + 1
	}
	if block[at] == noGroup {
		v.State = change.Missing
		return at + 1
	}
	at++
	v.State = change.Present
	switch t.Kind {
	case change.Float32, change.Float64, change.DateTime, change.Instant:
		if len(block)-at < 8 {
			return -1
		}
		v.Int = int64(binary.LittleEndian.Uint64(block[at:]))
		if t.Kind == change.DateTime || t.Kind == change.Instant {
			moment := parquetfile.Moment(v.Int, time.Microsecond)
			v.Int, v.Nanos = moment.Int, moment.Nanos
		}
		return at + 8
	case change.Bool, change.Int, change.Date:
		var n int
		if v.Int, n = binary.Varint(block[at:]); n <= 0 {
			return -1
		}
		return at + n
	default:
	}
	length, n := binary.Uvarint(block[at:])
	at += n
	if n <= 0 || length > uint64(len(block)-at) {
		return -1
	}
	if t.Kind == change.Array {
		return readItems(block, at, int(length), t.Element, batch, v)
	}
	v.Bytes = block[at : at+int(length)]
	return at + int(length)
}

func readItems(block []byte, at, count int, t *change.Type, batch *change.Batch, v *change.Value) int {
	list, _ := batch.NewList(count)
	for i := range count {
		var item change.Value
		if at = readValue(block, at, t, batch, &item); at < 0 {
			return -1
		}
		batch.Items(&list)[i] = item // a nested array may have moved the items
	}
	*v = list
	return at
}
