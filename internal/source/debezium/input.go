package debezium

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/plainrow/plainrow/internal/source"
)

// mark is how much of a file is delivered. Its sum tells a file that has grown from another of the same name.
type mark struct {
	Bytes int64  `json:"bytes"`
	Lines int    `json:"lines"`
	Sum   uint32 `json:"crc32"`
}

func (m mark) after(data []byte) mark {
	return mark{m.Bytes + int64(len(data)), m.Lines + bytes.Count(data, []byte("\n")), crc32.Update(m.Sum, crc32.IEEETable, data)}
}

// checkpoint implements source.Checkpoint. Its path is empty for an input that cannot be read again.
type checkpoint struct {
	others map[string]mark
	path   string
	mark   mark
}

func (c *checkpoint) files() map[string]mark {
	files := maps.Clone(c.others)
	if c.path != "" {
		files[c.path] = c.mark
	}
	return files
}

func (c *checkpoint) Save() (source.Saved, error) {
	position, err := json.Marshal(c.files())
	return source.Saved{Position: position}, err
}

func (*checkpoint) Stored() {}

func restore(saved *source.Saved) (read map[string]mark, err error) {
	if read = map[string]mark{}; saved != nil {
		err = json.Unmarshal(saved.Position, &read)
	}
	return read, err
}

// asUTF8 converts input that begins with the byte order mark of UTF-16.
func asUTF8(input io.Reader) io.Reader {
	buffered := bufio.NewReader(input)
	if first, _ := buffered.Peek(1); len(first) == 1 && first[0] >= 0xfe {
		return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
	}
	return buffered
}

// open returns the part of an input that is not delivered yet, and moves at there.
func (s *Source) open(whole io.Reader, at *checkpoint) (io.Reader, error) {
	file, isFile := whole.(*os.File)
	if !isFile || whole == s.config.Stdin || s.options.Stateless {
		return asUTF8(whole), nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return asUTF8(file), err
	}
	if at.path, err = filepath.Abs(file.Name()); err != nil {
		return nil, err
	}
	input, sum, before := asUTF8(file), crc32.NewIEEE(), at.others[at.path]
	if _, err := io.CopyN(sum, input, before.Bytes); err == nil && sum.Sum32() == before.Sum {
		if at.mark = before; before.Bytes > 0 {
			s.options.Log.Info("going on after what was converted before", "file", file.Name(), "lines", before.Lines)
		}
		return input, nil
	}
	s.options.Log.Info("the file has other content than before, so all of it is read", "file", file.Name())
	_, err = file.Seek(0, io.SeekStart)
	return asUTF8(file), err
}

func (s *Source) readInput(ctx context.Context, path string, read map[string]mark, emit func(source.Unit) error) (map[string]mark, error) {
	at, name := checkpoint{others: read}, path
	input := s.config.Stdin
	if path == "-" {
		name = "standard input"
	} else {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }() // it was only read
		input = file
	}
	// A read of a pipe cannot be interrupted, so it has a goroutine that may be left behind.
	pieces, ended := make(chan []byte), make(chan error, 1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		input, err := s.open(input, &at)
		if err == nil {
			err = split(ctx, input, pieces)
		}
		ended <- err
	}()
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case err := <-ended:
			if errors.Is(err, errTooLarge) {
				err = fmt.Errorf("%s:%d: %w", name, at.mark.Lines+1, err)
			}
			return at.files(), err
		case data := <-pieces:
			c := &chunk{source: s, name: name, data: data, start: at}
			at.mark = at.mark.after(data)
			if err := emit(source.Unit{Rows: c, Checkpoint: new(at), Written: func() error { return s.written(c) }}); err != nil {
				return nil, err
			}
		}
	}
}
