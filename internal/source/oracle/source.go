// Package oracle reads Oracle: existing rows AS OF an SCN, and changes through LogMiner.
//
// One goroutine, the reader, owns the position. It mines the log in windows,
// and between two windows it reads some of the snapshot at the SCN that it has reached.
package oracle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/socket"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/miner"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// Source implements source.Database and source.Inspector.
type Source struct {
	address wire.Address
	options source.Options
	// side answers questions that must not fail with a lost connection.
	side source.Side[*wire.Conn]
}

// New connects to nothing yet. Once ctx ends, a lost connection is no longer retried.
func New(ctx context.Context, address wire.Address, options source.Options) *Source {
	s := &Source{address: address, options: options}
	s.side = source.Side[*wire.Conn]{
		Options: &s.options, IsLost: wire.IsLost, Stopping: ctx,
		Dial: func(ctx context.Context) (*wire.Conn, error) { return s.dial(ctx, wire.Reading) },
	}
	return s
}

// Details are the source's own metadata fields. SCNs are text, as in Debezium's events, since they may pass 2^53.
var Details = []change.Column{
	{Name: "source_transaction_id", Type: change.Type{Kind: change.Text}},
	{Name: "source_scn", Type: change.Type{Kind: change.Text}},
	{Name: "source_commit_scn", Type: change.Type{Kind: change.Text}},
	{Name: "source_rs_id", Type: change.Type{Kind: change.Text}},
	{Name: "source_row_id", Type: change.Type{Kind: change.Text}},
	{Name: "source_redo_thread", Type: change.Type{Kind: change.Int, Precision: 32}},
}

// Close implements source.Source.
func (s *Source) Close() { s.side.Close() }

func (s *Source) dial(ctx context.Context, purpose wire.Purpose) (*wire.Conn, error) {
	return wire.Dial(ctx, s.address, purpose, s.options.Timeout, s.options.QueryTimeout())
}

type reader struct {
	*Source
	emit func(source.Unit) error

	at     position
	tables tables
	// seen is the rows that are in open or have left it. After a restart it is behind at.
	seen miner.Cursor
	open miner.Transactions
	out  output

	found findings
	scans map[name]*scan
	// dropped holds the tables that --resnapshot names, but that no longer exist.
	dropped []name
	// goal is the server's SCN when the run began.
	goal int64
	// patience is how long a query may be silent.
	patience time.Duration
	// mishaps counts the failures of LogMiner in a row.
	mishaps            int
	resumed, connected bool
	lost               bool
	session
}

// session is all that belongs to one set of connections.
type session struct {
	catalog
	miner   miner.Miner
	readers map[readerID]*wire.Conn
}

func (s *session) closeReaders() {
	for _, conn := range s.readers {
		conn.Close()
	}
	s.readers = nil
}

func (s *session) close() {
	s.conn.Close()
	s.miner.Conn.Close()
	s.closeReaders()
	*s = session{}
}

func (s *Source) newReader() *reader {
	return &reader{
		Source: s, tables: newTables(), open: miner.Transactions{SpillDir: s.options.SpillDir},
		scans: map[name]*scan{}, patience: s.options.QueryTimeout(),
	}
}

// Run implements source.Source. A failure before the first checkpoint is not retried.
func (s *Source) Run(ctx context.Context, saved *source.Saved, emit func(source.Unit) error) error {
	const mostMishaps = 5
	r := s.newReader()
	r.emit = emit
	defer r.open.Reset()
	for attempt := 0; ; attempt++ {
		err := r.runSession(ctx, saved)
		r.close()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case !r.connected:
			return err
		case wire.IsMinerTrouble(err):
			if r.mishaps++; r.mishaps > mostMishaps {
				return fmt.Errorf("LogMiner fails again and again after SCN %d: %w", r.seen.SCN, err)
			}
		case !wire.IsLost(err):
			return err
		}
		if !r.lost {
			r.lost, attempt = true, 0
			s.options.Board.Disconnected.Store(true)
		}
		if errors.Is(err, socket.ErrSilent) && r.patience < 32*s.options.QueryTimeout() {
			r.patience *= 2 // LogMiner may be passing over a long stretch of log, and would do so again
		}
		if err := s.options.BackOff(ctx, attempt, err); err != nil {
			return err
		}
	}
}

func (r *reader) connect(ctx context.Context) (err error) {
	if r.conn, err = r.dialPatiently(ctx, wire.Reading); err != nil {
		return err
	}
	if r.server, err = askServer(ctx, r.conn); err != nil {
		return err
	}
	r.miner = miner.Miner{InPDB: r.server.IsCDB && r.address.PDB == "", RedoDictionary: r.address.RedoDictionary, SpillDir: r.options.SpillDir}
	r.miner.Conn, err = r.dialPatiently(ctx, wire.Mining)
	return err
}

func (r *reader) dialPatiently(ctx context.Context, purpose wire.Purpose) (*wire.Conn, error) {
	return wire.Dial(ctx, r.address, purpose, r.options.Timeout, r.patience)
}

func (r *reader) runSession(ctx context.Context, saved *source.Saved) (err error) {
	if err := r.connect(ctx); err != nil {
		return err
	}
	if r.connected {
		err = r.at.checkServer(r.server)
	} else {
		err = r.begin(ctx, saved)
	}
	if err != nil {
		return err
	}
	if r.lost {
		r.options.Log.Info("connected again", "scn", r.at.SCN)
	}
	r.connected, r.lost = true, false
	r.options.Board.Disconnected.Store(false)
	for {
		if done, err := r.cycle(ctx); done || err != nil {
			return err
		}
	}
}

// cycle mines one window, and reads some of the snapshot if that was the last for now.
func (r *reader) cycle(ctx context.Context) (done bool, err error) {
	r.postSnapshots()
	began := time.Now()
	atEnd, err := r.mineWindow(ctx)
	if err != nil {
		return false, err
	}
	took, busy := time.Since(began), !atEnd
	if atEnd {
		if busy, err = r.snapshot(ctx, max(r.options.Timeout/4, 4*took)); err != nil {
			return false, err
		}
	}
	if len(r.tables.unread()) == 0 {
		r.closeReaders()
		r.postSnapshots()
		ends := r.options.UntilCaughtUp || r.options.Start.Mode == source.StartSnapshot
		if ends && r.seen.SCN >= r.goal && len(r.found.departures) == 0 && !r.found.stale {
			return true, r.found.checkHeldBack()
		}
	}
	if busy {
		return false, nil
	}
	// Each query makes the server read its current log again, so it gets as long a rest.
	return false, source.Sleep(ctx, min(max(took, 100*time.Millisecond), 3*time.Second))
}

func (r *reader) postSnapshots() {
	var pending []string
	for _, n := range r.tables.unread() {
		pending = append(pending, n.String())
	}
	if pending != nil || r.options.Board.Snapshotting() {
		r.options.Board.SetSnapshots(pending, r.found.estimates)
	}
}
