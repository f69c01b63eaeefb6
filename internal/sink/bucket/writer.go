package bucket

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/plainrow/plainrow/internal/external/s3"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/files"
)

const (
	// mostUnsaved asks for a checkpoint, which bounds the cache and each piece.
	mostUnsaved = 256 << 20
	// mostRequests run at once.
	mostRequests = 32
)

// piece is needed until all its parts are published.
type piece struct {
	name  string
	parts []*part
}

func (p piece) isSpent() bool {
	return !slices.ContainsFunc(p.parts, func(p *part) bool { return !p.isPublished })
}

// writer implements sink.Writer. A process that was fenced may still run, and does no harm:
//
//  1. A file is published only after a stored checkpoint has it as complete, so all processes agree on its records.
//     It is written only if it is absent.
//  2. A piece has a name of its own run, and counts only once a stored checkpoint names it.
//  3. A piece is removed only if this process knew of it before it stored a checkpoint that does not name it.
//     So it cannot be one of a process that took over.
type writer struct {
	store *store
	owner owner
	cache *cache
	run   string
	// shortestGap keeps many tables, whose files age one after another, from each asking for a checkpoint.
	shortestGap time.Duration

	// parts and pieces are those of the last Prepare or Restore, less what is published since.
	parts      []*part
	pieces     []piece
	piecesMade int
	preparedAt time.Time
	unsaved    int
	// known has the pieces that may be in the bucket. It is nil until they were listed.
	known map[string]bool
	// published has the paths of the parts that the stored checkpoint still names, and that are visible.
	published map[string]bool
}

func newWriter(s *store, o owner, c *cache, shortestGap time.Duration) *writer {
	return &writer{store: s, owner: o, cache: c, run: rand.Text(), shortestGap: shortestGap}
}

// ID implements sink.Writer.
func (w *writer) ID() string { return w.owner.id }

// MayRepeat implements sink.Writer.
func (*writer) MayRepeat() bool { return false }

// Restore implements sink.Writer.
func (w *writer) Restore(ctx context.Context, unfinished json.RawMessage) error {
	committed, err := parseShare(unfinished)
	if err != nil {
		return err
	}
	if w.known == nil {
		if err := w.store.try(ctx, func() error { return w.listPieces(ctx) }); err != nil {
			return err
		}
	}
	parts := slices.DeleteFunc(committed.Parts, func(p *part) bool { return w.published[p.Path()] })
	if err := w.store.fill(ctx, w.cache, parts, committed.Pieces); err != nil {
		return err
	}
	var cached []*files.Part
	for _, p := range parts {
		p.saved = p.Size
		cached = append(cached, p.Part)
	}
	w.parts, w.pieces = slices.Clone(parts), nil
	for _, name := range committed.Pieces {
		w.pieces = append(w.pieces, piece{name, parts})
	}
	return w.cache.Restore(cached)
}

func (w *writer) listPieces(ctx context.Context) error {
	known := map[string]bool{}
	for object, err := range w.store.client.List(ctx, w.store.root.Join(piecesFolder)) {
		if err != nil {
			return err
		}
		known[path.Base(object.Key)] = true
	}
	w.known = known
	return nil
}

// Write implements sink.Writer.
func (w *writer) Write(ctx context.Context, payload sink.Payload) error {
	w.unsaved += len(payload.(*record.Set).Data)
	return w.cache.Write(ctx, payload)
}

// Due implements sink.Writer.
func (w *writer) Due() bool {
	hasWork := w.cache.Due() || len(w.published) > 0
	return w.unsaved >= mostUnsaved || hasWork && time.Since(w.preparedAt) >= w.shortestGap
}

// Prepare implements sink.Writer.
func (w *writer) Prepare(ctx context.Context) (json.RawMessage, error) {
	if err := w.store.mark(ctx, &w.owner); err != nil {
		return nil, err
	}
	w.preparedAt = time.Now()
	cached, err := w.cache.Flush()
	if err != nil {
		return nil, fmt.Errorf("cannot write records: %w", err)
	}
	for _, begun := range cached[len(w.parts):] {
		w.parts = append(w.parts, &part{Part: begun, Run: w.run})
	}
	if err := w.savePiece(ctx); err != nil {
		return nil, err
	}
	w.pieces = slices.DeleteFunc(w.pieces, piece.isSpent)
	if len(w.parts) == 0 {
		return nil, nil
	}
	prepared := share{Parts: w.parts}
	for _, p := range w.pieces {
		prepared.Pieces = append(prepared.Pieces, p.name)
	}
	return json.Marshal(prepared)
}

