package cascade

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

const (
	loadFile = "load.tmp"
	// bucketBytes is what a bucket gathers before it goes to the file.
	bucketBytes = 16 << 10
)

// Loader fills new generations. Keys in random order would make the store rewrite itself over and over. So they
// first go to a file, in buckets by the first byte of their digest, and then into the store bucket by bucket.
// Nothing is journaled, since no stored mark has these generations.
type Loader struct {
	rows rowStore
	file *os.File
	size int64

	generation uint32
	buckets    [256][]byte
	// pieces holds the parts of the file that each generation's buckets have.
	pieces map[uint32]*[256][]piece
}

type piece struct {
	offset int64
	size   int
}

// NewLoader returns a loader, which the caller closes. An index has one at a time.
func (x *Index) NewLoader() (*Loader, error) {
	file, err := os.OpenFile(filepath.Join(x.path, loadFile), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot fill the index of cascades: %w", err)
	}
	return &Loader{rows: rowStore{index: x}, file: file, pieces: map[uint32]*[256][]piece{}}, nil
}

// Begin starts the generation that takes the next rows.
func (l *Loader) Begin() (generation uint32, err error) {
	if err := l.flushAll(); err != nil {
		return 0, err
	}
	l.generation = l.rows.index.NewGeneration()
	l.pieces[l.generation] = new([256][]piece)
	return l.generation, nil
}

// Add takes a row that has all kept cells.
func (l *Loader) Add(t *Table, row Row) error {
	s := &l.rows
	r, err := s.seal(t, row)
	if err != nil {
		return err
	}
	s.key = rowKey(s.key[:0], l.generation, r.id)
	if err := l.put(r.id[0], s.key, r.sealed); err != nil {
		return err
	}
	for _, reference := range r.references {
		s.key = referenceKey(s.key[:0], l.generation, reference, r.id)
		if err := l.put(reference[0], s.key, present); err != nil {
			return err
		}
	}
	return nil
}

func (l *Loader) put(bucket byte, key, value []byte) error {
	l.buckets[bucket] = appendField(appendField(l.buckets[bucket], key), value)
	if len(l.buckets[bucket]) < bucketBytes {
		return nil
	}
	return l.flush(bucket)
}

func (l *Loader) flush(bucket byte) error {
	data := l.buckets[bucket]
	if len(data) == 0 {
		return nil
	}
	if _, err := l.file.Write(data); err != nil {
		return fmt.Errorf("cannot fill the index of cascades: %w", err)
	}
	pieces := l.pieces[l.generation]
	pieces[bucket] = append(pieces[bucket], piece{l.size, len(data)})
	l.size += int64(len(data))
	l.buckets[bucket] = data[:0]
	if cap(data) > 2*bucketBytes {
		l.buckets[bucket] = nil // a large row has grown it
	}
	return nil
}

func (l *Loader) flushAll() error {
	for bucket := range l.buckets {
		if err := l.flush(byte(bucket)); err != nil {
			return err
		}
	}
	return nil
}

// Store puts a generation's rows into the index. No row may be added to it afterwards.
func (l *Loader) Store(ctx context.Context, generation uint32) error {
	if err := l.flushAll(); err != nil {
		return err
	}
	var data []byte
	for _, pieces := range l.pieces[generation] {
		for _, p := range pieces {
			if err := ctx.Err(); err != nil {
				return err
			}
			data = slices.Grow(data[:0], p.size)[:p.size]
			if _, err := l.file.ReadAt(data, p.offset); err != nil {
				return fmt.Errorf("cannot fill the index of cascades: %w", err)
			}
			if err := l.storePiece(data); err != nil {
				return err
			}
		}
	}
	// The next mark must be one that an index without these rows cannot reach.
	return l.rows.index.commit()
}

func (l *Loader) storePiece(data []byte) error {
	x := l.rows.index
	batch := x.db.NewBatch()
	for len(data) > 0 {
		var key, value []byte
		key, data = cutField(data)
		value, data = cutField(data)
		if value == nil {
			return x.unreadable(errDamaged)
		}
		_ = batch.Set(key, value, nil)
	}
	x.mutex.Lock()
	defer x.mutex.Unlock()
	return x.writeOnce(batch, pebble.NoSync)
}

// Close removes the file.
func (l *Loader) Close() {
	_ = l.file.Close()
	_ = os.Remove(l.file.Name())
}
