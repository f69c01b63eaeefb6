// Package stdout writes records to a stream, at least once.
package stdout

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/plainrow/plainrow/internal/format/record"
)

// Sink implements sink.Sink on a stream, which cannot take anything back.
type Sink struct {
	stream io.Writer
	// first is the layout of all records, if they do not describe themselves.
	first *record.Layout
}

// New returns a sink that writes to stream.
func New(stream io.Writer) *Sink { return &Sink{stream: stream} }

// StopWith bounds the wait for a blocked stream once ctx has ended. Write then fails, so the position stays behind
// what was not delivered. It must be called before the first Write.
func (s *Sink) StopWith(ctx context.Context, log *slog.Logger) {
	if s.regularFile() == nil {
		s.stream = NewStream(ctx, s.stream, log)
	}
}

// regularFile returns the file to which the stream was redirected, or nil.
func (s *Sink) regularFile() *os.File {
	file, isFile := s.stream.(*os.File)
	if !isFile {
		return nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return file
}

// Write implements sink.Sink.
func (s *Sink) Write(records *record.Set) error {
	for _, run := range records.Runs {
		if l := run.Layout; l.Header == nil && l.Value == nil || l == s.first {
			continue
		} else if s.first == nil {
			s.first = l
			if err := s.write(l.Header); err != nil {
				return err
			}
		} else if l.Table.String() != s.first.Table.String() || !s.first.SharesFile(l) {
			return fmt.Errorf("in this format standard output takes one table with one set of columns, and after %s came %s; "+
				"choose one with --tables, or write to a directory", s.first.Table, l.Table)
		}
	}
	return s.write(records.Data)
}

func (s *Sink) write(data []byte) error {
	if _, err := s.stream.Write(data); err != nil {
		return fmt.Errorf("cannot write records: %w", err)
	}
	return nil
}

// Prepare syncs a stream that was redirected to a file.
func (s *Sink) Prepare() (json.RawMessage, error) {
	if file := s.regularFile(); file != nil {
		return nil, file.Sync()
	}
	return nil, nil
}

// Claim implements sink.Sink.
func (*Sink) Claim(string) (string, error) { return "-", nil }

// Restore implements sink.Sink.
func (*Sink) Restore(json.RawMessage) error { return nil }

// Publish implements sink.Sink.
func (*Sink) Publish() error { return nil }

// Due implements sink.Sink.
func (*Sink) Due() bool { return false }

// MayRepeat implements sink.Sink.
func (*Sink) MayRepeat() bool { return true }

// Close implements sink.Sink.
func (*Sink) Close() error { return nil }

func (*Sink) String() string { return "standard output" }
