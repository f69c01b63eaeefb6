package mysql

import (
	"context"
	"errors"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/mysql/wire"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// Config is what only MySQL needs.
type Config struct {
	Address wire.Address
	// Database is empty for all user databases.
	Database string
	// ServerID is 0 to pick one.
	ServerID uint32
}

// Source reads one server. It holds only what outlives a run.
type Source struct {
	config  Config
	options source.Options
	lookups *lookups
}

var (
	_ source.Database    = (*Source)(nil)
	_ source.Backlogger  = (*Source)(nil)
	_ source.Rewinder    = (*Source)(nil)
	_ source.Cleaner     = (*Source)(nil)
	_ source.FlagSampler = (*Source)(nil)
	_ source.Inspector   = (*Source)(nil)
	_ source.Marker      = (*Source)(nil)
)

// New connects to nothing yet. Once ctx ends, a lost connection is not retried.
func New(ctx context.Context, config Config, options source.Options) *Source {
	s := &Source{config: config, options: options}
	s.lookups = newLookups(ctx, config.Address, &s.options)
	return s
}

// Details are the source's own metadata fields.
var Details = []change.Column{
	{Name: "source_server_id", Type: change.Type{Kind: change.Uint, Precision: 32}},
	{Name: "source_gtid", Type: change.Type{Kind: change.Text}},
	{Name: "source_transaction_id", Type: change.Type{Kind: change.Uint, Precision: 64}},
}

// Run implements source.Source.
func (s *Source) Run(ctx context.Context, saved *source.Saved, emit func(source.Unit) error) error {
	r := newReader(s, saved, emit)
	defer r.prepared.discard()
	err := s.options.Reconnect(ctx, r)
	closeErr := r.cascades.index.close()
	if err == nil {
		return closeErr
	}
	return err
}

// HoldsOtherThanFlags implements source.FlagSampler.
func (s *Source) HoldsOtherThanFlags(_ context.Context, table *change.Table, columns []int) ([]bool, error) {
	return s.lookups.sampleFlags(table, columns)
}

// Close implements source.Source.
func (s *Source) Close() { s.lookups.side.Close() }

// tableError marks an error at which every later run would stop too. An interrupted run is no such error.
func tableError(name schema.Name, err error, passedBy ...source.Unlogged) error {
	if wire.IsLost(err) || errors.Is(err, context.Canceled) {
		return err
	}
	return &source.TableError{Table: name.String(), Err: err, PassedBy: passedBy}
}
