// Package files writes records to a folder of files per table, exactly once.
//
// A file grows under a name that starts with a dot. Each checkpoint stores its
// length; a restart cuts it back to that length and deletes files that no
// checkpoint names. It gets its visible name only after a checkpoint has
// recorded it as complete.
package files

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/plainrow/plainrow/internal/format/record"
)

// Options say where files go and when they are complete.
type Options struct {
	Path      string
	Extension string
	MaxSize   int64
	MaxAge    time.Duration
	// LockWait is set if no lock on the state keeps a second process out. It is how long a fenced one may take to leave.
	LockWait time.Duration
}

// part is a file that is not yet visible.
type part struct {
	Folder   string `json:"folder"`
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	Complete bool   `json:"complete,omitempty"`

	layout  *record.Layout
	began   time.Time
	created bool
	// file is open from a write until the next checkpoint, if there is room for it.
	file *os.File
	// unsynced says that the file has changed since the last checkpoint.
	unsynced bool
	// queued is the part's share of the set that is being written, and buffered its share of Sink.buffer.
	queued, buffered [][]byte
}

type tableName struct{ namespace, name string }

// Sink implements sink.Sink.
type Sink struct {
	options Options
	// owner is the content of the ownerFile, until that is written.
	owner   []byte
	lock    *flock.Flock
	parts   []*part
	growing map[tableName]*part
	// renamed holds the folders whose list of names is not yet durable.
	renamed map[string]bool
	touched []*part
	joined  []byte
	// openFiles counts the parts whose file stays open.
	openFiles int
	// buffer holds what is not yet written of the other parts.
	buffer []byte
}

// New returns a sink that touches nothing until Claim.
func New(options Options) *Sink {
	return &Sink{options: options, growing: map[tableName]*part{}, renamed: map[string]bool{}}
}

func (s *Sink) String() string { return s.options.Path }

// MayRepeat implements sink.Sink.
func (*Sink) MayRepeat() bool { return false }

func (s *Sink) hiddenPath(p *part) string { return filepath.Join(s.options.Path, p.Folder, "."+p.Name) }

// Write gathers each table's runs, so that interleaved tables cost one write each.
func (s *Sink) Write(records *record.Set) error {
	start := 0
	for _, run := range records.Runs {
		s.queue(s.partFor(run), records.Data[start:run.End])
		start = run.End
	}
	defer func() {
		clear(s.touched)
		s.touched = s.touched[:0]
	}()
	for _, p := range s.touched {
		if err := s.flush(p); err != nil {
			return fmt.Errorf("cannot write records: %w", err)
		}
	}
	return nil
}

func (s *Sink) queue(p *part, data []byte) {
	if len(p.queued) == 0 {
		s.touched = append(s.touched, p)
	}
	p.queued = append(p.queued, data)
}

func (s *Sink) partFor(run record.Run) *part {
	name := tableName{run.Layout.Table.Namespace(), run.Layout.Table.Name}
	p := s.growing[name]
	if p != nil && !p.Complete && p.takes(run.Layout) {
		return p
	}
	if p != nil {
		p.Complete = true
	}
	if schema := run.Layout.Value; schema != nil && schema.Extension != "" {
		s.begin(run, schema.Extension, []byte(schema.Text)).Complete = true
	}
	s.growing[name] = s.begin(run, s.options.Extension, run.Layout.Header)
	return s.growing[name]
}

func (s *Sink) begin(run record.Run, extension string, content []byte) *part {
	p := &part{
		Folder: FolderName(run.Layout.Table.Namespace(), run.Layout.Table.Name),
		Name:   fmt.Sprintf("%s%016d%s", partPrefix, run.FirstSeq, extension),
		layout: run.Layout, began: time.Now(),
	}
	if s.parts = append(s.parts, p); content != nil {
		s.queue(p, content)
	}
	return p
}

// takes reports whether records have the file's shape.
func (p *part) takes(next *record.Layout) bool {
	if p.layout != next && !p.layout.SharesFile(next) {
		return false
	}
	if len(next.Table.Columns) > 0 {
		p.layout = next
	}
	return true
}

func (s *Sink) flush(p *part) error {
	data := join(&s.joined, p.queued)
	clear(p.queued)
	p.queued = p.queued[:0]
	p.Size += int64(len(data))
	p.Complete = p.Complete || p.Size >= s.options.MaxSize
	if p.file == nil && s.openFiles >= mostOpenFiles {
		return s.writeLater(p, data)
	}
	return s.writeNow(p, data)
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

// Due implements sink.Sink.
func (s *Sink) Due() bool { return slices.ContainsFunc(s.parts, s.finished) }

func (s *Sink) finished(p *part) bool { return p.Complete || time.Since(p.began) >= s.options.MaxAge }

// Prepare implements sink.Sink.
func (s *Sink) Prepare() (json.RawMessage, error) {
	if err := s.mark(); err != nil {
		return nil, err
	}
	for _, p := range s.parts {
		p.Complete = s.finished(p)
	}
	if err := s.syncFiles(); err != nil {
		return nil, fmt.Errorf("cannot write records: %w", err)
	}
	if err := s.syncFolders(); err != nil {
		return nil, err
	}
	if len(s.parts) == 0 {
		return nil, nil
	}
	return json.Marshal(s.parts)
}

// Publish implements sink.Sink.
func (s *Sink) Publish() error {
	for _, p := range s.parts {
		if !p.Complete {
			continue
		}
		if err := os.Rename(s.hiddenPath(p), filepath.Join(s.options.Path, p.Folder, p.Name)); err != nil {
			return err
		}
		s.renamed[p.Folder] = true
	}
	s.parts = slices.DeleteFunc(s.parts, func(p *part) bool { return p.Complete })
	for name, p := range s.growing {
		if p.Complete {
			delete(s.growing, name)
		}
	}
	return nil
}

// Close leaves uncommitted bytes for Restore to remove.
func (s *Sink) Close() error {
	err := s.closeFiles()
	if s.lock != nil {
		err = errors.Join(err, s.lock.Unlock())
	}
	return err
}
