package postgres

import (
	"context"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/secret"
	"github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/source"
)

// Config is what only PostgreSQL needs.
type Config struct {
	Connection *pgconn.Config
	// PasswordCommand, if set, gives the password of each login.
	PasswordCommand secret.Command
	// Slot and Publication are empty unless an administrator made them.
	Slot, Publication string
	NoReread          bool
	// SetReplicaIdentity lets the source give a replica identity to tables that lack one.
	SetReplicaIdentity bool
}

// Source is one PostgreSQL database.
type Source struct {
	config  Config
	options source.Options
	dialer  *dialer
	lookups lookups
	rereads *source.Side[*wire.Conn]
	types   *typeCatalog
	// streaming is the latest stream, for other goroutines than the reader's.
	streaming atomic.Pointer[stream]
	// reader is nil until Run.
	reader *reader
}

var (
	_ source.Database   = (*Source)(nil)
	_ source.Backlogger = (*Source)(nil)
	_ source.Inspector  = (*Source)(nil)
	_ source.Marker     = (*Source)(nil)
	_ source.Cleaner    = (*Source)(nil)
)

// Details are the source's own metadata fields.
var Details = []change.Column{{Name: "source_transaction_id", Type: change.Type{Kind: change.Uint, Precision: 64}}}

// New connects to nothing yet. Once ctx ends, a lost connection is no longer retried.
func New(ctx context.Context, config Config, options source.Options) *Source {
	s := &Source{config: config, options: options}
	s.dialer = &dialer{config: config.Connection, command: config.PasswordCommand, options: &s.options}
	newSide := func() *source.Side[*wire.Conn] {
		return &source.Side[*wire.Conn]{Options: &s.options, Dial: s.dialSide, IsLost: wire.IsLost, Stopping: ctx}
	}
	s.lookups = lookups{newSide()}
	s.rereads = newSide()
	s.types = newTypeCatalog(s.lookups)
	return s
}

// dialSide hangs up the stream if the server is going down. The server would wait for the reader to confirm what it
// has sent, while the reader waits for this connection.
func (s *Source) dialSide(ctx context.Context) (*wire.Conn, error) {
	const cannotConnectNow = "57P03"
	conn, err := s.dialer.dial(ctx)
	if latest := s.streaming.Load(); latest != nil && wire.HasCode(err, cannotConnectNow) {
		latest.hangUp()
	}
	return conn, err
}

// Run implements source.Source.
func (s *Source) Run(ctx context.Context, saved *source.Saved, emit func(source.Unit) error) error {
	s.reader = s.newReader(saved, emit)
	return s.reader.run(ctx)
}

// Close implements source.Source.
func (s *Source) Close() {
	if s.reader != nil {
		s.reader.close()
	}
	s.lookups.side.Close()
	s.rereads.Close()
}