// savePiece makes durable what the parts have gained.
func (w *writer) savePiece(ctx context.Context) error {
	w.unsaved = 0
	grown := slices.DeleteFunc(slices.Clone(w.parts), func(p *part) bool { return p.saved == p.Size })
	if len(grown) == 0 {
		return nil
	}
	w.piecesMade++
	name := fmt.Sprintf("%s-%d", w.run, w.piecesMade)
	w.known[name] = true
	if err := w.store.putPiece(ctx, w.cache, name, grown); err != nil {
		return err
	}
	for _, p := range grown {
		p.saved = p.Size
	}
	w.pieces = append(w.pieces, piece{name, grown})
	return nil
}

// Publish implements sink.Writer.
func (w *writer) Publish(ctx context.Context) error {
	w.published = map[string]bool{}
	failure := w.publishParts(ctx)
	var delivered []*files.Part
	for _, p := range w.parts {
		if p.isPublished {
			w.published[p.Path()] = true
			delivered = append(delivered, p.Part)
		}
	}
	w.parts = slices.DeleteFunc(w.parts, func(p *part) bool { return p.isPublished })
	if err := errors.Join(failure, w.cache.Remove(delivered)); err != nil {
		return err
	}
	return w.removeUnnamedPieces(ctx)
}

// publishParts keeps the order within each folder, so that a reader never sees a file before an earlier one.
func (w *writer) publishParts(ctx context.Context) error {
	folders := map[string][]*part{}
	for _, p := range w.parts {
		if p.Complete {
			folders[p.Folder] = append(folders[p.Folder], p)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(mostRequests)
	for _, parts := range folders {
		group.Go(func() error {
			for _, p := range parts {
				if err := w.publishPart(ctx, p); err != nil {
					return err
				}
				p.isPublished = true
			}
			return nil
		})
	}
	return group.Wait()
}

func (w *writer) publishPart(ctx context.Context, p *part) error {
	if ctx.Err() != nil {
		return w.store.stopped()
	}
	if err := w.cache.requireWhole(p.Part); err != nil {
		return err
	}
	finished, err := w.cache.Finish(p.Part)
	if err != nil {
		return err
	}
	file, err := os.Open(finished)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it is only read
	info, err := file.Stat()
	if err != nil {
		return err
	}
	at := w.store.root.Join(p.Path())
	return w.store.try(ctx, func() error {
		_, err := w.store.client.PutLabelled(ctx, at, file, info.Size(), s3.Condition{Absent: true}, p.Run)
		if errors.Is(err, s3.ErrCondition) {
			return w.requireOwn(ctx, at, p)
		}
		return err
	})
}

// requireOwn accepts an object that an earlier try, or another process, has made of the same part.
func (w *writer) requireOwn(ctx context.Context, at s3.Location, p *part) error {
	object, err := w.store.client.Stat(ctx, at)
	if err != nil || object.Label == p.Run {
		return err
	}
	return fmt.Errorf("%s is there already, and may hold other records, as after the state was restored "+
		"from a backup; start again with a new state and an empty prefix, or move the newer files away", at)
}

// removeUnnamedPieces must follow the storing of the last Prepare's share.
func (w *writer) removeUnnamedPieces(ctx context.Context) error {
	unnamed := maps.Clone(w.known)
	for _, p := range w.pieces {
		delete(unnamed, p.name)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(mostRequests)
	for name := range unnamed {
		at := w.store.root.Join(piecesFolder + name)
		group.Go(func() error {
			return w.store.try(ctx, func() error { return w.store.client.Delete(ctx, at) })
		})
		delete(w.known, name) // after a failure, the next run lists it
	}
	return group.Wait()
}

// Close implements sink.Writer.
func (w *writer) Close() error { return w.cache.close() }
