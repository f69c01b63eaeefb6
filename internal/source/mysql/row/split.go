package row

import (
	"math/bits"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/cursor"
)

// extent says how long a cell is: a fixed size, or a length of prefix bytes in front.
type extent struct {
	size, prefix int
	// tiny counts the signed TINYINT columns from this one on.
	// They are too many and too simple for a call each, so splitting decodes them.
	tiny int
}

func bit(bitmap []byte, i int) bool { return bitmap[uint(i)/8]>>(uint(i)%8)&1 != 0 }

// split sets rest to nil if the image is cut short.
func (r *Rows) split(b *change.Batch, present []byte) []change.Value {
	extents := r.image.extents
	count := 0
	for _, flags := range present {
		count += bits.OnesCount8(flags)
	}
	if spare := len(extents) % 8; spare != 0 {
		count -= bits.OnesCount8(present[len(present)-1] >> spare)
	}
	data, at := r.rest, (count+7)/8
	r.rest = nil
	if at > len(data) {
		return nil
	}
	cells, nulls := b.NewRow(len(extents)), data[:at]
	if count < len(extents) {
		nulls = spreadNulls(b, nulls, present, len(extents))
	}
	if at = splitCells(cells, extents, nulls, data, at); at < 0 {
		return nil
	}
	for i := 0; count < len(extents) && i < len(cells); i++ {
		if !bit(present, i) {
			cells[i].State = change.Missing
		}
	}
	r.rest = data[at:]
	return cells[:len(r.image.decoders)]
}

// spreadNulls turns a bitmap of the present columns into one of all, in which the others are NULL.
func spreadNulls(b *change.Batch, nulls, present []byte, columns int) []byte {
	all, n := b.Keep(append(b.Scratch, make([]byte, len(present))...)), 0
	for i := range columns {
		if bit(present, i) {
			n++
			if !bit(nulls, n-1) {
				continue
			}
		}
		all[i/8] |= 1 << (i % 8)
	}
	return all
}

// nextBit finds the first set bit from one on, or else gives end.
func nextBit(bitmap []byte, from, end int) int {
	for at := uint(from); at < uint(end); at += 8 - at%8 {
		if flags := bitmap[at/8] >> (at % 8); flags != 0 {
			return min(int(at)+bits.TrailingZeros8(flags), end)
		}
	}
	return end
}

// splitCells returns where the cells end in data, or -1 if they are cut short.
func splitCells(cells []change.Value, extents []extent, nulls, data []byte, at int) int {
	for i := 0; i < len(cells) && at >= 0; i++ {
		null := nextBit(nulls, i, len(cells))
		at = splitPresent(cells[i:null], extents[i:null], data, at)
		i = null
		if i < len(cells) {
			cells[i].Lend(nil)
			cells[i].State = change.Null
		}
	}
	return at
}

func splitPresent(cells []change.Value, extents []extent, data []byte, at int) int {
	cells = cells[:len(extents)]
	for i := 0; i < len(extents); i++ {
		e := &extents[i]
		size := e.size
		switch {
		case e.tiny > 0:
			if size = min(e.tiny, len(cells)-i); size > len(data)-at {
				return -1
			}
			splitTiny(cells[i:i+size], data[at:at+size])
			i, at = i+size-1, at+size
			continue
		case e.prefix > len(data)-at:
			return -1
		case e.prefix > 0:
			size, at = int(cursor.Little(data[at:at+e.prefix])), at+e.prefix
		}
		if uint(size) > uint(len(data)-at) {
			return -1
		}
		cells[i].Lend(data[at : at+size])
		at += size
	}
	return at
}

// splitTiny is not inlined, so that its loop has the registers to itself.
//
//go:noinline
func splitTiny(cells []change.Value, data []byte) {
	cells = cells[:len(data)]
	for n, value := range data {
		cells[n].Lend(data[n : n+1 : n+1])
		cells[n].Int = int64(int8(value))
	}
}
