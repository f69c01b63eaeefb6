package miner

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"iter"

	"github.com/plainrow/plainrow/internal/base/spill"
)

// The values of OPERATION_CODE. Oracle's manual and its servers disagree on that of an erase.
const (
	Insert         = 1
	Delete         = 2
	Update         = 3
	DDL            = 5
	Start          = 6
	Commit         = 7
	ChooseLOB      = 9
	WriteLOB       = 10
	TrimLOB        = 11
	EraseLOBManual = 28
	EraseLOB       = 29
	MissingSCN     = 34
	Rollback       = 36
	BeginXML       = 68
	BeginString    = 91
	Unsupported    = 255
)

// Row is a row of V$LOGMNR_CONTENTS, with its continuations joined.
type Row struct {
	Operation, SCN, Thread int64
	// Millis is the Unix time, to the second.
	Millis int64
	// Container, Segment and Slot name a place that holds one transaction at a time, and Sequence tells those apart.
	Container, Segment, Slot, Sequence int64
	Object, Status                     int64
	// Undo is 1 for a row that takes back an earlier one.
	Undo int64
	// Record and Part are RS_ID and SSN, the place in its thread's log.
	Part                           int64
	Record                         []byte
	XID, Owner, Table, RowID, Info []byte
	SQL                            []byte
}

func (r *Row) numbers() [12]*int64 {
	return [...]*int64{
		&r.Operation, &r.SCN, &r.Thread, &r.Container, &r.Segment, &r.Slot, &r.Sequence,
		&r.Object, &r.Status, &r.Undo, &r.Part, &r.Millis,
	}
}

func (r *Row) texts() [7]*[]byte {
	return [...]*[]byte{&r.Record, &r.XID, &r.Owner, &r.Table, &r.RowID, &r.Info, &r.SQL}
}

func (r *Row) slot() slot { return slot{r.Container, r.Segment, r.Slot} }

// Ends reports whether the row is the last of its transaction.
func (r *Row) Ends() bool { return r.Operation == Commit || r.Operation == Rollback }

// RealRowID is empty for the placeholder of a row with LOBs, which names no file and no block.
func (r *Row) RealRowID() string {
	if len(r.RowID) == 18 && string(r.RowID[6:15]) == "AAAAAAAAA" {
		return ""
	}
	return string(r.RowID)
}

// Buffer holds rows, in memory until it is told to spill.
type Buffer struct {
	tail    []byte
	spilled spill.File
}

// NewBuffer spills into dir.
func NewBuffer(dir string) Buffer { return Buffer{spilled: spill.File{Dir: dir}} }

// InMemory is the bytes that Spill would free.
func (b *Buffer) InMemory() int { return len(b.tail) }

// Add copies a row.
func (b *Buffer) Add(r *Row) {
	start := len(b.tail)
	b.tail = append(b.tail, make([]byte, 8)...)
	for _, n := range r.numbers() {
		b.tail = binary.AppendVarint(b.tail, *n)
	}
	for _, text := range r.texts() {
		b.tail = append(binary.AppendUvarint(b.tail, uint64(len(*text))), *text...)
	}
	binary.LittleEndian.PutUint64(b.tail[start:], uint64(len(b.tail)-start-8))
}

// Spill moves the rows to disk.
func (b *Buffer) Spill() error {
	tail := b.tail
	b.tail = nil
	return b.spilled.Append(tail)
}

// Reset frees the memory and the disk.
func (b *Buffer) Reset() {
	b.tail = nil
	b.spilled.Reset()
}

// All yields the rows in order. Each is the caller's to keep.
func (b *Buffer) All() iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		var from io.Reader = bytes.NewReader(b.tail)
		if b.spilled.Size() > 0 {
			from = io.MultiReader(bufio.NewReader(b.spilled.Reader()), from)
		}
		for size := make([]byte, 8); ; {
			_, err := io.ReadFull(from, size)
			if errors.Is(err, io.EOF) {
				return
			}
			var data []byte
			if err == nil {
				data = make([]byte, binary.LittleEndian.Uint64(size))
				_, err = io.ReadFull(from, data)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(unpack(data), nil) {
				return
			}
		}
	}
}

func unpack(data []byte) *Row {
	r := new(Row)
	for _, n := range r.numbers() {
		value, size := binary.Varint(data)
		*n, data = value, data[size:]
	}
	for _, text := range r.texts() {
		length, size := binary.Uvarint(data)
		end := size + int(length)
		*text, data = data[size:end:end], data[end:]
	}
	return r
}
