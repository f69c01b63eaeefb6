package debezium

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/plainrow/plainrow/internal/pattern"
	"github.com/plainrow/plainrow/internal/source"
)

// mark is how much of a file is delivered. A file is known by its content, so it may grow or be renamed.
type mark struct {
	Bytes int64 `json:"bytes"`
	Lines int   `json:"lines"`
	// Sums are the CRC-32 of those bytes under IEEE's polynomial and Castagnoli's.
	Sums [2]uint32 `json:"sums"`
	// Selection is the patterns for tables under which they were read.
	Selection string `json:"selection,omitempty"`
	Databases string `json:"databases,omitempty"`
	Arrays    arrays `json:"arrays,omitzero"`
}

// arrays follows the brackets around events, to notice an input that was cut off between two events.
type arrays struct {
	Open int `json:"open"`
	// Counted is false in the mark of a release that did not count them.
	Counted bool `json:"counted"`
}

// close reports whether an array may end here.
func (a *arrays) close() bool {
	if a.Open == 0 {
		return !a.Counted
	}
	a.Open--
	return true
}

// input is one file, or standard input.
type input struct {
	// name is for messages, and tableName for events that name no table.
	name, tableName string
	// arrays needs the turn.
	arrays arrays
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Write moves the mark past data.
func (m *mark) Write(data []byte) (int, error) {
	m.Bytes, m.Lines = m.Bytes+int64(len(data)), m.Lines+bytes.Count(data, []byte("\n"))
	m.Sums = [2]uint32{crc32.Update(m.Sums[0], crc32.IEEETable, data), crc32.Update(m.Sums[1], castagnoli, data)}
	return len(data), nil
}

func (m *mark) pass(data []byte) { _, _ = m.Write(data) }

// checkpoint implements source.Checkpoint.
type checkpoint struct {
	others []mark
	// resumable says that the present input can be read again, so that its mark is worth storing.
	resumable bool
	mark      mark
	owners    *owners
}

func (c *checkpoint) marks() []mark {
	if !c.resumable || c.mark.Bytes == 0 || slices.Contains(c.others, c.mark) {
		return c.others
	}
	return append(slices.Clip(c.others), c.mark)
}

func (c *checkpoint) Save() (source.Saved, error) {
	position, err := json.Marshal(c.marks())
	if err != nil {
		return source.Saved{}, err
	}
	owners, err := c.owners.save()
	return source.Saved{Position: position, Schemas: owners}, err
}

func (*checkpoint) Stored() {}

func restore(saved *source.Saved) (read []mark, err error) {
	if read = []mark{}; saved != nil {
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
	at.resumable, at.mark.Selection, at.mark.Databases = true, s.selection(), spell("+", s.config.Databases)
	var read, longest mark
	input := asUTF8(file)
	shorter := func(a, b mark) int { return cmp.Compare(a.Bytes, b.Bytes) }
	for _, known := range slices.SortedStableFunc(slices.Values(at.others), shorter) {
		if _, err := io.CopyN(&read, input, known.Bytes-read.Bytes); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if read.Sums == known.Sums {
			longest = known
		}
	}
	if longest.Bytes > 0 {
		// To go on with some databases, after all were read so far, misses nothing.
		if longest.Selection != at.mark.Selection || longest.Databases != "" && longest.Databases != at.mark.Databases {
			return nil, fmt.Errorf("%s was converted with other --tables, --exclude-tables or --databases, "+
				"so its earlier rows would be missing or repeated; use a new state and directory", file.Name())
		}
		longest.Databases = at.mark.Databases
		at.mark = longest
		s.options.Log.Info("going on after what was converted before", "file", file.Name(), "lines", longest.Lines)
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	input = asUTF8(file)
	_, err = io.CopyN(io.Discard, input, longest.Bytes)
	return input, err
}

func (s *Source) selection() string {
	return spell("+", s.options.Tables) + spell("-", s.options.ExcludeTables)
}

func spell(sign string, list pattern.List) (text string) {
	for _, p := range list {
		text += sign + p.Text + "\n"
	}
	return text
}

// readInput returns the marks of all that is read, once this input is decoded.
func (s *Source) readInput(ctx context.Context, path string, read []mark, emit func(source.Unit) error) ([]mark, error) {
	in := &input{name: path, tableName: nameOfFile(path)}
	reader := s.config.Stdin
	if path == "-" {
		in.name = "standard input"
	} else {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }() // it was only read
		reader = file
	}
	step := readSize
	if s.config.FixedColumns {
		step = widenedReadSize
	}
	at := checkpoint{others: read, owners: &s.owners, mark: mark{Arrays: arrays{Counted: true}}}
	// A read of a pipe cannot be interrupted, so it has a goroutine that may be left behind.
	pieces, ended := make(chan []byte), make(chan error, 1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		rest, err := s.open(reader, &at)
		if err == nil {
			in.arrays = at.mark.Arrays
			err = split(ctx, rest, step, pieces)
		}
		ended <- err
	}()
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case err := <-ended:
			if errors.Is(err, errTooLarge) {
				return nil, fmt.Errorf("%s:%d: %w", in.name, at.mark.Lines+1, err)
			} else if err != nil {
				return nil, err
			}
			return s.endInput(in, at)
		case data := <-pieces:
			c := &chunk{outcome: s.newOutcome(at.resumable), input: in, data: data, start: at}
			at.mark.pass(data)
			c.end = new(at)
			if err := emit(source.Unit{Rows: c, Checkpoint: c.end, Written: c.written}); err != nil {
				return nil, err
			}
		}
	}
}

// endInput fails if an input has ended inside an array. The events before that are delivered all the same.
func (s *Source) endInput(in *input, at checkpoint) ([]mark, error) {
	own := s.takeTurn()
	own.wait()
	at.mark.Arrays = in.arrays
	own.pass()
	if in.arrays.Open > 0 {
		return nil, fmt.Errorf("%s:%d: the JSON ends before its array is closed, so it was cut off",
			in.name, at.mark.Lines+1)
	}
	return at.marks(), nil
}
