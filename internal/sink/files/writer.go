// Package files writes records to a folder of files per table, exactly once.
//
// A file grows under a name that starts with a dot. Each checkpoint stores its
// length; a restart cuts it back to that length and deletes files that no
// checkpoint names. It gets its visible name only after a checkpoint has
// recorded it as complete. Some files are finished just before that: they are
// compressed, or turned into a format that cannot be cut back.
package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/sink"
)

// Part is a file that is not yet visible.
type Part struct {
	Folder   string `json:"folder"`
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	Complete bool   `json:"complete,omitempty"`
	// Finish names the way in which the file is converted, if it is. Suffix is what that adds to its name.
	Finish string `json:"finish,omitempty"`
	Suffix string `json:"suffix,omitempty"`

	layout  *record.Layout
	began   time.Time
	created bool
	// converted says that the finished file has replaced the grown one.
	converted bool
	// file is open from a write until the next checkpoint, if there is room for it.
	file *os.File
	// unsynced says that the file has changed since the last checkpoint.
	unsynced bool
	// queued is the part's share of the set that is being written, and buffered its share of Writer.buffer.
	queued, buffered [][]byte
}

// Path is that of the visible file, within the output and with slashes.
func (p *Part) Path() string { return p.Folder + "/" + p.Name + p.Suffix }

type tableName struct{ namespace, name string }

// Writer implements sink.Writer.
type Writer struct {
	options Options
	id      string
	// owner is the content of the OwnerFile, until that is written.
	owner   []byte
	lock    *flock.Flock
	parts   []*Part
	growing map[tableName]*Part
	// renamed holds the folders whose list of names is not yet durable.
	renamed map[string]bool
	touched []*Part
	joined  []byte
	// openFiles counts the parts whose file stays open.
	openFiles int
	// buffer holds what is not yet written of the other parts.
	buffer []byte
	// anyComplete spares Due a look at all parts.
	anyComplete bool
	// conversions has an entry for each that runs.
	conversions chan struct{}
}

// newWriter touches nothing.
func newWriter(options Options) *Writer {
	return &Writer{
		options:     options,
		growing:     map[tableName]*Part{},
		renamed:     map[string]bool{},
		conversions: make(chan struct{}, mostConversions),
	}
}

// ID implements sink.Writer.
func (w *Writer) ID() string { return w.id }

// MayRepeat implements sink.Writer.
func (*Writer) MayRepeat() bool { return false }

func (w *Writer) hiddenPath(p *Part) string {
	return filepath.Join(w.options.Path, p.Folder, "."+p.Name)
}

// presentPath is where a part's records are.
func (w *Writer) presentPath(p *Part) string {
	if p.converted {
		return w.finishedPath(p)
	}
	return w.hiddenPath(p)
}

// Write gathers each table's runs, so that interleaved tables cost one write each.
func (w *Writer) Write(_ context.Context, payload sink.Payload) error {
	records := payload.(*record.Set)
	start := 0
	for _, run := range records.Runs {
		w.queue(w.partFor(run), records.Data[start:run.End])
		start = run.End
	}
	defer func() {
		clear(w.touched)
		w.touched = w.touched[:0]
	}()
	for _, p := range w.touched {
		if err := w.flush(p); err != nil {
			return fmt.Errorf("cannot write records: %w", err)
		}
	}
	return nil
}

func (w *Writer) queue(p *Part, data []byte) {
	if len(p.queued) == 0 {
		w.touched = append(w.touched, p)
	}
	p.queued = append(p.queued, data)
}

func (w *Writer) partFor(run record.Run) *Part {
	destination := run.Layout.Table.Destination()
	name := tableName{destination.Namespace, destination.Name}
	p := w.growing[name]
	if p != nil && !p.Complete && p.takes(run.Layout) {
		return p
	}
	if p != nil {
		w.complete(p)
	}
	if schema := run.Layout.Value; schema != nil && schema.Extension != "" {
		w.complete(w.begin(run, schema.Extension, []byte(schema.Text)))
	}
	p = w.begin(run, w.options.Extension, run.Layout.Header)
	p.Finish, p.Suffix = w.options.finish, w.options.suffix
	w.growing[name] = p
	return p
}

