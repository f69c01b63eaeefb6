package mysql

import (
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// newReader makes the parts of a run from the bottom up, so that none can use one that is made after it.
// It connects to nothing yet.
func newReader(s *Source, saved *source.Saved, emit func(source.Unit) error) *reader {
	options := &s.options

	// The server and its log.
	session := &session{config: &s.config, options: options, lookups: s.lookups}
	dictionary := &dictionary{session: session}
	log := &logReader{options: options, session: session}
	ahead := &lookahead{session: session, log: log}

	// What is known of the tables.
	tables := newTables()
	window := &window{}
	plan := newComparisonPlan()
	selection := &selection{options: options, session: session, dictionary: dictionary, tables: tables}
	cascades := newCascades(options, session, tables, window)
	guard := &guard{options: options, tables: tables, window: window, cascades: cascades}
	catalog := &catalog{
		session: session, dictionary: dictionary, log: log, ahead: ahead,
		tables: tables, window: window, selection: selection, cascades: cascades, guard: guard,
	}
	layouts := newLayoutCache(session, selection)
	images := &images{
		session: session, dictionary: dictionary, log: log, tables: tables, catalog: catalog, layouts: layouts,
	}
	ways := &hiddenWays{session: session, dictionary: dictionary, ahead: ahead, tables: tables}
	caches := &caches{ahead: ahead, tables: tables, plan: plan, selection: selection, layouts: layouts, ways: ways}
	output := &output{
		options: options, lookups: s.lookups, log: log,
		tables: tables, layouts: layouts, cascades: cascades, emit: emit,
	}

	// Following the log.
	comparer := &rowsComparer{
		session: session, dictionary: dictionary, log: log, ahead: ahead,
		tables: tables, plan: plan, guard: guard, catalog: catalog, images: images, output: output,
	}
	cascadeFollower := &cascadeFollower{
		cascades: cascades, log: log, ahead: ahead, catalog: catalog, layouts: layouts, images: images, output: output,
	}
	committer := &committer{
		log: log, tables: tables, window: window, guard: guard, catalog: catalog, output: output,
		writes: &writeChecker{
			options: options, session: session,
			tables: tables, cascades: cascades, guard: guard, catalog: catalog, ways: ways,
		},
		ddl: &ddlApplier{
			options: options, session: session,
			tables: tables, window: window, plan: plan, selection: selection, guard: guard,
			caches: caches, output: output,
		},
		router: &router{
			ahead: ahead, tables: tables, window: window, selection: selection,
			catalog: catalog, layouts: layouts, images: images, comparer: comparer,
		},
		cascades: cascadeFollower,
	}
	newAssembler := func() *assembler {
		return &assembler{
			spillDir: options.SpillDir, session: session, log: log,
			tables: tables, cascades: cascades, layouts: layouts,
		}
	}
	prepared := &preparedXA{session: session, log: log, newAssembler: newAssembler, byID: map[string]*transaction{}}
	follower := &follower{
		options: options, session: session, log: log, tables: tables, window: window, output: output,
		assembler: newAssembler(), prepared: prepared, committer: committer, cascades: cascadeFollower,
	}

	// The work between transactions.
	rounds := &roundComparer{
		options: options, dictionary: dictionary, log: log,
		tables: tables, window: window, plan: plan, selection: selection,
		guard: guard, catalog: catalog, caches: caches, output: output, follower: follower,
	}
	scans := &scans{
		options: options, dictionary: dictionary, tables: tables, window: window, guard: guard, catalog: catalog,
		layouts: layouts, caches: caches, output: output, follower: follower, byName: map[schema.Name]*scan{},
	}
	visibility := &visibility{options: options, session: session, log: log, window: window, follower: follower}
	slots := snapshot.NewSlots(options.Parallelism, session.dialForRows)
	snapshots := &snapshotter{
		options: options, log: log, tables: tables, window: window, output: output, follower: follower,
		scans: scans, visibility: visibility, slots: slots,
		machine: newMachine(options, dictionary, tables, output, slots),
		whole: &wholeOpener{
			options: options, session: session, log: log, ahead: ahead,
			window: window, follower: follower, visibility: visibility, slots: slots,
		},
	}
	repairs := &cascadeRepairer{
		tables: tables, cascades: cascades, guard: guard, output: output, rereads: map[schema.Name]reread{},
		loader: &indexLoader{
			options: options, session: session, dictionary: dictionary, log: log, ahead: ahead,
			tables: tables, window: window, catalog: catalog, layouts: layouts, cascades: cascadeFollower,
			output: output, follower: follower, visibility: visibility, unreadable: map[schema.Name]*schema.Table{},
		},
	}
	starter := &starter{
		options: options, session: session, log: log, ahead: ahead,
		tables: tables, plan: plan, selection: selection, guard: guard, catalog: catalog,
	}

	return &reader{
		options: options, saved: saved,
		session: session, dictionary: dictionary, log: log, tables: tables, selection: selection, window: window,
		caches: caches, output: output, prepared: prepared, follower: follower,
		rounds: rounds, snapshots: snapshots, starter: starter, cascades: cascades, repairs: repairs,
	}
}
