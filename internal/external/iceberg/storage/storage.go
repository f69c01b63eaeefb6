// Package storage holds the files of Iceberg tables, which are named by their whole locations.
package storage

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"
)

// Store is a disk or an object store. It refuses locations of any other kind.
// An error about a missing file is fs.ErrNotExist.
type Store interface {
	// Create begins a file under a name that was never used.
	Create(location string) (Writer, error)
	// Write makes a whole file durable, under a name that was never used.
	Write(ctx context.Context, location string, data []byte) error
	Read(ctx context.Context, location string) ([]byte, error)
	Open(ctx context.Context, location string, size int64) (Reader, error)
	// Remove succeeds if the file is missing.
	Remove(ctx context.Context, location string) error
	// List visits the files directly in a folder.
	List(ctx context.Context, folder string, visit func(name string, modified time.Time)) error
}

// Writer is a file that is being written.
type Writer interface {
	io.Writer
	// Finish makes the file and its name durable.
	Finish(ctx context.Context) error
	// Abort does nothing after a Finish that succeeded.
	Abort()
}

// Reader is a file that is being read.
type Reader interface {
	io.ReaderAt
	io.Closer
}

// Canonical gives one spelling to the locations of a file that differ only in how they write the scheme.
func Canonical(location string) string {
	for _, scheme := range []string{"s3a://", "s3n://"} {
		if rest, found := strings.CutPrefix(location, scheme); found {
			return "s3://" + rest
		}
	}
	if rest, found := strings.CutPrefix(location, "file:///"); found {
		return "/" + rest
	}
	return strings.TrimPrefix(location, "file:")
}

// Within says whether a location is below a folder.
func Within(folder, location string) bool {
	rest, found := strings.CutPrefix(Canonical(location), strings.TrimRight(Canonical(folder), "/")+"/")
	steps := strings.FieldsFunc(rest, func(r rune) bool { return r == '/' || r == '\\' })
	return found && len(steps) > 0 && !slices.Contains(steps, "..")
}
