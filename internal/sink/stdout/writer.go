// Package stdout writes records to a stream, at least once.
package stdout

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/sink"
)

// Writer implements sink.Writer on a stream, which cannot take anything back.
type Writer struct {
	stream io.Writer
	// syncs says that a position is stored, which must not be ahead of the disk.
	syncs  bool
	header *header
}

// header is what a stream has begun with.
type header struct {
	// first is the layout of all records, if they do not describe themselves.
	first *record.Layout
}

// NewWriter returns a writer whose wait for a blocked stream is bounded once ctx has ended.
// Write then fails, so the position stays behind what was not delivered.
func NewWriter(ctx context.Context, stream io.Writer, log *slog.Logger, run *sink.Run) *Writer {
	w := &Writer{stream: stream, syncs: !run.Stateless, header: new(header)}
	if w.regularFile() == nil {
		w.stream = NewStream(ctx, stream, log)
	}
	return w
}

// regularFile returns the file to which the stream was redirected, or nil.
func (w *Writer) regularFile() *os.File {
	file, isFile := w.stream.(*os.File)
	if !isFile {
		return nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return file
}

// Write implements sink.Writer.
func (w *Writer) Write(_ context.Context, payload sink.Payload) error {
	records := payload.(*record.Set)
	for _, run := range records.Runs {
		if err := w.admit(run.Layout); err != nil {
			return err
		}
	}
	return w.write(records.Data)
}

// admit writes the header of the first layout that needs one, and refuses any that would need another.
func (w *Writer) admit(l *record.Layout) error {
	describesItself := l.Header == nil && l.Value == nil
	first := w.header.first
	if describesItself || l == first {
		return nil
	}
	if first == nil {
		w.header.first = l
		return w.write(l.Header)
	}
	if format.DestinationName(l.Table) != format.DestinationName(first.Table) || !first.SharesFile(l) {
		return fmt.Errorf("in this format standard output takes one table with one set of columns, "+
			"and after %s came %s; choose one with --tables, or write to a directory", first.Table, l.Table)
	}
	return nil
}

func (w *Writer) write(data []byte) error {
	if _, err := w.stream.Write(data); err != nil {
		return fmt.Errorf("cannot write records: %w", err)
	}
	return nil
}

// Prepare syncs a stream that was redirected to a file.
func (w *Writer) Prepare(context.Context) (json.RawMessage, error) {
	if file := w.regularFile(); file != nil && w.syncs {
		return nil, file.Sync()
	}
	return nil, nil
}

// ID implements sink.Writer.
func (*Writer) ID() string { return ID }

// Restore implements sink.Writer.
func (*Writer) Restore(context.Context, json.RawMessage) error { return nil }

// Publish implements sink.Writer.
func (*Writer) Publish(context.Context) error { return nil }

// Due implements sink.Writer.
func (*Writer) Due() bool { return false }

// MayRepeat implements sink.Writer.
func (*Writer) MayRepeat() bool { return true }

// Close implements sink.Writer.
func (*Writer) Close() error { return nil }
