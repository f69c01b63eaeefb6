// Package postgres reads PostgreSQL: existing rows, and then changes through pgoutput.
//
// One goroutine, the reader, owns the position. It follows the stream, and
// between transactions it surveys the catalog and runs rounds of the snapshot.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/socket"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// Config is what only PostgreSQL needs.
type Config struct {
	Connection *pgconn.Config
	// Slot and Publication are empty unless an administrator made them.
	Slot, Publication string
	NoReread          bool
}

// Source implements source.Source.
type Source struct {
	config  Config
	options source.Options
	*lookups
	// rereads is apart from lookups, which decoders need while the reader waits for them.
	rereads source.Side[*wire.Conn]

	// passesBytes says that the database's encoding is SQL_ASCII, so that the server must not check text.
	passesBytes atomic.Bool
	// stream stays open after Run, to report the last stored position.
	stream *stream
	// sampledEnd is where the log ended a moment ago, or 0 if the board is not watched.
	sampledEnd atomic.Uint64
	// temporary is the publication to remove at the end.
	temporary string
}

// New connects to nothing yet. Once ctx ends, a lost connection is no longer retried.
func New(ctx context.Context, config Config, options source.Options) *Source {
	s := &Source{config: config, options: options}
	s.lookups = newLookups(ctx, s)
	s.rereads = source.Side[*wire.Conn]{Options: &s.options, Dial: s.dial, IsLost: wire.IsLost, Stopping: ctx}
	return s
}

// Details are the source's own metadata fields.
var Details = []change.Column{{Name: "source_transaction_id", Type: change.Type{Kind: change.Uint, Precision: 64}}}

// HoldsOtherThanFlags implements source.Source. No column is marked as a possible flag, since there is a boolean type.
func (*Source) HoldsOtherThanFlags(context.Context, *change.Table, []int) ([]bool, error) {
	return nil, errors.ErrUnsupported
}

// Close implements source.Source.
func (s *Source) Close() {
	s.stream.finish()
	if s.temporary != "" {
		if err := s.dropTemporary(); err != nil {
			s.options.Log.Warn("a publication is left for the next run to remove", "publication", s.temporary, "cause", err)
		}
	}
	s.Side.Close()
	s.rereads.Close()
}

// mostPatience is how many times Options.Timeout a stream may be silent in the end.
const mostPatience = 16

type reader struct {
	*Source
	emit func(source.Unit) error

	at     position
	tables tables
	scans  map[uint32]*scan
	// heldBack holds why each selected table that is not captured is not.
	heldBack map[name]string
	// dropped is for the next checkpoint's Unit.Dropped.
	dropped []string
	rereadState
	spareCheckpoints []checkpoint

	// current is the transaction that is partly handed on, if any.
	current *transaction
	begun   transaction
	block   *logBlock
	scratch change.Batch
	moved   bool
	// through is the Unix time up to which the log is read, or 0 if the last flush has said so.
	through int64
	// torn says that the output is ahead of at outside a transaction.
	torn bool
	// unwitnessed says that the output holds values which are newer than the witness.
	unwitnessed bool
	// confirmed is the newest stored position of the present stream. Those of
	// an earlier stream may be from another history, and must not move this slot.
	confirmed *atomic.Uint64

	goal       wire.LSN
	nextSurvey time.Time
	// surveyOwed says that the last survey met a lock, so the run has not caught up.
	surveyOwed bool
	// patience is how long the stream may be silent.
	patience           time.Duration
	resumed, connected bool
	lostSince          time.Time
	watching           sync.WaitGroup
	session
}

// session is all that belongs to one set of connections.
type session struct {
	control     *wire.Conn
	version     int
	service     service
	publication publication
	relations   map[uint32]*relation
	// announcing is the types that the stream has named for its next relation.
	announcing []pgoutput.Type
	// routing changes whenever a relation may belong to another captured table than before.
	routing int
	readers []*wire.Conn
}

func (s *session) closeReaders() {
	for _, conn := range s.readers {
		conn.Close()
	}
	s.readers = nil
}

// Run implements source.Source. A failure before the first checkpoint is not retried, but for a slot that is still in use.
func (s *Source) Run(ctx context.Context, saved *source.Saved, emit func(source.Unit) error) error {
	return s.newReader(emit).run(ctx, saved)
}

func (s *Source) newReader(emit func(source.Unit) error) *reader {
	return &reader{
		Source: s, emit: emit, scans: map[uint32]*scan{}, patience: s.options.Timeout,
		rereadState: rereadState{batchSize: source.FirstStep, locks: map[name]*metLock{}},
	}
}

func (r *reader) run(ctx context.Context, saved *source.Saved) error {
	began := time.Now()
	defer r.watching.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for attempt := 0; ; attempt++ {
		err := r.runSession(ctx, saved)
		if r.connected && !r.at.Temporary && (ctx.Err() != nil || !wire.IsLost(err)) {
			r.options.Log.Info("the slot holds the server's log until the next run, or until plainrow drop",
				"slot", r.at.Slot)
		}
		r.control.Close()
		r.closeReaders()
		r.session = session{}
		if r.connected && r.current == nil && !r.torn {
			err = errors.Join(err, r.flush())
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case !wire.IsLost(err),
			!r.connected && (!wire.HasCode(err, wire.InUse) || time.Since(began) > 2*r.options.Timeout):
			return err
		case r.connected && r.at.Temporary:
			return fmt.Errorf("%w, and its temporary slot went with it; give --state to go on after a lost connection", err)
		}
		r.stream.close()
		if r.stream = nil; r.lostSince.IsZero() {
			r.lostSince, attempt = time.Now(), 0
			r.options.Board.Disconnected.Store(true)
		}
		if errors.Is(err, socket.ErrSilent) && r.patience < mostPatience*r.options.Timeout {
			r.patience *= 2 // the server may be busy with one huge transaction, and would be so again
		}
		if err := r.options.BackOff(ctx, attempt, err); err != nil {
			return err
		}
	}
}

func (r *reader) runSession(ctx context.Context, saved *source.Saved) (err error) {
	if err := r.connect(ctx); err != nil {
		return err
	}
	if r.connected {
		err = r.reconnect(ctx)
	} else {
		err = r.begin(ctx, saved)
	}
	if err != nil {
		return err
	}
	if !r.lostSince.IsZero() {
		r.options.Log.Info("connected again", "position", r.at.LSN)
	}
	if slot := r.at.Slot; !r.connected && r.options.Board.Watched {
		r.watching.Go(func() { r.watch(ctx, slot) })
	}
	r.connected, r.lostSince = true, time.Time{}
	r.options.Board.Disconnected.Store(false)
	for err == nil {
		switch r.postSnapshots(ctx); {
		case r.current != nil:
			err = r.step(ctx)
		case len(r.tables.incomplete) > 0:
			r.restartIncomplete()
		case time.Now().After(r.nextSurvey):
			err = r.survey(ctx)
		case len(r.tables.pending) > 0:
			err = r.snapshotRound(ctx)
		case !r.isDone():
			r.closeReaders()
			err = r.step(ctx)
		case r.block != nil:
			err = r.flush() // its re-read may leave more to do
		default:
			return r.checkHeldBack()
		}
	}
	return err
}

// isDone reports whether the run has read all of the log that it was asked for.
func (r *reader) isDone() bool {
	caughtUp := r.options.UntilCaughtUp && r.at.LSN >= r.goal
	return !r.surveyOwed && (caughtUp || r.options.Start.Mode == source.StartSnapshot)
}
