package table

import (
	"encoding/binary"

	"github.com/plainrow/plainrow/change"
)

// record is one packed change: its action, whether it is partial, and the key and the row, each after its length.
type record struct {
	action action
	// isPartial says that a value of the row is Missing.
	isPartial bool
	key, row  []byte
}

type action byte

// Batches that wait in a destination hold these numbers.
const (
	// insert is a row whose key is believed to be free.
	insert action = iota + 1
	update
	remove
	// leave is the old key of a row whose key changes, and whose next record lacks values.
	leave
)

const lengthSize = 4

func (l *Layout) appendRecord(dst []byte, a action, batch *change.Batch, row []change.Value, withRow bool) []byte {
	isPartial := byte(0)
	if hasMissing(row) {
		isPartial = 1
	}
	dst = append(dst, byte(a), isPartial)

	start := len(dst)
	dst = l.appendKey(append(dst, 0, 0, 0, 0), batch, row)
	setLength(dst[start:])

	start = len(dst)
	dst = append(dst, 0, 0, 0, 0)
	if withRow {
		dst = l.AppendRow(dst, batch, row)
	}
	setLength(dst[start:])
	return dst
}

func setLength(part []byte) { binary.LittleEndian.PutUint32(part, uint32(len(part)-lengthSize)) }

func cutPart(data []byte) (part, rest []byte) {
	end := lengthSize + int(binary.LittleEndian.Uint32(data))
	return data[lengthSize:end:end], data[end:]
}

func cutRecord(data []byte) (r record, rest []byte) {
	r.action, r.isPartial = action(data[0]), data[1] != 0
	r.key, rest = cutPart(data[2:])
	r.row, rest = cutPart(rest)
	return r, rest
}

func hasMissing(row []change.Value) bool {
	for i := range row {
		if row[i].State == change.Missing {
			return true
		}
	}
	return false
}
