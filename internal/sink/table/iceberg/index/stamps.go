package index

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"

	"github.com/plainrow/plainrow/internal/base/durable"
)

// stampsFile holds a checksum, and then stamps as JSON. Another layout of the store needs another name here.
const stampsFile = "stamps-1"

// sealKey has the prefix of the number 0, which no index gets.
const sealKey = "\x00\x00\x00\x00seal"

// stamps describe a store that is closed.
type stamps struct {
	// Seal is also the store's last write, so a store that has lost its end does not match.
	Seal       string         `json:"seal"`
	LastNumber uint32         `json:"last_number"`
	Indexes    []stampedIndex `json:"indexes"`
}

type stampedIndex struct {
	// Table need not be valid UTF-8, which a string in JSON must be.
	Table   []byte `json:"table"`
	Number  uint32 `json:"number"`
	IsEmpty bool   `json:"empty"`
	Stamp   []byte `json:"stamp"`
}

// seal makes the indexes that have a stamp durable, and removes the others.
func (s *Store) seal() (*stamps, error) {
	all := &stamps{Seal: rand.Text()}
	for table, x := range s.indexes {
		if x.stamp == nil {
			if err := x.Clear(nil); err != nil {
				return nil, err
			}
			continue
		}
		if err := x.Flush(); err != nil {
			return nil, err
		}
		all.Indexes = append(all.Indexes, stampedIndex{[]byte(table), x.number, x.isEmpty, x.stamp})
	}
	all.LastNumber = s.lastNumber
	return all, s.write(func() error {
		if err := s.db.Set([]byte(sealKey), []byte(all.Seal), pebble.NoSync); err != nil {
			return err
		}
		return s.db.Flush()
	})
}

func (all *stamps) save(folder string) error {
	data, err := json.Marshal(all)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(data)
	return durable.WriteFile(filepath.Join(folder, stampsFile), append(sum[:], data...))
}

// takeStamps moves the stamps from their file into memory.
func (s *Store) takeStamps() error {
	path := filepath.Join(s.path, stampsFile)
	all, err := readStamps(path)
	if err != nil {
		return err
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	if err := durable.SyncDir(s.path); err != nil {
		return err
	}

	seal, closer, err := s.db.Get([]byte(sealKey))
	if err != nil {
		return err
	}
	defer func() { _ = closer.Close() }()
	if string(seal) != all.Seal {
		return errors.New("the stamps are those of other content")
	}

	s.lastNumber = all.LastNumber
	for _, x := range all.Indexes {
		s.indexes[string(x.Table)] = &Index{store: s, number: x.Number, isEmpty: x.IsEmpty, stamp: x.Stamp}
	}
	return nil
}

func readStamps(path string) (*stamps, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	data := content[min(sha256.Size, len(content)):]
	sum := sha256.Sum256(data)
	if !bytes.HasPrefix(content, sum[:]) {
		return nil, errors.New("the stamps are damaged")
	}
	var all stamps
	return &all, json.Unmarshal(data, &all)
}
