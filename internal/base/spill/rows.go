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

// headerSize is that of the length before each row.
const headerSize = 4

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
		if err := s.Add(row); err != nil {
			return err
		}
	}
}

// Add copies a row to the end.
func (s *Rows) Add(row []byte) error {
	s.memory = binary.LittleEndian.AppendUint32(s.memory, uint32(len(row)))
	if len(s.memory)+len(row) <= RowsInMemory {
		s.memory = append(s.memory, row...)
		return nil
	}
	if err := s.file.Append(s.memory); err != nil {
		return err
	}
	s.memory = s.memory[:0]
	return s.file.Append(row)
}

// Size is the bytes held, in memory and on disk, with headerSize for each row.
func (s *Rows) Size() int64 { return s.file.Size() + int64(len(s.memory)) }

// Each lends each row in turn, until visit fails. While none is on disk, it copies nothing.
func (s *Rows) Each(visit func(row []byte) error) error {
	if s.file.Size() > 0 {
		return s.eachFromDisk(visit)
	}
	for rest := s.memory; len(rest) > 0; {
		end := headerSize + int(binary.LittleEndian.Uint32(rest))
		if err := visit(rest[headerSize:end:end]); err != nil {
			return err
		}
		rest = rest[end:]
	}
	return nil
}

func (s *Rows) eachFromDisk(visit func(row []byte) error) error {
	next := s.Reader()
	for {
		row, err := next()
		if row == nil || err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
}

// Reader returns a function that lends each row in turn, and then gives nil.
func (s *Rows) Reader() func() ([]byte, error) {
	all := io.MultiReader(s.file.Reader(), bytes.NewReader(s.memory))
	header, row := make([]byte, headerSize), []byte{}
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

// Reset drops all rows. It frees the disk space, and keeps the memory for the next rows.
func (s *Rows) Reset() {
	s.file.Reset()
	s.memory = s.memory[:0]
}

// Close frees the disk space.
func (s *Rows) Close() { s.file.Reset() }
