package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/base/durable"
)

// Disk is the Store of local files.
type Disk struct{}

// LocationOf spells an absolute path for readers. None of them undoes %-escapes, and some cut a URI at # or ?,
// so a path with such characters goes without a scheme, which they take as it is.
func LocationOf(path string) string {
	path = filepath.ToSlash(path)
	if strings.ContainsAny(path, "#?%;[] \t\r\n") {
		return path
	}
	return "file:///" + strings.TrimPrefix(path, "/")
}

// PathOf returns the path of a local file.
func PathOf(location string) (string, error) {
	path := Canonical(location)
	if runtime.GOOS == "windows" && strings.Index(path, ":") == 2 {
		path = path[1:] // /C:/lake
	}
	path = filepath.FromSlash(path)
	if !filepath.IsAbs(path) || strings.HasPrefix(Canonical(location), "//") {
		return "", fmt.Errorf("%s is not a file on this machine", location)
	}
	return path, nil
}

// MakeFolder makes a folder and those above it, and makes their names durable.
func MakeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(path)
	if parent != path {
		if err := MakeFolder(parent); err != nil {
			return err
		}
	}
	if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.SyncDir(parent)
}

// RemoveChecksum removes the checksum that Hadoop's library keeps beside a file that it has written.
func RemoveChecksum(path string) {
	_ = os.Remove(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".crc"))
}

// Create writes under the final name, since no reader looks at a file before a commit names it.
func (Disk) Create(location string) (Writer, error) {
	path, err := PathOf(location)
	if err != nil {
		return nil, err
	}
	if err := MakeFolder(filepath.Dir(path)); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return &diskWriter{File: file}, nil
}

type diskWriter struct {
	*os.File
	isFinished bool
}

func (w *diskWriter) Finish(context.Context) error {
	if err := errors.Join(w.Sync(), w.Close()); err != nil {
		return err
	}
	if err := durable.SyncDir(filepath.Dir(w.Name())); err != nil {
		return err
	}
	w.isFinished = true
	return nil
}

func (w *diskWriter) Abort() {
	if !w.isFinished {
		_ = w.Close()
		_ = os.Remove(w.Name())
	}
}

// Write implements Store.
func (d Disk) Write(ctx context.Context, location string, data []byte) error {
	file, err := d.Create(location)
	if err != nil {
		return err
	}
	defer file.Abort()
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.Finish(ctx)
}

// Read implements Store.
func (Disk) Read(ctx context.Context, location string) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	path, err := PathOf(location)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// Open implements Store.
func (Disk) Open(_ context.Context, location string, _ int64) (Reader, error) {
	path, err := PathOf(location)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Remove implements Store.
func (Disk) Remove(_ context.Context, location string) error {
	path, err := PathOf(location)
	if err != nil {
		return err
	}
	RemoveChecksum(path)
	return ignoreMissing(os.Remove(path))
}

// List implements Store.
func (Disk) List(_ context.Context, folder string, visit func(string, time.Time)) error {
	path, err := PathOf(folder)
	if err != nil {
		return err
	}
	dir, err := os.Open(path)
	if err != nil {
		return ignoreMissing(err)
	}
	defer func() { _ = dir.Close() }()
	for {
		entries, err := dir.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if !entry.Type().IsRegular() {
				continue
			}
			if info, err := entry.Info(); err == nil {
				visit(entry.Name(), info.ModTime())
			}
		}
	}
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
