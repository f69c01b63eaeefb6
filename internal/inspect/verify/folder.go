package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/inspect/readback"
)

// Folder is Records in the files of one table's folder, which a run may be writing.
type Folder struct {
	Path string
	// last is the newest file that was read, and taken counts its records.
	last  string
	taken int
}

var partName = regexp.MustCompile(`^\.?(part-\d+\.(?:jsonl|csv|avro|pb))$`)

// list returns the names that the files have or will have, in order.
func (f *Folder) list() (names []string, _ error) {
	// A listing can miss a file that is renamed meanwhile, but that happens only once.
	for range 2 {
		entries, err := os.ReadDir(f.Path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if match := partName.FindStringSubmatch(entry.Name()); match != nil && match[1] >= f.last {
				names = append(names, match[1])
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Read implements Records.
func (f *Folder) Read(ctx context.Context, reader *readback.Reader, visit Visit) error {
	names, err := f.list()
	if err != nil {
		return err
	}
	for _, name := range names {
		if name != f.last {
			f.last, f.taken = name, 0
		}
		var stopped error
		count := 0
		unfinished, damage := f.readFile(name, reader, func(r *readback.Record) error {
			count++
			if count <= f.taken {
				return nil
			}
			f.taken = count
			stopped = ctx.Err()
			if stopped == nil {
				stopped = visit(0, r)
			}
			return stopped
		})
		switch {
		case stopped != nil:
			return stopped
		case damage != nil && unfinished:
			return nil // it ends amid a write, and the next Read goes on from here
		case damage != nil:
			return fmt.Errorf("cannot read %s after %d records: %w", filepath.Join(f.Path, name), count, damage)
		}
	}
	return nil
}

// open tries the name of an unfinished file first, since that is the order in which a file has them.
func (f *Folder) open(name string) (file *os.File, unfinished bool, err error) {
	if file, err = os.Open(filepath.Join(f.Path, "."+name)); !errors.Is(err, fs.ErrNotExist) {
		return file, err == nil, err
	}
	file, err = os.Open(filepath.Join(f.Path, name))
	return file, false, err
}

func (f *Folder) readFile(
	name string, reader *readback.Reader, visit func(*readback.Record) error,
) (unfinished bool, err error) {
	file, unfinished, err := f.open(name)
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }() // it was only read
	var schema []byte
	if stem, isProtobuf := strings.CutSuffix(name, ".pb"); isProtobuf {
		beside, _, err := f.open(stem + ".proto")
		if err != nil {
			return unfinished, err
		}
		defer func() { _ = beside.Close() }()
		if schema, err = io.ReadAll(beside); err != nil {
			return unfinished, err
		}
	}
	return unfinished, reader.File(filepath.Ext(name), file, string(schema), visit)
}
