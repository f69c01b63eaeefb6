package bucket

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/files"
)

// Browse implements sink.Browser.
func (d *Destination) Browse(
	ctx context.Context, session *sink.Session, shareOf sink.ShareOf,
) (func(*change.Table) sink.Files, error) {
	s, err := d.storeFor(session)
	if err != nil {
		return nil, err
	}
	owner, err := s.readOwner(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no output to verify: no pipeline has written to %s", d)
	}
	if err != nil {
		return nil, err
	}
	c, err := d.newCache()
	if err != nil {
		return nil, err
	}
	session.OnClose(func() { _ = c.close() }) // a later run removes what is left
	b := &browser{store: s, cache: c, id: owner.id, shareOf: shareOf}
	return func(table *change.Table) sink.Files { return &folder{browser: b, name: files.FolderOf(table)} }, nil
}

// browser keeps the unfinished files of the newest checkpoint in a cache.
type browser struct {
	store   *store
	cache   *cache
	id      string
	shareOf sink.ShareOf

	// unfinished is the share that the cache holds, and held is the same, parsed.
	unfinished json.RawMessage
	held       share
}

// refresh begins again if a running pipeline has removed a piece meanwhile.
func (b *browser) refresh(ctx context.Context) error {
	var tried json.RawMessage
	var failure error
	for {
		unfinished, err := b.shareOf(ctx, b.id)
		if err != nil || bytes.Equal(unfinished, b.unfinished) {
			return err
		}
		if bytes.Equal(unfinished, tried) && failure != nil {
			return failure
		}
		tried, failure = unfinished, b.load(ctx, unfinished)
		if !errors.Is(failure, errLost) {
			return failure
		}
	}
}

func (b *browser) load(ctx context.Context, unfinished json.RawMessage) error {
	next, err := parseShare(unfinished)
	if err != nil {
		return err
	}
	isHeld := func(name string) bool { return slices.Contains(b.held.Pieces, name) }
	if err := b.store.fill(ctx, b.cache, next.Parts, slices.DeleteFunc(slices.Clone(next.Pieces), isHeld)); err != nil {
		return err
	}
	var kept []*files.Part
	for _, p := range next.Parts {
		kept = append(kept, p.Part)
	}
	b.unfinished, b.held = unfinished, next
	return b.cache.Restore(kept)
}

// folder is one table's files, as the last call of Names found them.
type folder struct {
	*browser
	name string
	// paths has each name, with its path in the cache if it is hidden.
	paths map[string]string
}

func (f *folder) String() string { return f.store.root.Join(f.name).String() }

// Names implements sink.Files. It reads the checkpoint first, so that it misses no file that is published meanwhile.
func (f *folder) Names(ctx context.Context) ([]string, error) {
	if err := f.refresh(ctx); err != nil {
		return nil, err
	}
	f.paths = map[string]string{}
	for object, err := range f.store.client.List(ctx, f.store.root.Join(f.name+"/"+files.PartPrefix)) {
		if err != nil {
			return nil, err
		}
		f.paths[path.Base(object.Key)] = ""
	}
	for _, p := range f.held.Parts {
		_, isVisible := f.paths[p.Name+p.Suffix]
		if p.Folder == f.name && !isVisible {
			f.paths["."+p.Name] = f.cache.GrownPath(p.Part)
		}
	}
	return slices.Collect(maps.Keys(f.paths)), nil
}

// Open implements sink.Files.
func (f *folder) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	cached, found := f.paths[name]
	switch {
	case !found:
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	case cached != "":
		return os.Open(cached)
	}
	return f.store.client.Open(ctx, f.store.root.Join(f.name+"/"+name))
}
