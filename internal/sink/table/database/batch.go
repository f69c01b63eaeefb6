package database

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/plainrow/plainrow/internal/base/spill"
	"github.com/plainrow/plainrow/internal/sink/table"
)

// step is one part of a segment: its kind, its flags, a layout's digest, and its records after their length.
// Pending batches hold this form, and it must not change.
type step struct {
	kind   stepKind
	flags  stepFlags
	layout *table.Layout
	// records is set for loadRows.
	records []byte
	// hasReads says that they are rows of a snapshot. It is not stored.
	hasReads bool
}

type stepKind byte

const (
	loadRows stepKind = iota + 1
	emptyTable
	// alterTable gives a table the step's layout.
	alterTable
	// retireTable is for a table that the source has dropped.
	retireTable
	// settleTable narrows the columns that are wider than their layout needs, if their values allow it.
	settleTable
)

// stepFlags hold all that a step needs to know of its run, since another run may apply it.
type stepFlags byte

const (
	// isReadAgain: the user has asked for all the table's rows again, so what is missing of it may be made anew.
	isReadAgain stepFlags = 1 << iota
	// followsRewrites: the source reads the table again if its key changes.
	followsRewrites
	// isFromEvents: a column that a layout lacks may still be there.
	isFromEvents
	// keepsDeleted is --deletes keep.
	keepsDeleted
)

func (s step) has(flag stepFlags) bool { return s.flags&flag != 0 }

// batch is all that was written since the last commit.
type batch struct {
	// sealed has the segments before the open one. The first are in memory, and the rest in the file.
	sealed []extent
	memory []byte
	file   spill.File
	open   []byte

	layouts map[table.Digest]*table.Layout
	// firstAlters has the first alterTable of each table.
	firstAlters []step
	altered     map[string]bool
}

// batchInMemory is the bytes of sealed segments past which they go to disk.
const batchInMemory = 24 << 20

type extent struct {
	start, length int64
	isInFile      bool
	// before is the bytes of all earlier segments.
	before int64
}

func newBatch(spillDir string) *batch {
	return &batch{
		file:    spill.File{Dir: spillDir},
		layouts: map[table.Digest]*table.Layout{},
		altered: map[string]bool{},
	}
}

func (b *batch) isEmpty() bool { return len(b.sealed) == 0 && len(b.open) == 0 }

func (b *batch) size() int64 { return b.sealedSize() + int64(len(b.open)) }

func (b *batch) sealedSize() int64 {
	if len(b.sealed) == 0 {
		return 0
	}
	last := b.sealed[len(b.sealed)-1]
	return last.before + last.length
}

// sealedFrom is the bytes of the sealed segments from a number on.
func (b *batch) sealedFrom(number int) int64 {
	if number >= len(b.sealed) {
		return 0
	}
	return b.sealedSize() - b.sealed[number].before
}

func (b *batch) reset() {
	b.sealed, b.memory = b.sealed[:0], b.memory[:0]
	b.file.Reset()
	b.open = recycle(b.open)
	b.firstAlters = nil
	clear(b.layouts)
	clear(b.altered)
}

// recycle lets go of a segment that one large row has inflated.
func recycle(segment []byte) []byte {
	if cap(segment) > 2*fullSegment {
		return nil
	}
	return segment[:0]
}

func (b *batch) add(s step) {
	b.layouts[s.layout.Digest] = s.layout
	b.open = append(s.appendHeader(b.open), s.records...)

	if s.kind == alterTable && !b.altered[s.layout.String()] {
		b.altered[s.layout.String()] = true
		b.firstAlters = append(b.firstAlters, s)
	}
}

// seal ends the open segment, if it has any step.
func (b *batch) seal() error {
	if len(b.open) == 0 {
		return nil
	}
	e := extent{start: int64(len(b.memory)), length: int64(len(b.open)), before: b.sealedSize()}
	if len(b.memory)+len(b.open) <= batchInMemory {
		b.memory = append(slices.Grow(b.memory, b.growth()), b.open...)
	} else {
		e.start, e.isInFile = b.file.Size(), true
		if err := b.file.Append(b.open); err != nil {
			return err
		}
	}
	b.sealed = append(b.sealed, e)
	b.open = recycle(b.open)
	return nil
}

// read copies a sealed segment into the memory of another.
func (b *batch) read(number int, spare []byte) (segment []byte, err error) {
	e := b.sealed[number]
	segment = slices.Grow(recycle(spare), int(e.length))[:e.length]
	if !e.isInFile {
		copy(segment, b.memory[e.start:])
		return segment, nil
	}
	_, err = io.ReadFull(b.file.ReaderFrom(e.start), segment)
	return segment, err
}

// each seals the open segment, and lends all in turn.
func (b *batch) each(visit func(number int, segment []byte) error) (err error) {
	if err := b.seal(); err != nil {
		return err
	}
	segment := b.open // it is empty, and stays so meanwhile
	for number := range b.sealed {
		if segment, err = b.read(number, segment); err != nil {
			return err
		}
		if err := visit(number, segment); err != nil {
			return err
		}
	}
	return nil
}

const lengthSize = 4

func (s step) appendHeader(dst []byte) []byte {
	dst = append(dst, byte(s.kind), byte(s.flags))
	dst = append(dst, s.layout.Digest[:]...)
	return binary.LittleEndian.AppendUint32(dst, uint32(len(s.records)))
}

// cutStep trusts the segment, which only add writes.
func cutStep(segment []byte, layouts map[table.Digest]*table.Layout) (s step, rest []byte) {
	const digestEnd = 2 + len(table.Digest{})
	s.kind, s.flags = stepKind(segment[0]), stepFlags(segment[1])
	s.layout = layouts[table.Digest(segment[2:digestEnd])]
	length := int(binary.LittleEndian.Uint32(segment[digestEnd:]))
	rest = segment[digestEnd+lengthSize:]
	s.records = rest[:length]
	return s, rest[length:]
}

// growth takes all the memory at once when a batch is no longer small, so that none is left behind as garbage.
func (b *batch) growth() int {
	if len(b.memory)+len(b.open) < worthLoading {
		return 0
	}
	return batchInMemory - len(b.memory)
}
