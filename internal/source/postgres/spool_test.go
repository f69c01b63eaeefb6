package postgres

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/plainrow/plainrow/internal/spill"
)

func TestSpoolGivesBackEveryRow(t *testing.T) {
	for seed := range uint64(8) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var rows [][]byte
		for i := range rng.IntN(40) {
			sizes := []int{0, 10, 100_000, spoolMemory / 3, spoolMemory + 1}
			rows = append(rows, bytes.Repeat([]byte{byte(i)}, sizes[rng.IntN(1+i%len(sizes))]))
		}
		rows = append(rows, nil)
		s, left := spool{file: spill.File{Dir: t.TempDir()}}, rows
		err := s.fill(func() ([]byte, error) {
			row := left[0]
			left = left[1:]
			return row, nil
		})
		if err != nil || len(s.memory) > spoolMemory {
			t.Fatalf("seed %d: %d bytes in memory, %v", seed, len(s.memory), err)
		}
		next := s.rows()
		for i, want := range rows {
			if got, err := next(); err != nil || !bytes.Equal(got, want) || (got == nil) != (want == nil) {
				t.Fatalf("seed %d: row %d has %d bytes, want %d; %v", seed, i, len(got), len(want), err)
			}
		}
		s.file.Reset()
	}
}
