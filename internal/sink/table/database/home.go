package database

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
)

// Home implements sink.StateHolder.
func (d *Destination) Home(ctx context.Context, session *sink.Session) (state.Home, error) {
	c, err := d.connect(ctx, session)
	if err != nil {
		return nil, err
	}
	return home{c}, nil
}

// home is a pipeline's files in the ledger. Taking it fences the process that has it.
type home struct{ *connection }

func (h home) String() string { return h.link.name + " under the name " + h.link.pipeline }

func (h home) Check(ctx context.Context) error {
	return h.link.look(ctx, func(ctx context.Context) error { return h.link.conn.CheckRights(ctx) })
}

func (h home) Peek(ctx context.Context) (state.View, error) {
	v := &view{}
	err := h.link.look(ctx, func(ctx context.Context) (err error) {
		if v.isLive, err = h.link.conn.IsClaimed(ctx, h.link.pipeline); err != nil {
			return err
		}
		v.files, err = h.readFiles(ctx)
		return err
	})
	return v, err
}

func (h home) Take(ctx context.Context) (state.Lease, error) {
	if err := h.link.take(ctx); err != nil {
		return nil, err
	}
	l := &lease{connection: h.connection}
	err := h.link.look(ctx, func(ctx context.Context) (err error) {
		l.files, err = h.readFiles(ctx)
		return err
	})
	h.holdsState = true
	return l, err
}

func (h home) readFiles(ctx context.Context) (*files, error) {
	stored, err := h.link.ledger().read(ctx, filePrefix)
	all := &files{place: h.String(), data: map[string][]byte{}, changed: map[string]bool{}}
	for _, f := range stored {
		all.data[strings.TrimSuffix(strings.TrimPrefix(f.name, filePrefix), "/")] = f.data
	}
	return all, err
}

// files are those of a state, with the changes that are not committed yet.
type files struct {
	place   string
	data    map[string][]byte
	changed map[string]bool
}

func (f *files) String() string { return f.place }

func (f *files) Names() ([]string, error) { return slices.Sorted(maps.Keys(f.data)), nil }

func (f *files) Read(name string) ([]byte, error) {
	data, found := f.data[name]
	if !found {
		return nil, fs.ErrNotExist
	}
	return data, nil
}

func (f *files) Write(name string, data []byte) error {
	f.data[name] = slices.Clone(data)
	f.changed[name] = true
	return nil
}

func (f *files) Remove(name string) error {
	delete(f.data, name)
	f.changed[name] = true
	return nil
}

// send writes the changes in the open transaction.
func (f *files) send(ctx context.Context, to ledger) error {
	var written []file
	for name := range f.changed {
		// With the slash, no name is the start of another.
		entry := filePrefix + name + "/"
		if data, exists := f.data[name]; exists {
			written = append(written, file{name: entry, data: data})
		} else if err := to.remove(ctx, entry); err != nil {
			return err
		}
	}
	return to.write(ctx, written...)
}

type view struct {
	*files
	isLive bool
}

func (v *view) IsLive() bool { return v.isLive }

func (*view) Commit() error { return fs.ErrPermission }

type lease struct {
	*files
	connection *connection
}

func (l *lease) Commit() error {
	c := l.connection
	ctx, cancel := grace.Context(c.ctx, c.destination.options.Timeout)
	defer cancel()
	if c.committer == nil {
		if err := commitAlone(ctx, c.link, l.send); err != nil {
			return err
		}
	} else if err := c.committer.commitWithState(ctx, l.send); err != nil {
		return state.RowsError{Err: err}
	}
	clear(l.changed)
	return nil
}

// commitAlone commits changes of the ledger with no rows.
func commitAlone(ctx context.Context, l *link, send func(context.Context, ledger) error) error {
	return l.retry(ctx, func() error {
		if err := l.watch(ctx, func(ctx context.Context) error { return send(ctx, l.ledger()) }); err != nil {
			return err
		}
		return l.commit(ctx, l.mark.mark)
	})
}

func (*lease) CommitsRows() bool { return true }

func (l *lease) TakenOver() bool {
	return l.connection.link.isTakenOver(context.WithoutCancel(l.connection.ctx))
}

func (l *lease) Release() { l.connection.link.close() }
