package bucket

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/external/s3"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
)

const (
	bundleVersion = 1
	// longestSilence is how long a live process may store nothing.
	longestSilence = commitEvery + 20*time.Second
	// mostTakes bounds the race with a process that commits without a pause.
	mostTakes = 100
)

// bundle is all the files of a state in one object, so that one conditional write commits them.
type bundle struct {
	Version int `json:"version"`
	// Holder is the lease that wrote it, and Commits counts that lease's writes. So no two have the same ETag.
	Holder  string    `json:"holder"`
	Commits int64     `json:"commits"`
	Written time.Time `json:"written"`
	// Files are compressed with gzip, each when it changes.
	Files map[string][]byte `json:"files"`
}

// System implements sink.StateHolder.
func (*Destination) System() string { return "S3" }

// Home implements sink.StateHolder.
func (d *Destination) Home(_ context.Context, session *sink.Session) (state.Home, error) {
	s, err := d.storeFor(session)
	at := d.root.Join(hiddenFolder + "state-" + url.PathEscape(d.options.Name) + ".json")
	return home{store: s, at: at, timeout: d.options.Timeout}, err
}

type home struct {
	store   *store
	at      s3.Location
	timeout time.Duration
}

func (h home) String() string { return h.at.String() }

// Check implements state.Home.
func (h home) Check(ctx context.Context) error { return h.store.checkWrites(ctx) }

// Peek implements state.Home.
func (h home) Peek(ctx context.Context) (state.View, error) { return h.read(ctx) }

func (h home) read(ctx context.Context) (*view, error) {
	v := &view{home: h, bundle: bundle{Version: bundleVersion}}
	data, etag, err := h.store.client.Get(ctx, h.at)
	if errors.Is(err, fs.ErrNotExist) {
		return v, nil
	}
	if err != nil {
		return nil, err
	}
	v.etag = etag
	if err := json.Unmarshal(data, &v.bundle); err != nil {
		return nil, fmt.Errorf("the state in %s is damaged (%w); "+
			"restore it from a backup, or start again with an empty prefix", h, err)
	}
	if v.bundle.Version > bundleVersion {
		return nil, fmt.Errorf("the state in %s has format %d, which needs a newer plainrow", h, v.bundle.Version)
	}
	return v, nil
}

// Take implements state.Home. It writes the state again, so that the earlier holder's next write fails.
func (h home) Take(ctx context.Context) (state.Lease, error) {
	if err := h.Check(ctx); err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		v, err := h.read(ctx)
		if err != nil {
			return nil, err
		}
		v.bundle.Holder, v.bundle.Commits = rand.Text(), 0
		l := &lease{view: v}
		l.ctx, l.cancel = grace.Context(ctx, h.timeout)
		err = l.Commit()
		if err == nil {
			return l, nil
		}
		l.Release()
		hasLostRace := errors.Is(err, errFenced) || errors.Is(err, s3.ErrConflict)
		if !hasLostRace || attempt == mostTakes {
			return nil, err
		}
	}
}

// view is a bundle as it was read.
type view struct {
	home
	bundle bundle
	// etag is empty if there is no object.
	etag string
}

// WrittenAt implements state.Dated.
func (v *view) WrittenAt() time.Time { return v.bundle.Written }

// IsLive implements state.View.
func (v *view) IsLive() bool { return time.Since(v.bundle.Written) < longestSilence }

// Names implements state.Files.
func (v *view) Names() ([]string, error) { return slices.Sorted(maps.Keys(v.bundle.Files)), nil }

// Read implements state.Files.
func (v *view) Read(name string) ([]byte, error) {
	packed, found := v.bundle.Files[name]
	if !found {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("%s in %s is damaged: %w", name, v, err)
	}
	return io.ReadAll(reader)
}

var errOnlyRead = errors.New("this state is only being read")

func (*view) Write(string, []byte) error { return errOnlyRead }

func (*view) Remove(string) error { return errOnlyRead }

func (*view) Commit() error { return errOnlyRead }

var errFenced = errors.New("another process has taken over the state")

// lease changes its bundle in memory until Commit.
type lease struct {
	*view
	// ctx ends some time after the run is asked to stop.
	ctx    context.Context
	cancel context.CancelFunc
}

// Write implements state.Files.
func (l *lease) Write(name string, data []byte) error {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(data)
	if err := errors.Join(err, writer.Close()); err != nil {
		return err
	}
	if l.bundle.Files == nil {
		l.bundle.Files = map[string][]byte{}
	}
	l.bundle.Files[name] = packed.Bytes()
	return nil
}

// Remove implements state.Files.
func (l *lease) Remove(name string) error {
	delete(l.bundle.Files, name)
	return nil
}

// Commit implements state.Files.
func (l *lease) Commit() error {
	l.bundle.Commits++
	l.bundle.Written = time.Now().UTC()
	data, err := json.Marshal(l.bundle)
	if err != nil {
		return err
	}
	return l.store.try(l.ctx, func() error {
		etag, err := l.store.client.PutBytes(l.ctx, l.at, data, s3.Condition{Absent: l.etag == "", ETag: l.etag})
		if errors.Is(err, s3.ErrCondition) {
			etag, err = l.findOwnCommit()
		}
		if err == nil {
			l.etag = etag
		}
		return err
	})
}

// findOwnCommit tells an earlier try, whose answer was lost, from another process.
func (l *lease) findOwnCommit() (etag string, err error) {
	stored, err := l.read(l.ctx)
	switch {
	case err != nil:
		return "", err
	case stored.etag == "":
		return "", fmt.Errorf("%s was removed while the pipeline ran; restore it", l)
	case stored.bundle.Holder != l.bundle.Holder || stored.bundle.Commits != l.bundle.Commits:
		return "", errFenced
	}
	return stored.etag, nil
}

// Erase implements state.Erasable.
func (l *lease) Erase() error { return l.store.client.Delete(l.ctx, l.at) }

// CommitsRows implements state.Lease.
func (*lease) CommitsRows() bool { return false }

// TakenOver implements state.Lease.
func (l *lease) TakenOver() bool {
	const longest = 5 * time.Second // it only improves a message
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), longest)
	defer cancel()
	stored, err := l.read(ctx)
	return err == nil && stored.etag != "" && stored.bundle.Holder != l.bundle.Holder
}

// Release implements state.Lease.
func (l *lease) Release() { l.cancel() }
