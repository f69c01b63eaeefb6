package postgres

import (
	"cmp"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// newReader puts a run together. Each part is given only parts that are made before it.
func (s *Source) newReader(saved *source.Saved, emit func(source.Unit) error) *reader {
	options, database := &s.options, s.config.Connection.Database
	server := newServer(s.dialer, &s.config)
	tables := newTables()
	monitor := &monitor{dialer: s.dialer, board: options.Board}
	columnIDs := &columnIDs{at: server.at, tables: tables, control: server.control, lookups: s.lookups}

	outbox := &outbox{
		emit: emit, decoding: &decoding{options: options, lookups: s.lookups}, database: database,
		at: server.at, tables: tables, history: server.history,
	}
	if !s.config.NoReread {
		outbox.emitPiece = outbox.handOnPiece
		outbox.computer = &computer{side: s.rereads, options: options, tables: tables}
		outbox.rereader = &rereader{
			side: s.rereads, options: options, tables: tables, history: server.history,
			batchSize: snapshot.FirstStep, locks: map[name]*metLock{},
		}
	}

	relations := &relations{
		options: options, database: database, publication: server.publication, lookups: s.lookups,
		tables: tables, types: s.types, columnIDs: columnIDs,
	}
	dispatcher := &dispatcher{
		options: options, publication: server.publication, relations: relations, tables: tables, outbox: outbox,
	}
	follower := &follower{
		shared: &s.streaming,
		at:     server.at, timeout: server.timeout,
		relations: relations, changes: dispatcher, columnIDs: columnIDs, outbox: outbox, monitor: monitor,
	}

	adopter := &adopter{options: options, server: server, tables: tables, types: s.types, outbox: outbox}
	emptiness := &emptiness{server: server, tables: tables, relations: relations, outbox: outbox}
	announcer := &announcer{
		options: options, database: database, at: server.at, tables: tables, types: s.types, outbox: outbox,
		relations: relations, announced: map[uint32]announcement{},
	}
	surveyor := &surveyor{
		options: options, server: server, tables: tables, adopter: adopter, emptiness: emptiness, announcer: announcer,
		relations: relations, columnIDs: columnIDs, follower: follower, outbox: outbox,
	}

	scanner := &scanner{
		log: options.Log, database: database, at: server.at,
		control: server.control, publication: server.publication, tables: tables, types: s.types,
		hastenSurvey: surveyor.hasten,
	}
	readers := snapshot.NewSlots(options.Parallelism+1, s.dialer.dial)
	snapshotter := &snapshotter{
		options: options, at: server.at, control: server.control, lookups: s.lookups, history: server.history,
		tables: tables, scanner: scanner, follower: follower, outbox: outbox, readers: readers,
	}
	snapshotter.machine = snapshot.Machine[uint32, *bound, *progress]{
		Options: options, Tracker: &tables.pending,
		Compare: cmp.Compare[uint32], Last: &bound{}, IsLast: (*bound).isLast,
		Checkpoint: outbox.checkpoint, DropSlot: readers.Drop,
		Label: func(oid uint32) string { return tables.get(oid).String() }, Estimate: monitor.estimateRows,
	}

	starter := &starter{
		config: &s.config, options: options, server: server, tables: tables, types: s.types,
		columnIDs: columnIDs, surveyor: surveyor, follower: follower, outbox: outbox, saved: saved,
	}
	return &reader{
		options: options, server: server, tables: tables, columnIDs: columnIDs, outbox: outbox,
		follower: follower, surveyor: surveyor, snapshotter: snapshotter, starter: starter, monitor: monitor,
	}
}
