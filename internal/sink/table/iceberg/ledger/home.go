package ledger

import (
	"context"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/pipeline/state"
)

const statePrefix = "state/"

// Home keeps the state among the entries, so that a commit of the state is one of all changes.
func (l *Ledger) Home() state.Home { return home{l} }

type home struct{ ledger *Ledger }

func (h home) String() string { return "the Iceberg table " + h.ledger.name.String() }

// Check leaves the right to write to Connect, since no more of it can be tried without a change.
func (h home) Check(ctx context.Context) error {
	_, err := h.ledger.load(ctx)
	return err
}

func (h home) Peek(ctx context.Context) (state.View, error) {
	l := h.ledger
	table, entries, err := l.read(ctx)
	if err != nil {
		return nil, err
	}
	isLive := table != nil && ownerOf(table) != l.owner && l.presence.isLive(table)
	return view{files{h.String(), entries}, isLive}, nil
}

func (h home) Take(ctx context.Context) (state.Lease, error) {
	if err := h.ledger.Take(ctx); err != nil {
		return nil, err
	}
	return lease{files{h.String(), h.ledger.entries}, h.ledger}, nil
}

// files reads the state among some entries.
type files struct {
	place   string
	entries Entries
}

func (f files) String() string { return f.place }

func (f files) Names() ([]string, error) {
	var names []string
	for entry := range f.entries {
		if name, isState := strings.CutPrefix(entry, statePrefix); isState {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

func (f files) Read(name string) ([]byte, error) {
	data, found := f.entries[statePrefix+name]
	if !found {
		return nil, fs.ErrNotExist
	}
	return slices.Clone(data), nil
}

type view struct {
	files
	isLive bool
}

func (v view) IsLive() bool { return v.isLive }

func (view) Write(string, []byte) error { return fs.ErrPermission }

func (view) Remove(string) error { return fs.ErrPermission }

func (view) Commit() error { return fs.ErrPermission }

type lease struct {
	files
	ledger *Ledger
}

func (l lease) Write(name string, data []byte) error {
	if data == nil {
		data = []byte{} // an empty file is still there
	}
	l.ledger.Set(statePrefix+name, data)
	return nil
}

func (l lease) Remove(name string) error {
	l.ledger.Set(statePrefix+name, nil)
	return nil
}

func (l lease) Commit() error { return l.ledger.Commit(l.ledger.ctx) }

func (lease) CommitsRows() bool { return true }

// lookTimeout keeps a catalog that is down from holding up the end of a run.
const lookTimeout = 5 * time.Second

func (l lease) TakenOver() bool {
	if l.ledger.IsFenced() {
		return true
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ledger.ctx), lookTimeout)
	defer cancel()
	_, _ = l.ledger.loadOwned(ctx) // it notes a takeover
	return l.ledger.IsFenced()
}

func (l lease) Release() { l.ledger.Close() }
