package database

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"time"

	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table"
)

const (
	// A segment is sealed from worthLoading bytes on if the server is idle, and at fullSegment in any case.
	worthLoading = 1 << 20
	fullSegment  = 8 << 20

	// The run reads ahead of the server by at most so many bytes, and so much of its time.
	mostBytesAhead = 512 << 20
	mostTimeAhead  = 10 * time.Second

	// Once more than farBehind bytes have waited, the batch goes on until the server has caught up.
	farBehind = batchInMemory
)

// feeder loads a batch's segments in the background while later ones are read. It is only a shortcut: after a
// failure it stops, and the commit applies the whole batch.
type feeder struct {
	applier *applier
	batch   *batch
	// timeAhead leaves a run that is asked to stop the time to deliver.
	timeAhead time.Duration
	// lookahead is nil once a user's constraint has minded the order of rows.
	lookahead *table.Lookahead

	// isOn says that the transaction holds the segments before next, or will once loading has ended.
	isOn bool
	next int
	// startedAt is when the batch's first segment was sent.
	startedAt time.Time
	// wasFarBehind says that more than farBehind bytes have waited in this batch.
	wasFarBehind bool
	// hasReads says that the batch has rows of a snapshot. No later ones replace those, so they do not wait on disk.
	hasReads bool

	// loading is nil unless segment is being loaded.
	loading chan loadResult
	cancel  context.CancelFunc
	segment []byte
	// loadedBytes and loadTime give the server's recent pace.
	loadedBytes int64
	loadTime    time.Duration
}

type loadResult struct {
	took time.Duration
	err  error
}

func newFeeder(a *applier, b *batch, options sink.Options) *feeder {
	return &feeder{
		applier:   a,
		batch:     b,
		timeAhead: min(mostTimeAhead, options.Timeout/3),
		lookahead: table.NewLookahead(options.KeepsDeleted),
	}
}

// begin is for a new batch.
func (f *feeder) begin(isOn bool) {
	f.isOn = isOn
	f.hasReads, f.wasFarBehind = false, false
	f.next = 0
	f.loadedBytes, f.loadTime = f.loadedBytes/2, f.loadTime/2
	if f.lookahead != nil {
		f.lookahead.Reset()
	}
}

// waiting is the bytes of the sealed segments that are not sent yet.
func (f *feeder) waiting() int64 { return f.batch.sealedFrom(f.next) }

// add puts a step into the batch. It waits while the run is too far ahead.
func (f *feeder) add(ctx context.Context, s step) error {
	f.batch.add(s)
	f.hasReads = f.hasReads || s.hasReads
	isFull := len(f.batch.open) >= fullSegment
	if isFull && f.hasReads && f.waiting() == 0 {
		if err := f.await(ctx); err != nil {
			return err
		}
		isFull = !f.isOn
	}
	if isFull {
		if err := f.enqueue(); err != nil {
			return err
		}
	}
	for f.isOn && f.isTooFarAhead() {
		if err := f.await(ctx); err != nil {
			return err
		}
		if err := f.feed(ctx); err != nil {
			return err
		}
	}
	return f.feed(ctx)
}

// enqueue seals the open segment, to wait for its turn.
func (f *feeder) enqueue() error {
	for rest := f.batch.open; len(rest) > 0 && f.isOn && f.lookahead != nil; {
		var s step
		s, rest = cutStep(rest, f.batch.layouts)
		if s.kind == loadRows {
			f.lookahead.Note(s.layout, s.records)
		} else {
			f.lookahead.Barrier()
		}
	}
	err := f.batch.seal()
	f.wasFarBehind = f.wasFarBehind || f.waiting() > farBehind
	return err
}

func (f *feeder) isTooFarAhead() bool {
	if f.waiting() <= 2*fullSegment {
		return false
	}
	canLoad := float64(f.loadedBytes) * f.timeAhead.Seconds() / max(f.loadTime.Seconds(), 1e-3)
	return f.waiting() > min(mostBytesAhead, int64(canLoad))
}

// feed gives an idle server the next segment, and never waits for it.
func (f *feeder) feed(ctx context.Context) error {
	if f.loading != nil && len(f.loading) == 0 {
		return nil
	}
	if err := f.await(ctx); err != nil || !f.isOn {
		return err
	}
	if f.next < len(f.batch.sealed) {
		return f.startWaiting(ctx)
	}
	if len(f.batch.open) >= worthLoading {
		return f.startOpen(ctx)
	}
	return nil
}