func (w *Writer) complete(p *Part) {
	p.Complete = true
	w.anyComplete = true
}

func (w *Writer) begin(run record.Run, extension string, content []byte) *Part {
	p := &Part{
		Folder: FolderOf(run.Layout.Table),
		Name:   fmt.Sprintf("%s%016d%s", PartPrefix, run.FirstSeq, extension),
		layout: run.Layout, began: time.Now(),
	}
	w.parts = append(w.parts, p)
	if content != nil {
		w.queue(p, content)
	}
	return p
}

// takes reports whether records have the file's shape.
func (p *Part) takes(next *record.Layout) bool {
	if p.layout != next && !p.layout.SharesFile(next) {
		return false
	}
	if len(next.Table.Columns) > 0 {
		p.layout = next
	}
	return true
}

func (w *Writer) flush(p *Part) error {
	data := join(&w.joined, p.queued)
	clear(p.queued)
	p.queued = p.queued[:0]
	p.Size += int64(len(data))
	if p.Size >= w.options.MaxSize {
		w.complete(p)
	}
	if p.file == nil && w.openFiles >= mostOpenFiles {
		return w.writeLater(p, data)
	}
	return w.writeNow(p, data)
}

// join copies the pieces to scratch, unless there is only one.
func join(scratch *[]byte, pieces [][]byte) []byte {
	if len(pieces) == 1 {
		return pieces[0]
	}
	*scratch = (*scratch)[:0]
	for _, piece := range pieces {
		*scratch = append(*scratch, piece...)
	}
	return *scratch
}

// Due implements sink.Writer.
func (w *Writer) Due() bool { return w.anyComplete || len(w.parts) > 0 && w.isOld(w.parts[0]) }

func (w *Writer) isOld(p *Part) bool { return time.Since(p.began) >= w.options.MaxAge }

func (w *Writer) completeOldParts() {
	for _, p := range w.parts {
		if w.isOld(p) {
			w.complete(p)
		}
	}
}

// Prepare implements sink.Writer.
func (w *Writer) Prepare(context.Context) (json.RawMessage, error) {
	if err := w.mark(); err != nil {
		return nil, err
	}
	w.completeOldParts()
	if err := w.syncFiles(); err != nil {
		return nil, fmt.Errorf("cannot write records: %w", err)
	}
	if err := w.syncFolders(); err != nil {
		return nil, err
	}
	if len(w.parts) == 0 {
		return nil, nil
	}
	return json.Marshal(w.parts)
}

// Publish implements sink.Writer.
func (w *Writer) Publish(ctx context.Context) error {
	if err := w.finishParts(ctx); err != nil {
		return err
	}
	for _, p := range w.parts {
		if !p.Complete {
			continue
		}
		if err := os.Rename(w.presentPath(p), filepath.Join(w.options.Path, p.Path())); err != nil {
			return err
		}
		w.renamed[p.Folder] = true
	}
	w.forget(func(p *Part) bool { return p.Complete })
	return nil
}

func (w *Writer) forget(isGone func(*Part) bool) {
	w.parts = slices.DeleteFunc(w.parts, isGone)
	maps.DeleteFunc(w.growing, func(_ tableName, p *Part) bool { return isGone(p) })
	w.anyComplete = slices.ContainsFunc(w.parts, func(p *Part) bool { return p.Complete })
}

// Close leaves uncommitted bytes for Restore to remove.
func (w *Writer) Close() error {
	err := w.closeFiles()
	if w.lock != nil {
		err = errors.Join(err, w.lock.Unlock())
	}
	return err
}
