package spill

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestRowsComeBackWhole(t *testing.T) {
	for seed := range uint64(8) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var rows [][]byte
		for i := range rng.IntN(40) {
			sizes := []int{0, 10, 100_000, RowsInMemory / 3, RowsInMemory + 1}
			rows = append(rows, bytes.Repeat([]byte{byte(i)}, sizes[rng.IntN(1+i%len(sizes))]))
		}
		rows = append(rows, nil)
		s, left := NewRows(t.TempDir()), rows
		err := s.Fill(func() ([]byte, error) {
			row := left[0]
			left = left[1:]
			return row, nil
		})
		if err != nil || len(s.memory) > RowsInMemory {
			t.Fatalf("seed %d: %d bytes in memory, %v", seed, len(s.memory), err)
		}
		next := s.Reader()
		for i, want := range rows {
			if got, err := next(); err != nil || !bytes.Equal(got, want) || (got == nil) != (want == nil) {
				t.Fatalf("seed %d: row %d has %d bytes, want %d; %v", seed, i, len(got), len(want), err)
			}
		}
		var visited int
		var size int64
		err = s.Each(func(row []byte) error {
			if !bytes.Equal(row, rows[visited]) {
				t.Errorf("seed %d: Each gives %d bytes for row %d", seed, len(row), visited)
			}
			visited++
			size += int64(headerSize + len(row))
			return nil
		})
		if err != nil || visited != len(rows)-1 || size != s.Size() {
			t.Errorf("seed %d: Each gives %d rows, and %d of %d bytes: %v", seed, visited, size, s.Size(), err)
		}
		s.Reset()
		if s.Size() != 0 {
			t.Errorf("seed %d: %d bytes are left", seed, s.Size())
		}
	}
}