func (f *feeder) startWaiting(ctx context.Context) (err error) {
	if f.segment, err = f.batch.read(f.next, f.segment); err != nil {
		return err
	}
	if f.lookahead != nil {
		f.segment = f.leaveOutNeedless(f.segment)
	}
	f.start(ctx)
	return nil
}

// startOpen is for a server that keeps up, where there is nothing to look ahead to.
func (f *feeder) startOpen(ctx context.Context) error {
	spare := recycle(f.segment)
	f.segment = f.batch.open
	if err := f.batch.seal(); err != nil {
		return err
	}
	f.batch.open = spare
	f.start(ctx)
	return nil
}

func (f *feeder) start(ctx context.Context) {
	if f.next == 0 {
		f.startedAt = time.Now()
	}
	f.next++
	ctx, f.cancel = context.WithCancel(ctx)
	done := make(chan loadResult, 1)
	f.loading = done
	segment, layouts := f.segment, maps.Clone(f.batch.layouts)
	go func() {
		began := time.Now()
		err := f.applier.transaction.link.reconnect(ctx)
		if err == nil {
			err = f.applier.apply(ctx, segment, layouts)
		}
		done <- loadResult{time.Since(began), err}
	}()
}

// leaveOutNeedless works in place.
func (f *feeder) leaveOutNeedless(segment []byte) []byte {
	kept := segment[:0]
	for len(segment) > 0 {
		var s step
		s, segment = cutStep(segment, f.batch.layouts)
		kept = s.appendHeader(kept)
		start := len(kept)
		kept = f.lookahead.AppendNeeded(kept, s.records)
		binary.LittleEndian.PutUint32(kept[start-lengthSize:], uint32(len(kept)-start))
	}
	return kept
}

// await leaves a failure that another try may cure to the commit.
func (f *feeder) await(ctx context.Context) error {
	if f.loading == nil {
		return nil
	}
	result := <-f.loading
	f.loading = nil
	f.cancel()
	if result.err == nil {
		f.loadedBytes += int64(len(f.segment))
		f.loadTime += result.took
		return nil
	}

	f.isOn = false
	t := f.applier.transaction
	t.link.abort(ctx, result.err)
	t.rolledBack()
	if needsOrder := f.applier.loader.lessons.needsOrder; len(needsOrder) > 0 && f.lookahead != nil {
		f.lookahead = nil
		clear(needsOrder) // the rows that were left out may be all that was wrong
	}
	if errors.Is(result.err, ErrLost) || errors.Is(result.err, ErrBusy) {
		t.link.log.Warn("the destination is tried again", "output", t.link.name, "cause", result.err)
	}
	if isCurable(result.err) {
		return nil
	}
	return t.link.explain(result.err)
}

// isBehind reports whether the batch should grow, since a commit would only wait for the server.
func (f *feeder) isBehind(ctx context.Context) (bool, error) {
	if err := f.feed(ctx); err != nil {
		return false, err
	}
	isIdle := f.loading == nil
	isOverdue := time.Since(f.startedAt) >= f.timeAhead
	if isIdle || isOverdue {
		return false, nil
	}
	hasRoomInMemory := f.batch.size() < batchInMemory*2/3
	return hasRoomInMemory || f.isWorthSpilling(), nil
}

// isWorthSpilling holds for a server that is far slower than the source. The lookahead may then spare it many rows.
func (f *feeder) isWorthSpilling() bool {
	unsent := f.waiting() + int64(len(f.batch.open))
	isMostlyUnsent := unsent > f.batch.size()/2
	isCatchingUp := f.wasFarBehind && f.waiting() > 0
	return isMostlyUnsent || isCatchingUp
}

// finish loads the rest of the batch. If isOn is still true, the transaction has all of it.
func (f *feeder) finish(ctx context.Context) error {
	if f.next < len(f.batch.sealed) {
		if err := f.enqueue(); err != nil {
			return err
		}
	}
	for {
		err := f.await(ctx)
		switch {
		case err != nil || !f.isOn:
			return err
		case f.next < len(f.batch.sealed):
			err = f.startWaiting(ctx)
		case len(f.batch.open) > 0:
			err = f.startOpen(ctx)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// stop leaves the batch to the commit, which meets any failure again.
func (f *feeder) stop(ctx context.Context) {
	_ = f.await(ctx)
	f.isOn = false
}

func (f *feeder) close() {
	if f.loading != nil {
		f.cancel()
		<-f.loading
		f.loading = nil
	}
}
