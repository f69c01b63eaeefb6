package iceberg

import (
	"context"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/schema"
)

type stepKind int

const (
	loadRows stepKind = iota
	alterTable
	emptyTable
	retireTable
)

// step is something that happens to one source table.
type step struct {
	kind  stepKind
	table *change.Table
	// layout is that of the records, which end at end in their segment.
	layout *table.Layout
	end    int
	// situation is for alterTable. The table adds what it knows itself.
	situation schema.Situation
}

// segment is a stretch of a batch.
type segment struct {
	records []byte
	steps   []step
}

const (
	// fullSegment is the bytes of records that are collapsed and sorted together, and make a row group.
	fullSegment = 16 << 20
	mostSteps   = 100_000
)

// loader applies one segment in the background while the next is filled.
type loader struct {
	ctx    context.Context
	queues *queues

	filling, spare *segment
	// done is nil unless a segment is being applied, which cancel ends.
	done   chan error
	cancel context.CancelFunc
	// failure is the first. No later segment is applied.
	failure error
}

func newLoader(ctx context.Context, q *queues) *loader {
	return &loader{ctx: ctx, queues: q, filling: new(segment), spare: new(segment)}
}

// add copies the records.
func (l *loader) add(ctx context.Context, s step, records []byte) error {
	isFull := len(l.filling.records)+len(records) > fullSegment || len(l.filling.steps) == mostSteps
	if isFull {
		if err := l.send(ctx, false); err != nil {
			return err
		}
	}
	if l.filling.records == nil {
		l.filling.records = make([]byte, 0, fullSegment) // pages that are never written take no memory
	}
	l.filling.records = append(l.filling.records, records...)
	s.end = len(l.filling.records)
	l.filling.steps = append(l.filling.steps, s)
	return nil
}

func (l *loader) send(ctx context.Context, isLast bool) error {
	if err := l.wait(ctx); err != nil {
		return err
	}
	full := l.filling
	l.filling, l.spare = l.spare, full
	background, cancel := context.WithCancel(l.ctx)
	done := make(chan error, 1)
	l.done, l.cancel = done, cancel
	go func() {
		defer cancel()
		err := l.queues.take(background, full, isLast)
		full.reset()
		done <- err
	}()
	return nil
}

func (s *segment) reset() {
	clear(s.steps)
	s.records, s.steps = s.records[:0], s.steps[:0]
	if cap(s.records) > fullSegment {
		s.records = nil
	}
}

func (l *loader) wait(ctx context.Context) error {
	if l.done == nil {
		return l.failure
	}
	select {
	case l.failure = <-l.done:
		l.done = nil
		return l.failure
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *loader) hasFailed() bool {
	select {
	case l.failure = <-l.done:
		l.done = nil
	default:
	}
	return l.failure != nil
}

// finish applies all steps.
func (l *loader) finish(ctx context.Context) error {
	if err := l.send(ctx, true); err != nil {
		return err
	}
	return l.wait(ctx)
}

// stop forgets the steps that are not applied yet, and any failure.
func (l *loader) stop() {
	if l.done != nil {
		l.cancel()
		<-l.done //nolint:errcheck // its failure is forgotten
	}
	l.done, l.failure = nil, nil
	l.filling.reset()
	l.queues.reset()
}
