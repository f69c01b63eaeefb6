package verify

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/spill"
)

// side says where an entry comes from. Entries are added in this order.
type side byte

const (
	firstOutput side = iota
	firstRead
	laterOutput
	secondRead
)

// identity is a hash of a key, or of a whole row where there is none.
type identity [2]uint64

// entry is a record of the output or a row of the database, reduced to hashes.
type entry struct {
	id   identity
	side side
	op   change.Op
	// stream and index are a record's place. Seq orders records of different streams.
	stream     int32
	index, seq int64
	label      []byte
	// digests holds one for each column, and earlier those of readback.Reader.Earlier.
	digests, earlier []digest
}

// digest is the hash of a value, with flags in its lowest bits.
type digest uint64

const (
	// These mark a value of those fits of package readback.
	foreign digest = 1 << iota
	rounded
	// early marks one of them that may have been written before its column got its present type.
	early
	// unknown marks a value that no record has carried.
	unknown
	flags = foreign | rounded | early | unknown
)

func (e *entry) append(dst []byte) []byte {
	dst = append(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, e.id[0]), e.id[1]), byte(e.side), byte(e.op))
	for _, n := range [...]int64{int64(e.stream), e.index, e.seq, int64(len(e.label)), int64(len(e.digests)), int64(len(e.earlier))} {
		dst = binary.AppendVarint(dst, n)
	}
	dst = append(dst, e.label...)
	for _, digests := range [...][]digest{e.digests, e.earlier} {
		for _, d := range digests {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(d))
		}
	}
	return dst
}

// parse is the inverse of append. The entry owns its digests, and borrows its label.
func (e *entry) parse(data []byte) {
	e.id, e.side, e.op = identity{binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[8:])}, side(data[16]), change.Op(data[17])
	data = data[18:]
	var numbers [6]int64
	for i := range numbers {
		var size int
		numbers[i], size = binary.Varint(data)
		data = data[size:]
	}
	e.stream, e.index, e.seq, e.label, data = int32(numbers[0]), numbers[1], numbers[2], data[:numbers[3]], data[numbers[3]:]
	all := make([]digest, numbers[4]+numbers[5])
	for i := range all {
		all[i] = digest(binary.LittleEndian.Uint64(data[8*i:]))
	}
	e.digests, e.earlier = all[:numbers[4]], all[numbers[4]:]
}

const (
	// Each level of a ledger sorts by seven more bits of the identity.
	bucketBits = 7
	// deepest ends the splitting of a bucket that one key's many records fill. Those need no memory.
	deepest = 3
	// bufferSize is what a bucket holds in memory, so that a small table needs no disk.
	bufferSize = 64 << 10
)

// groupBytes is the most entries that are compared at a time.
var groupBytes int64 = 8 << 20

// ledger holds any number of entries, and gives them back in groups that have all entries of their keys.
type ledger struct {
	files   [1 << bucketBits]spill.File
	buffers [1 << bucketBits][]byte
	level   int
	scratch []byte
}

func newLedger(spillDir string, level int) *ledger {
	l := &ledger{level: level}
	for i := range l.files {
		l.files[i].Dir = spillDir
	}
	return l
}

func (l *ledger) close() {
	for i := range l.files {
		l.files[i].Reset()
	}
}

func (l *ledger) add(e *entry) error {
	l.scratch = e.append(l.scratch[:0])
	return l.put(l.scratch)
}

func (l *ledger) put(data []byte) (err error) {
	i := binary.LittleEndian.Uint64(data) >> (l.level * bucketBits) % (1 << bucketBits)
	if len(l.buffers[i])+binary.MaxVarintLen32+len(data) > bufferSize {
		err, l.buffers[i] = l.files[i].Append(l.buffers[i]), l.buffers[i][:0]
	}
	l.buffers[i] = append(binary.AppendUvarint(l.buffers[i], uint64(len(data))), data...)
	return err
}

// each lends the entries of each group in the order of their adding, and then ends the group.
func (l *ledger) each(take func(*entry), endGroup func() error) (err error) {
	var e entry
	for i := 0; i < len(l.files) && err == nil; i++ {
		if l.files[i].Size() > groupBytes && l.level < deepest {
			finer := newLedger(l.files[i].Dir, l.level+1)
			if err = l.read(i, finer.put); err == nil {
				err = finer.each(take, endGroup)
			}
			finer.close()
		} else if len(l.buffers[i]) > 0 {
			err = cmp.Or(l.read(i, func(data []byte) error {
				e.parse(data)
				take(&e)
				return nil
			}), endGroup())
		}
	}
	return err
}

func (l *ledger) read(bucket int, take func([]byte) error) error {
	for entries := bufio.NewReader(io.MultiReader(l.files[bucket].Reader(), bytes.NewReader(l.buffers[bucket]))); ; {
		size, err := binary.ReadUvarint(entries)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		l.scratch = slices.Grow(l.scratch[:0], int(size))[:size]
		if _, err := io.ReadFull(entries, l.scratch); err != nil {
			return err
		}
		if err := take(l.scratch); err != nil {
			return err
		}
	}
}
