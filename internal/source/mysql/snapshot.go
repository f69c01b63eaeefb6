package mysql

import (
	"context"
	"slices"

	"github.com/plainrow/plainrow/internal/external/mysql/wire"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// A round of the snapshot leaves rows as they stood at the position:
//
//  1. Open a window at the position, and wait until the server shows all that precedes it.
//  2. Read the next key ranges, or a whole table.
//  3. Read the log up to its present end.
//  4. Hand on the rows, with each key that changed inside the window replaced by its last image there.
//
// Package snapshot plans the ranges and keeps the progress.

type (
	machine = snapshot.Machine[schema.Name, string, *progress]
	slots   = snapshot.Slots[*wire.Conn]
)

func newMachine(options *source.Options, d *dictionary, tables *tables, output *output, slots *slots) *machine {
	return &machine{
		Options:    options,
		Tracker:    &tables.pending,
		Compare:    schema.Name.Compare,
		Last:       lastKey,
		IsLast:     func(key string) bool { return key == lastKey },
		Checkpoint: output.checkpoint,
		DropSlot:   slots.Drop,
		Label:      schema.Name.String,
		Estimate:   d.estimateRows,
	}
}

// snapshotter runs the rounds.
type snapshotter struct {
	options    *source.Options
	log        *logReader
	tables     *tables
	window     *window
	output     *output
	follower   *follower
	scans      *scans
	visibility *visibility
	whole      *wholeOpener
	machine    *machine

	slots *slots
	// connected says that slots may have connections.
	connected bool
}

func (s *snapshotter) post(ctx context.Context) { s.machine.Post(ctx) }

// disconnect is cheap enough for every transaction.
func (s *snapshotter) disconnect() {
	if s.connected {
		s.connected = false
		s.slots.Close()
		s.scans.forgetEnded()
	}
}

// round reads a little of the pending tables, of which there must be one.
func (s *snapshotter) round(ctx context.Context) error {
	defer s.window.close()
	s.connected = true
	s.scans.forgetEnded()
	names := s.machine.Next()
	if unready := slices.DeleteFunc(slices.Clone(names), s.scans.isReady); len(unready) > 0 {
		return s.scans.prepare(ctx, unready)
	}
	isWhole := func(name schema.Name) bool { return s.scans.byName[name].order == nil }
	if isWhole(names[0]) {
		return s.readWhole(ctx, names[0])
	}
	return s.readRanges(ctx, slices.DeleteFunc(names, isWhole))
}

func (s *snapshotter) newRead(name schema.Name) *tableRead {
	return &tableRead{
		window: s.window, output: s.output, scans: s.scans, slots: s.slots, tables: s.tables,
		name: name, scan: s.scans.byName[name], results: make([]*row.Result, s.options.Parallelism),
	}
}

// readRanges reads the next key ranges in parallel inside one window.
func (s *snapshotter) readRanges(ctx context.Context, names []schema.Name) error {
	if err := s.visibility.openWindow(ctx, names); err != nil {
		return err
	}
	var reads []snapshot.RangeTable[schema.Name, string, *progress]
	for _, name := range names {
		if s.tables.pending.Has(name) && !s.window.isSpoiled(name) {
			reads = append(reads, s.newRead(name))
		}
	}
	delivered, err := s.machine.ReadRanges(ctx, reads, func() error { return s.follower.catchUp(ctx) })
	if err != nil {
		return err
	}
	if delivered {
		s.logIfComplete()
	}
	return s.output.flush()
}

// readWhole streams a table as it stands at the position, so the log waits meanwhile.
func (s *snapshotter) readWhole(ctx context.Context, name schema.Name) error {
	delivered, cause := s.tryWhole(ctx, s.newRead(name))
	if delivered {
		s.logIfComplete()
		return nil
	}
	s.slots.Drop(wholeSlot)
	if cause != nil && !ddlMayExplain(cause) {
		return cause
	}
	if err := s.follower.catchUp(ctx); err != nil {
		return err
	}
	return s.scans.fail(ctx, name, cause)
}

func ddlMayExplain(err error) bool { return layoutMayHaveChanged(err) || isDenied(err) }

func (s *snapshotter) tryWhole(ctx context.Context, read *tableRead) (delivered bool, err error) {
	scan := read.scan
	query := &wholeQuery{name: read.name, layout: scan.layout, filter: scan.filter, spillDir: s.options.SpillDir}
	defer query.close()
	tied, err := s.whole.open(ctx, query)
	if err != nil || !tied || !s.tables.pending.Has(read.name) {
		return false, err
	}
	complete, err := read.fold("", lastKey)
	if err != nil || !complete {
		return false, err
	}
	read.results[wholeSlot] = query.result
	err = s.machine.EmitWhole(read, query.rows.blocks)
	if s.output.state == inRead && (wire.IsLost(err) || ddlMayExplain(err)) {
		// The table owes a truncate, which voids the rows so far, or it is being refreshed.
		// So the run can go on from the position.
		s.output.endRead()
	}
	return err == nil, err
}

func (s *snapshotter) logIfComplete() {
	if s.tables.pending.Len() == 0 {
		s.options.Log.Info("snapshot complete", "position", s.log.at.filePosition)
	}
}
