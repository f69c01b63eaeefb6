package oracle

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/plainrow/plainrow/internal/spill"
)

// spoolMemory is the bytes of rows past which they go to disk.
const spoolMemory = 2 << 20

// spool holds the packed rows of one query, each after its length.
type spool struct {
	spilled spill.File
	tail    []byte
}

func newSpool(dir string) *spool { return &spool{spilled: spill.File{Dir: dir}} }

// fill copies all the rows that next gives, up to its nil.
func (s *spool) fill(next func() ([]byte, error)) error {
	for {
		row, err := next()
		if row == nil || err != nil {
			return err
		}
		s.tail = binary.AppendUvarint(s.tail, uint64(len(row)))
		s.tail = append(s.tail, row...)
		if len(s.tail) < spoolMemory {
			continue
		}
		if err := s.spilled.Append(s.tail); err != nil {
			return err
		}
		s.tail = s.tail[:0]
	}
}

// reader returns a function that lends the rows in order, and then gives nil.
func (s *spool) reader() func() ([]byte, error) {
	var all io.Reader = bytes.NewReader(s.tail)
	if s.spilled.Size() > 0 {
		all = io.MultiReader(s.spilled.Reader(), all)
	}
	from := bufio.NewReader(all)
	var row []byte
	return func() ([]byte, error) {
		size, err := binary.ReadUvarint(from)
		if errors.Is(err, io.EOF) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		row = slices.Grow(row[:0], int(size))[:size]
		_, err = io.ReadFull(from, row)
		return row, err
	}
}

func (s *spool) reset() { s.spilled.Reset() }
