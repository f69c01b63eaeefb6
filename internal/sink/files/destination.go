package files

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/durable"
	"github.com/plainrow/plainrow/internal/sink"
)

// Destination is a directory. It is also its own sink.Connection.
type Destination struct {
	sink.Records
	options Options
	// lockWait is how long a fenced process may take to leave.
	lockWait time.Duration
}

var brokerLike = regexp.MustCompile(`^(?i:kafka:|[^/\\]+:\d+($|[,?]))`)

// Parse implements sink.Parse. It takes any path, so it must be asked last.
func Parse(address string, o sink.Options) (sink.Destination, error) {
	if address == "" || strings.Contains(address, "://") {
		return nil, nil
	}
	if brokerLike.MatchString(address) {
		return nil, errors.New("--to has what looks like a broker; " +
			"write kafka://host:port, or a directory of that name as ./NAME")
	}
	options, err := NewOptions(o)
	if err != nil {
		return nil, err
	}
	options.Path = address
	return &Destination{Records: sink.Records{Format: o.Format}, options: options, lockWait: 2 * o.Timeout}, nil
}

func (d *Destination) String() string { return d.options.Path }

// Directory implements sink.Local.
func (d *Destination) Directory() string { return d.options.Path }

// Folder implements sink.Filer.
func (d *Destination) Folder(table *change.Table) string {
	return filepath.Join(d.options.Path, FolderOf(table))
}

// Needs implements sink.Destination.
func (d *Destination) Needs() sink.Needs {
	needs := d.Records.Needs()
	needs.TableNames = true
	return needs
}

// Connect implements sink.Destination.
func (d *Destination) Connect(context.Context, *sink.Session) (sink.Connection, error) { return d, nil }

// ID implements sink.Connection. It neither makes the directory nor locks it.
func (d *Destination) ID(pipeline string) (string, error) {
	if err := durable.CheckWritable(d.options.Path); err != nil {
		return "", err
	}
	if _, err := os.Stat(d.options.Path); err != nil {
		return filepath.Abs(d.options.Path)
	}
	w := newWriter(d.options)
	err := w.claim(pipeline)
	return w.id, err
}

// Open implements sink.Connection.
func (d *Destination) Open(_ context.Context, run *sink.Run) (sink.Writer, error) {
	w := newWriter(d.options)
	if err := w.claim(run.State.Pipeline); err != nil {
		return nil, err
	}
	// Otherwise the lock on the state keeps a second process out.
	if run.TakesOver {
		if err := w.exclude(d.lockWait); err != nil {
			return nil, err
		}
	}
	return w, nil
}
