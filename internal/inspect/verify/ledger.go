package verify

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/plainrow/plainrow/internal/base/spill"
)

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

func (l *ledger) put(data []byte) error {
	i := binary.LittleEndian.Uint64(data) >> (l.level * bucketBits) % (1 << bucketBits)
	if len(l.buffers[i])+binary.MaxVarintLen32+len(data) > bufferSize {
		if err := l.files[i].Append(l.buffers[i]); err != nil {
			return err
		}
		l.buffers[i] = l.buffers[i][:0]
	}
	l.buffers[i] = binary.AppendUvarint(l.buffers[i], uint64(len(data)))
	l.buffers[i] = append(l.buffers[i], data...)
	return nil
}

// each lends the entries of each group in the order of their adding, and then ends the group.
func (l *ledger) each(take func(*entry), endGroup func() error) error {
	for bucket := range l.files {
		if err := l.eachIn(bucket, take, endGroup); err != nil {
			return err
		}
	}
	return nil
}

// eachIn is each for one bucket, which is one group unless it is too large.
func (l *ledger) eachIn(bucket int, take func(*entry), endGroup func() error) error {
	if l.files[bucket].Size() > groupBytes && l.level < deepest {
		finer := newLedger(l.files[bucket].Dir, l.level+1)
		defer finer.close()
		if err := l.read(bucket, finer.put); err != nil {
			return err
		}
		return finer.each(take, endGroup)
	}
	if len(l.buffers[bucket]) == 0 {
		return nil
	}
	var e entry
	err := l.read(bucket, func(data []byte) error {
		e.parse(data)
		take(&e)
		return nil
	})
	if err != nil {
		return err
	}
	return endGroup()
}

func (l *ledger) read(bucket int, take func([]byte) error) error {
	entries := bufio.NewReader(io.MultiReader(l.files[bucket].Reader(), bytes.NewReader(l.buffers[bucket])))
	for {
		size, err := binary.ReadUvarint(entries)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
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
