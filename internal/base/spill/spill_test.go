package spill

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
)

func TestFileActsAsASliceAndHidesItsContent(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	file, want := File{Dir: t.TempDir()}, []byte{}
	defer file.Reset()
	for step := range 60 {
		if step%3 == 2 {
			want = want[:rng.IntN(len(want)+1)]
			file.Truncate(int64(len(want)))
		} else {
			more := bytes.Repeat([]byte("secret"+string(rune('a'+step))), rng.IntN(pieceSize/3))
			if want = append(want, more...); file.Append(more) != nil {
				t.Fatal("cannot append")
			}
		}
		if got, err := io.ReadAll(file.Reader()); err != nil || !bytes.Equal(got, want) || file.Size() != int64(len(want)) {
			t.Fatalf("step %d: read %d bytes, want %d: %v", step, len(got), len(want), err)
		}
		if onDisk, _ := io.ReadAll(io.NewSectionReader(file.file, 0, 1<<40)); len(onDisk) < len(want) || bytes.Contains(onDisk, []byte("secret")) {
			t.Fatalf("step %d: the disk has %d bytes, or clear ones", step, len(onDisk))
		}
	}
}
