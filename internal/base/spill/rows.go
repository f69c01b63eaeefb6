package spill

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// RowsInMemory is the bytes of rows past which they go to disk.
const RowsInMemory = 4 << 20

// Rows holds a query's rows, so that the query can end however slow the output is.
// The first bytes are in a file, if there are many, and the rest in memory.
type Rows struct {
	file   File
	memory []byte
}

// NewRows returns no rows, which go to a directory if they become many.
func NewRows(dir string) *Rows { return &Rows{file: File{Dir: dir}} }

// Fill takes all the rows that next gives, up to its nil.
func (s *Rows) Fill(next func() ([]byte, error)) error {
	for {
		row, err := next()
		if row == nil || err != nil {
			return err
		}
		s.memory = binary.LittleEndian.AppendUint32(s.memory, uint32(len(row)))
		if len(s.memory)+len(row) <= RowsInMemory {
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

// Reader returns a function that lends each row in turn, and then gives nil.
func (s *Rows) Reader() func() ([]byte, error) {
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

// Close frees the disk space.
func (s *Rows) Close() { s.file.Reset() }
