// Package spill holds on disk what is too large for memory. The bytes are not
// masked yet, so they are encrypted under a key that dies with the process.
package spill

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"slices"
)

const pieceSize = 256 << 10

// piece is one sealed run of bytes, of which the first kept count.
type piece struct {
	// start is its place among the bytes held, and offset that in the file.
	start        int64
	offset       int64
	sealed, kept int
}

// File is a sequence of bytes that can grow and shrink. Its zero value is empty, and uses the temporary directory.
type File struct {
	Dir string

	file   *os.File
	cipher cipher.AEAD
	pieces []piece
	size   int64
}

func explain(cause error) error {
	return fmt.Errorf("cannot hold data on disk: %w; make room, or choose another --spill-dir", cause)
}

// Size is the count of bytes held.
func (f *File) Size() int64 { return f.size }

func (f *File) create() error {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	block, err := aes.NewCipher(key)
	if err != nil {
		return err
	}
	if f.cipher, err = cipher.NewGCMWithRandomNonce(block); err != nil {
		return err
	}
	if f.file, err = os.CreateTemp(f.Dir, ".plainrow-spill-"); err != nil {
		return err
	}
	_ = os.Remove(f.file.Name()) // where an open file can lose its name, a crash leaves nothing behind
	return nil
}

// Append adds data to the end. Each call costs a write and some memory, so callers gather small parts first.
func (f *File) Append(data []byte) error {
	if f.file == nil {
		if err := f.create(); err != nil {
			return explain(err)
		}
	}
	var sealed []byte
	for part := range slices.Chunk(data, pieceSize) {
		sealed = f.cipher.Seal(sealed[:0], nil, part, nil)
		p := piece{start: f.size, sealed: len(sealed), kept: len(part)}
		if n := len(f.pieces); n > 0 {
			p.offset = f.pieces[n-1].offset + int64(f.pieces[n-1].sealed)
		}
		if _, err := f.file.WriteAt(sealed, p.offset); err != nil {
			return explain(err)
		}
		f.pieces, f.size = append(f.pieces, p), f.size+int64(len(part))
	}
	return nil
}

// Truncate keeps at most size bytes.
func (f *File) Truncate(size int64) {
	for f.size > size {
		last := &f.pieces[len(f.pieces)-1]
		cut := min(int64(last.kept), f.size-size)
		last.kept -= int(cut)
		f.size -= cut
		if last.kept == 0 {
			f.pieces = f.pieces[:len(f.pieces)-1]
		}
	}
}

// Reset empties the file and frees its disk space.
func (f *File) Reset() {
	if f.file != nil {
		_, _ = f.file.Close(), os.Remove(f.file.Name()) // its content is no longer needed
	}
	*f = File{Dir: f.Dir}
}

// Reader reads from the start. It is valid until the file changes.
func (f *File) Reader() io.Reader { return &reader{File: f, ahead: f.pieces} }

// ReaderFrom is Reader from the place where an Append began.
func (f *File) ReaderFrom(start int64) io.Reader {
	compare := func(p piece, start int64) int { return cmp.Compare(p.start, start) }
	i, _ := slices.BinarySearchFunc(f.pieces, start, compare)
	return &reader{File: f, ahead: f.pieces[i:]}
}

type reader struct {
	*File
	ahead               []piece
	sealed, plain, rest []byte
}

func (r *reader) Read(into []byte) (_ int, err error) {
	if len(r.rest) == 0 {
		if len(r.ahead) == 0 {
			return 0, io.EOF
		}
		p := r.ahead[0]
		r.sealed = slices.Grow(r.sealed[:0], p.sealed)[:p.sealed]
		if _, err := r.file.ReadAt(r.sealed, p.offset); err != nil {
			return 0, explain(err)
		}
		if r.plain, err = r.cipher.Open(r.plain[:0], nil, r.sealed, nil); err != nil {
			return 0, explain(err)
		}
		r.rest, r.ahead = r.plain[:p.kept], r.ahead[1:]
	}
	n := copy(into, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
