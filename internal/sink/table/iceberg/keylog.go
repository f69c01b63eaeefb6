package iceberg

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
)

// A key log lists the index keys of deleted rows. Each is a reach, a length and the key.
type reach byte

const (
	// oneRow is any one live row with the key.
	oneRow reach = iota
	// allRows is those whose keys begin with it.
	allRows
)

// mostInlineKeys is the bytes that stay in the ledger. More go into a file beside the table's.
const mostInlineKeys = 32 << 10

// keyLog writes a key log. Its zero value is empty.
type keyLog struct {
	buffer []byte
	upload *catalog.Upload
}

// storedKeys is a finished key log.
type storedKeys struct {
	Inline []byte `json:"inline,omitempty"`
	Path   string `json:"path,omitempty"`
	Size   int64  `json:"size,omitempty"`
}

func (l *keyLog) add(remote *catalog.Table, key []byte, r reach) (err error) {
	l.buffer = append(append(l.buffer, byte(r), byte(len(key))), key...)
	if len(l.buffer) <= mostInlineKeys {
		return nil
	}
	if l.upload == nil {
		if l.upload, err = remote.NewFile(".keys"); err != nil {
			return err
		}
	}
	_, err = l.upload.Write(l.buffer)
	l.buffer = l.buffer[:0]
	return err
}

func (l *keyLog) finish(ctx context.Context) (storedKeys, error) {
	if l.upload == nil {
		return storedKeys{Inline: l.buffer}, nil
	}
	if _, err := l.upload.Write(l.buffer); err != nil {
		return storedKeys{}, err
	}
	stored := storedKeys{Path: l.upload.Path, Size: l.upload.Size()}
	return stored, l.upload.Finish(ctx)
}

func (l *keyLog) abort() {
	if l.upload != nil {
		l.upload.Abort()
	}
	*l = keyLog{}
}

// each lends every key in turn.
func (s storedKeys) each(ctx context.Context, remote *catalog.Table, visit func([]byte, reach) error) error {
	if s.Path == "" {
		return readKeys(bytes.NewReader(s.Inline), visit)
	}
	file, err := remote.Open(ctx, s.Path, s.Size)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it is only read
	return readKeys(bufio.NewReaderSize(io.NewSectionReader(file, 0, s.Size), 1<<20), visit)
}

func readKeys(from io.Reader, visit func([]byte, reach) error) error {
	var head [2]byte
	var room [255]byte
	for {
		_, err := io.ReadFull(from, head[:])
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		key := room[:head[1]]
		if _, err := io.ReadFull(from, key); err != nil {
			return fmt.Errorf("a list of deleted keys is cut short: %w", err)
		}
		if err := visit(key, reach(head[0])); err != nil {
			return err
		}
	}
}
