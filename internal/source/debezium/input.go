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
	// Table is the name that the file or the user gave, if any of those events has taken it.
	Table  string `json:"table,omitempty"`
	Arrays arrays `json:"arrays,omitzero"`
	// EndsBare says that the last row was a bareRow.
	EndsBare bool `json:"ends_bare,omitempty"`
}

// countsFor reports whether the events that name no table were delivered under this name.
func (m *mark) countsFor(name givenName) bool { return m.Table == "" || m.Table == name.String() }

// covers reports whether all was delivered that a run with the patterns of wanted would take.
func (m *mark) covers(wanted mark) bool {
	hasTables := m.Selection == "" || m.Selection == wanted.Selection
	hasDatabases := m.Databases == "" || m.Databases == wanted.Databases
	return hasTables && hasDatabases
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
	lacksName       bool
	// earlier is in the order of the marks' lengths.
	earlier []reading

	// These need the turn. They are for the marks.
	arrays   arrays
	table    string
	endsBare bool
}

// complete adds to a mark what only decoding can tell. It needs the turn.
func (in *input) complete(m *mark) { m.Arrays, m.Table, m.EndsBare = in.arrays, in.table, in.endsBare }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Write moves the mark past data.
func (m *mark) Write(data []byte) (int, error) {
	m.Bytes += int64(len(data))
	m.Lines += bytes.Count(data, []byte("\n"))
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
	read = []mark{}
	if saved != nil {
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
func (s *Source) open(whole io.Reader, in *input, at *checkpoint) (io.Reader, error) {
	file, isFile := whole.(*os.File)
	if !isFile || whole == s.config.Stdin || s.options.Stateless {
		return asUTF8(whole), nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return asUTF8(file), err
	}
	at.resumable = true
	at.mark.Selection = spell("+", s.options.Tables) + spell("-", s.options.ExcludeTables)
	at.mark.Databases = spell("+", s.config.Databases)
	matching, err := marksOf(asUTF8(file), at.others)
	if err != nil {
		return nil, err
	}
	for _, known := range matching {
		if known.covers(at.mark) && known.countsFor(s.nameFor(in.tableName)) {
			known.Selection, known.Databases = at.mark.Selection, at.mark.Databases
			at.mark = known
			continue
		}
		earlier, err := readingOf(known)
		if err != nil {
			return nil, err
		}
		in.earlier = append(in.earlier, earlier)
	}
	if len(in.readingsAt(at.mark.Bytes)) > 0 {
		s.options.Log.Info("looking for the events that were left out before, or had another name", "file", file.Name())
	} else if at.mark.Bytes > 0 {
		s.options.Log.Info("going on after what was converted before", "file", file.Name(), "lines", at.mark.Lines)
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	rest := asUTF8(file)
	_, err = io.CopyN(io.Discard, rest, at.mark.Bytes)
	return rest, err
}

// marksOf returns the marks with whose bytes a file begins, the shortest first.
func marksOf(file io.Reader, marks []mark) (matching []mark, err error) {
	var read mark
	shorter := func(a, b mark) int { return cmp.Compare(a.Bytes, b.Bytes) }
	for _, known := range slices.SortedStableFunc(slices.Values(marks), shorter) {
		_, err := io.CopyN(&read, file, known.Bytes-read.Bytes)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if read.Sums == known.Sums {
			matching = append(matching, known)
		}
	}
	return matching, nil
}

// readInput returns the marks of all that is read, once this input is decoded.
func (s *Source) readInput(
	ctx context.Context, path string, read []mark, emit func(source.Unit) error,
) ([]mark, error) {
	in := &input{name: path, tableName: nameOfFile(path), lacksName: s.lacksName(path)}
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
		rest, err := s.open(reader, in, &at)
		if err == nil {
			in.arrays, in.table, in.endsBare = at.mark.Arrays, at.mark.Table, at.mark.EndsBare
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
	in.complete(&at.mark)
	own.pass()
	if in.arrays.Open > 0 {
		return nil, fmt.Errorf("%s:%d: the JSON ends before its array is closed, so it was cut off",
			in.name, at.mark.Lines+1)
	}
	return at.marks(), nil
}
