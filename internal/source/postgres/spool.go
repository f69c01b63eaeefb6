package postgres

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/plainrow/plainrow/internal/spill"
)

const spoolMemory = 4 << 20

// spool holds a query's rows, so that the query can end however slow the output is.
// The first bytes are in a file, if there are many, and the rest in memory.
type spool struct {
	file   spill.File
	memory []byte
}

// fill takes all the rows that next gives, up to its nil.
func (s *spool) fill(next func() ([]byte, error)) error {
	for {
		row, err := next()
		if row == nil {
			return err
		}
		s.memory = binary.LittleEndian.AppendUint32(s.memory, uint32(len(row)))
		if len(s.memory)+len(row) <= spoolMemory {
			s.memory = append(s.memory, row...)
			continue
		}
		if err := s.file.Append(s.memory); err != nil {
			return err
		}
		if err := s.file.Append(row); err != nil {
			return err
		}
		s.memory = s.memory[:0]
	}
}

// rows returns a function that lends each row in turn, and then gives nil.
func (s *spool) rows() func() ([]byte, error) {
	all := io.MultiReader(s.file.Reader(), bytes.NewReader(s.memory))
	header, row := make([]byte, 4), []byte{}
	return func() ([]byte, error) {
		_, err := io.ReadFull(all, header)
		if errors.Is(err, io.EOF) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		size := int(binary.LittleEndian.Uint32(header))
		row = slices.Grow(row[:0], size)[:size]
		_, err = io.ReadFull(all, row)
		return row, err
	}
}
