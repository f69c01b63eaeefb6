package storage

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/external/iceberg/outage"
	"github.com/plainrow/plainrow/internal/external/s3"
)

// S3 is the Store of objects. No name is used twice, so any request may be repeated.
type S3 struct {
	Client  *s3.Client
	Outages *outage.Policy
	// SpillDir has the files that are being written. It may be empty.
	SpillDir string
}

// do repeats a request about one object while the store is down.
func (s S3) do(ctx context.Context, location string, request func(s3.Location) error) error {
	at, err := s3.ParseLocation(location)
	if err != nil {
		return err
	}
	return s.Outages.Do(ctx, s3.Retryable, func() error { return request(at) })
}

// Create gathers the content in a temporary file.
func (s S3) Create(location string) (Writer, error) {
	if _, err := s3.ParseLocation(location); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(s.SpillDir, ".plainrow-upload-")
	if err != nil {
		return nil, explainSpill(err)
	}
	isNameless := os.Remove(file.Name()) == nil // where that works, a crash leaves nothing behind
	return &s3Writer{store: s, location: location, file: file, isNameless: isNameless}, nil
}

func explainSpill(cause error) error {
	return fmt.Errorf("cannot hold a file on its way to S3: %w; make room, or choose another --spill-dir", cause)
}

type s3Writer struct {
	store      S3
	location   string
	file       *os.File
	isNameless bool
	size       int64
}

func (w *s3Writer) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	w.size += int64(n)
	if err != nil {
		return n, explainSpill(err)
	}
	return n, nil
}

func (w *s3Writer) Finish(ctx context.Context) error {
	defer w.Abort()
	return w.store.do(ctx, w.location, func(at s3.Location) error {
		_, err := w.store.Client.Put(ctx, at, w.file, w.size, s3.Condition{})
		return err
	})
}

func (w *s3Writer) Abort() {
	if w.file.Close() == nil && !w.isNameless {
		_ = os.Remove(w.file.Name())
	}
}

// Write implements Store.
func (s S3) Write(ctx context.Context, location string, data []byte) error {
	return s.do(ctx, location, func(at s3.Location) error {
		_, err := s.Client.PutBytes(ctx, at, data, s3.Condition{})
		return err
	})
}

// Read implements Store.
func (s S3) Read(ctx context.Context, location string) (data []byte, err error) {
	err = s.do(ctx, location, func(at s3.Location) (err error) {
		data, _, err = s.Client.Get(ctx, at)
		return err
	})
	return data, err
}

// Open asks no server. Each read is a request for its range.
func (s S3) Open(ctx context.Context, location string, size int64) (Reader, error) {
	at, err := s3.ParseLocation(location)
	if err != nil {
		return nil, err
	}
	object := s.Client.ReaderAt(ctx, at, size)
	return readerFunc(func(data []byte, offset int64) (n int, err error) {
		err = s.Outages.Do(ctx, s3.Retryable, func() (err error) {
			n, err = object.ReadAt(data, offset)
			return err
		})
		return n, err
	}), nil
}

type readerFunc func([]byte, int64) (int, error)

func (read readerFunc) ReadAt(data []byte, offset int64) (int, error) { return read(data, offset) }
func (readerFunc) Close() error                                       { return nil }

// Remove implements Store.
func (s S3) Remove(ctx context.Context, location string) error {
	return s.do(ctx, location, func(at s3.Location) error { return s.Client.Delete(ctx, at) })
}

// List may visit a file twice.
func (s S3) List(ctx context.Context, folder string, visit func(string, time.Time)) error {
	return s.do(ctx, folder+"/", func(at s3.Location) error {
		for object, err := range s.Client.List(ctx, at) {
			if err != nil {
				return err
			}
			name, isBelow := strings.CutPrefix(object.Key, at.Key)
			if isBelow && !strings.Contains(name, "/") && !object.Modified.IsZero() {
				visit(name, object.Modified)
			}
		}
		return nil
	})
}
