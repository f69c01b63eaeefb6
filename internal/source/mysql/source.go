// Package mysql reads MySQL and MariaDB: existing rows without locks, and then the binary log.
//
// One goroutine, the reader, owns the position. It follows the log, and between
// transactions it runs rounds of the snapshot. All that it hands on is still
// undecoded, so that the pipeline can decode on every core.
package mysql

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/socket"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/gtid"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
)

// Config is what only MySQL needs.
type Config struct {
	Address wire.Address
	// Database is empty for all user databases.
	Database string
	// ServerID is 0 to pick one.
	ServerID uint32
}

// Source implements source.Source.
type Source struct {
	config  Config
	options source.Options
	*lookups
}

// New connects to nothing yet. Once ctx ends, a lost connection is no longer retried.
func New(ctx context.Context, config Config, options source.Options) *Source {
	s := &Source{config: config, options: options}
	s.lookups = newLookups(ctx, s)
	return s
}

// Details are the source's own metadata fields.
var Details = []change.Column{
	{Name: "source_server_id", Type: change.Type{Kind: change.Uint, Precision: 32}},
	{Name: "source_gtid", Type: change.Type{Kind: change.Text}},
	{Name: "source_transaction_id", Type: change.Type{Kind: change.Uint, Precision: 64}},
}

type reader struct {
	*Source
	emit func(source.Unit) error
	// visiting says that the reader only asks questions.
	visiting bool

	// at is the end of the last whole transaction.
	at    position
	gtids *gtid.Set
	// transactions counts those that were read.
	transactions int
	tables       tables
	prepared     map[string]*transaction
	layouts      layouts
	// forgotten counts the tables that have gone since the last shrink.
	forgotten   int
	temporary   temporaryTables
	comparisons comparisons

	// block gathers rows until flush, and moved says that a flush has news.
	block *logBlock
	moved bool
	// dropped names the tables that are gone since the last flush.
	dropped []string
	// through is the Unix time up to which the log is read, or 0 if the last flush has said so.
	through int64
	// torn says that tables or the output is ahead of at, so that no checkpoint may be made.
	torn bool
	// window is set while the log is watched for what a snapshot read may or may not see.
	window *window
	// listed is the server's last list of tables, and unlisted those that are selected but not captured.
	listed   map[schema.Name]bool
	unlisted []schema.Name
	scans    map[schema.Name]*scan

	// goal is the log's end when the run first reached this server.
	goal      filePosition
	goalOn    string
	connected bool
	lostSince time.Time
	session
}

func newReader(s *Source) *reader {
	return &reader{
		Source: s, prepared: map[string]*transaction{}, scans: map[schema.Name]*scan{},
		comparisons: comparisons{overdue: map[schema.Name]bool{}, nextRound: time.Now().Add(roundEvery)},
	}
}

// session is all that belongs to one set of connections.
type session struct {
	server    *server
	control   *wire.Conn
	dump      *wire.Conn
	stream    *binlog.Stream
	assembler assembler
	readers   []*wire.Conn
	ahead     lookahead
	// plainOutside holds the tables in other databases that were found to lead nowhere else.
	plainOutside map[schema.Name]bool
	// byGTIDUntil is where the log holds no more transactions that were already delivered.
	byGTIDUntil filePosition
}

func (s *session) close() {
	s.control.Close()
	s.dump.Close()
	s.stream.Close()
	s.assembler.discard()
	s.closeReaders()
	*s = session{}
}

func (s *session) closeReaders() {
	for _, conn := range s.readers {
		conn.Close()
	}
	s.readers = nil
}

// Run implements source.Source. A failure before the first checkpoint is never retried.
func (s *Source) Run(ctx context.Context, saved *source.Saved, emit func(source.Unit) error) error {
	r := newReader(s)
	r.emit = emit
	defer r.discardPrepared()
	for attempt := 0; ; attempt++ {
		err := r.runSession(ctx, saved)
		r.close()
		r.window = nil
		if r.connected && !r.torn {
			err = errors.Join(err, r.flush())
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !r.connected || !wire.IsLost(err) {
			return err
		}
		if r.lostSince.IsZero() {
			r.lostSince, attempt = time.Now(), 0
			s.options.Board.Disconnected.Store(true)
		}
		if err := s.options.BackOff(ctx, attempt, err); err != nil {
			return err
		}
	}
}

func (r *reader) runSession(ctx context.Context, saved *source.Saved) error {
	if err := r.connect(ctx); err != nil {
		return err
	}
	clear(r.layouts.logged) // a server that has restarted gives out the same table ids again
	open := r.openLog
	if !r.connected {
		open = func(ctx context.Context) error { return r.begin(ctx, saved) }
	}
	if err := open(ctx); err != nil {
		return err
	}
	if !r.lostSince.IsZero() {
		r.options.Log.Info("connected again", "position", r.at.filePosition)
	}
	r.connected, r.lostSince = true, time.Time{}
	r.options.Board.Disconnected.Store(false)
	for {
		r.postSnapshots(ctx)
		caughtUp := r.options.UntilCaughtUp && r.at.reached(r.goal)
		var err error
		switch {
		case len(r.unlisted) > 0:
			err = r.adoptUnlisted(ctx)
		case len(r.tables.pending) > 0:
			err = r.snapshotRound(ctx)
		case r.options.Start.Mode == source.StartSnapshot, caughtUp && r.comparisons.concluded:
			return nil
		case caughtUp:
			err = r.conclude(ctx)
		case r.batchIsDue():
			err = r.compareBatch(ctx, batchTime)
		default:
			r.closeReaders()
			err = r.step(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (r *reader) connect(ctx context.Context) (err error) {
	if r.control, err = r.dial(ctx); err != nil {
		return err
	}
	if r.server, err = inspect(r.control); err != nil {
		return err
	}
	r.inspected.Store(r.server)
	if err := r.server.check(r.control, r.config.Database); err != nil {
		return err
	}
	if r.goalOn != r.server.identity {
		if r.goal, err = r.logEnd(); err != nil {
			return err
		}
		r.goalOn = r.server.identity
	}
	return nil
}

// dial opens a connection that reads values as they are stored.
func (s *Source) dial(ctx context.Context) (*wire.Conn, error) {
	conn, err := wire.Dial(ctx, s.config.Address, s.options.Timeout)
	if err != nil {
		return nil, err
	}
	noTimeLimit := "max_execution_time = 0"
	if isMariaDB(conn) {
		noTimeLimit = "max_statement_time = 0"
	}
	for _, sql := range []string{
		`SET NAMES utf8mb4, character_set_results = NULL, time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES',
			autocommit = 1, sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_quote_show_create = 1,
			lock_wait_timeout = 5, net_write_timeout = 86400, wait_timeout = 86400, ` + noTimeLimit,
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
	} {
		if _, err := conn.Query(sql); err != nil {
			conn.Close()
			return nil, fmt.Errorf("cannot set up a session on %s (plainrow needs MySQL 5.7 or MariaDB 10.5, or later): %w", conn.Version, err)
		}
	}
	return conn, nil
}

// dialSame makes sure that a further connection reached the same server, which a proxy need not do.
func (r *reader) dialSame(ctx context.Context) (*wire.Conn, error) {
	conn, err := r.dial(ctx)
	if err != nil {
		return nil, err
	}
	identity, err := identify(conn)
	if err == nil && identity != r.server.identity {
		err = socket.Lost(fmt.Errorf("%s leads to more than one server", r.config.Address.HostPort))
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
