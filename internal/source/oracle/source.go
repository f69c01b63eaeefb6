// Package oracle reads Oracle: existing rows AS OF an SCN, and changes through LogMiner.
//
// One goroutine owns the position. It mines the log in windows, and between two windows it reads
// some of the snapshot at the SCN that it has reached. In the order to read them, its parts are:
//
//   - run: the cycle of windows and snapshot rounds, and what to do after a failure
//   - state: the position and the captured tables, which is all that a checkpoint stores
//   - starter: where a run begins
//   - follower: windows of the log, whose commits a delivery turns into changes
//   - surveyor: the captured tables, kept in line with the catalog
//   - alteration: whether DDL has rewritten rows, which are then read again
//   - snapshotter: existing rows
//   - output: units for the pipeline
package oracle

import (
	"context"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// Source reads one Oracle database.
type Source struct {
	address wire.Address
	options source.Options
	// side answers questions that must not fail with a lost connection.
	side source.Side[*wire.Conn]
}

var (
	_ source.Database    = (*Source)(nil)
	_ source.Inspector   = (*Source)(nil)
	_ source.Rewinder    = (*Source)(nil)
	_ source.Marker      = (*Source)(nil)
	_ source.FlagSampler = (*Source)(nil)
)

// New connects to nothing yet. Once ctx ends, a lost connection is no longer retried.
func New(ctx context.Context, address wire.Address, options source.Options) *Source {
	s := &Source{address: address, options: options}
	s.side = source.Side[*wire.Conn]{Options: &s.options, Dial: s.dial, IsLost: wire.IsLost, Stopping: ctx}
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

// Run implements source.Source. A failure before the first checkpoint is not retried.
func (s *Source) Run(ctx context.Context, saved *source.Saved, emit func(source.Unit) error) error {
	r := newRun(s, saved, emit)
	defer r.follower.close()
	return s.options.Reconnect(ctx, r)
}

// Close implements source.Source.
func (s *Source) Close() { s.side.Close() }

func (s *Source) dial(ctx context.Context) (*wire.Conn, error) {
	return wire.Dial(ctx, s.address, wire.Reading, s.options.Timeout, s.options.QueryTimeout())
}

// selects leaves out by default the tables in which Oracle keeps changes for materialized views.
func selects(options *source.Options, n name) bool {
	isViewLog := strings.HasPrefix(n.table, "MLOG$_") || strings.HasPrefix(n.table, "RUPD$_")
	if isViewLog && len(options.Tables) == 0 {
		return false
	}
	return options.Selects(n.owner, n.table)
}
