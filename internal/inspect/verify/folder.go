package verify

import (
	"compress/gzip"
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

	"github.com/klauspost/compress/zstd"

	"github.com/plainrow/plainrow/internal/inspect/readback"
)

// Files are those of one table's folder. The name of one that is not yet visible begins with a dot.
type Files interface {
	Names(ctx context.Context) ([]string, error)
	// Open fails with fs.ErrNotExist if there is no such file.
	Open(ctx context.Context, name string) (io.ReadCloser, error)
	String() string
}

// Directory is Files on this machine.
type Directory string

func (d Directory) String() string { return string(d) }

// Names implements Files.
func (d Directory) Names(context.Context) (names []string, _ error) {
	entries, err := os.ReadDir(string(d))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, nil
}

// Open implements Files.
func (d Directory) Open(_ context.Context, name string) (io.ReadCloser, error) {
	return os.Open(filepath.Join(string(d), name))
}

// Folder is Records in the files of one table's folder, which a run may be writing.
type Folder struct {
	Files Files
	// last is the newest file that was read, and taken counts its records.
	last  string
	taken int
}

// partName gives the name without what a file gains or loses as it is finished.
var partName = regexp.MustCompile(`^\.?(part-\d+\.(?:jsonl|csv|avro|pb|parquet))(\.gz|\.zst)?(\.finished)?$`)

// list returns those names, in order.
func (f *Folder) list(ctx context.Context) (names []string, _ error) {
	// A listing can miss a file that is renamed meanwhile, but a file is renamed only once.
	for range 2 {
		entries, err := f.Files.Names(ctx)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if match := partName.FindStringSubmatch(entry); match != nil && match[1] >= f.last {
				names = append(names, match[1])
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Read implements Records.
func (f *Folder) Read(ctx context.Context, reader *readback.Reader, visit Visit) error {
	names, err := f.list(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if name != f.last {
			f.last, f.taken = name, 0
		}
		var stopped error
		count := 0
		unfinished, damage := f.readFile(ctx, name, reader, func(r *readback.Record) error {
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
			return fmt.Errorf("cannot read %s/%s after %d records: %w", f.Files, name, count, damage)
		}
	}
	return nil
}

// open tries the names of a file in the order in which it has them, and returns the one that it has.
func (f *Folder) open(ctx context.Context, name string) (file io.ReadCloser, found string, err error) {
	forms := []string{".%s", ".%s.finished", ".%s.gz.finished", ".%s.zst.finished", "%s.gz", "%s.zst", "%s"}
	for _, form := range forms {
		found = fmt.Sprintf(form, name)
		file, err = f.Files.Open(ctx, found)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return file, found, err
}

func (f *Folder) readFile(
	ctx context.Context, name string, reader *readback.Reader, visit func(*readback.Record) error,
) (unfinished bool, err error) {
	file, found, err := f.open(ctx, name)
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }() // it was only read
	unfinished = found == "."+name
	schema, err := f.readSchema(ctx, name)
	if err != nil {
		return unfinished, err
	}
	if unfinished {
		return true, reader.UnfinishedFile(filepath.Ext(name), file, schema, visit)
	}
	content, release, err := decompress(strings.TrimSuffix(found, ".finished"), file)
	if err != nil {
		return false, err
	}
	defer release()
	return false, reader.File(filepath.Ext(name), content, schema, visit)
}

// readSchema returns the file that lies beside one of Protobuf.
func (f *Folder) readSchema(ctx context.Context, name string) (string, error) {
	stem, isProtobuf := strings.CutSuffix(name, ".pb")
	if !isProtobuf {
		return "", nil
	}
	beside, _, err := f.open(ctx, stem+".proto")
	if err != nil {
		return "", err
	}
	defer func() { _ = beside.Close() }() // it was only read
	schema, err := io.ReadAll(beside)
	return string(schema), err
}

func decompress(name string, file io.Reader) (content io.Reader, release func(), err error) {
	switch filepath.Ext(name) {
	case ".gz":
		content, err := gzip.NewReader(file)
		return content, func() {}, err
	case ".zst":
		content, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
		return content, content.Close, err
	}
	return file, func() {}, nil
}
