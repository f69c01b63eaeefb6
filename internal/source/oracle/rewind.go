package oracle

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/miner"
	"github.com/plainrow/plainrow/internal/source/oracle/redo"
)

// Rewind implements source.Rewinder. The state holds only the newest definitions, so it does not cross DDL
// on a selected table.
func (s *Source) Rewind(ctx context.Context, saved *source.Saved) (rewound source.Rewound, err error) {
	r := newRun(s, nil, nil)
	defer r.conns.close()
	if err := r.conns.open(ctx); err != nil {
		return rewound, err
	}
	if err := r.state.restore(saved); err != nil {
		return rewound, err
	}
	stored := r.state.at
	if err := stored.checkServer(r.conns.catalog.server); err != nil {
		return rewound, errors.New("the stored position is from another database, or from before a RESETLOGS")
	}
	start := starter{options: r.options, conns: r.conns}
	target, err := start.locate(ctx, stored)
	if err != nil {
		return rewound, err
	}

	replay := &replay{run: r, target: target, inexact: map[name]bool{}}
	if err := replay.mine(ctx, stored.SCN); err != nil {
		return rewound, explainLogs(err)
	}
	if replay.obstacleSCN != 0 {
		return rewound, fmt.Errorf("DDL on %s at SCN %d lies between that start and the stored position; "+
			"the earliest start after it is position:%d", replay.obstacle, replay.obstacleSCN, replay.obstacleSCN+1)
	}
	r.state.at = replay.target
	for _, n := range sortedNames(replay.inexact) {
		r.state.tables.restartSnapshot(n, stored.SCN)
		rewound.ReadAgain = append(rewound.ReadAgain, n.pattern())
	}
	rewound.Saved, err = r.state.checkpoint().Save()
	return rewound, err
}

// replay looks through the part of the log that would be read a second time.
type replay struct {
	run *run
	// target gets an SCN in place of its time, once the first commit at that time is found.
	target position
	open   miner.Transactions

	// obstacle is the table of the last DDL, which was committed at obstacleSCN.
	obstacle    name
	obstacleSCN int64
	// inexact holds the changed tables that have no key, or have LOBs, which an update may leave out.
	inexact map[name]bool
}

func (r *replay) mine(ctx context.Context, stored int64) error {
	filter, err := r.run.surveyor.buildFilter(ctx)
	if err != nil {
		return err
	}
	r.open.SpillDir = r.run.options.SpillDir
	defer r.open.Reset()
	request := miner.Request{Settled: stored, Tables: filter, Wants: r.wants}
	request.After = miner.NewCursor(r.target.From, nil)
	for r.target.SCN <= stored && request.After.SCN < stored {
		w, err := r.run.conns.miner.Next(ctx, request)
		if err != nil {
			return err
		}
		if w == nil {
			break
		}
		err = r.noteWindow(w, stored)
		w.Rows.Reset()
		if err != nil {
			return err
		}
		request.After = w.End
	}
	if r.target.SCN > stored || r.target.Since != 0 {
		return fmt.Errorf("that start is after the stored position (SCN %d), so changes would be lost", stored)
	}
	return nil
}

func (r *replay) wants(row *miner.Row) bool {
	isInternal := row.Operation == miner.DDL && bytes.HasPrefix(row.Info, []byte("INTERNAL DDL"))
	_, isCaptured := r.run.state.tables.owning(row.Object)
	return !isInternal && (isCaptured || selects(r.run.options, name{string(row.Owner), string(row.Table)}))
}

func (r *replay) noteWindow(w *miner.Window, stored int64) error {
	for row, err := range w.Rows.All() {
		switch {
		case err != nil:
		case row.Ends():
			err = r.noteEnd(row, stored)
		default:
			err = r.open.Add(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) noteEnd(end *miner.Row, stored int64) error {
	t := r.open.End(end)
	if t != nil {
		defer t.Reset()
	}
	if end.Operation != miner.Commit || end.SCN <= r.target.SCN || end.SCN > stored || end.Millis < r.target.Since {
		return nil
	}
	if r.target.Since != 0 {
		r.target.Since = 0
		r.target.SCN, r.target.Settled = end.SCN-1, end.SCN-1
	}
	if t == nil {
		return nil
	}
	for row, err := range t.All() {
		if err != nil {
			return err
		}
		r.noteRow(row, end.SCN)
	}
	return nil
}

func (r *replay) noteRow(row *miner.Row, commit int64) {
	n := name{string(row.Owner), string(row.Table)}
	tables := &r.run.state.tables
	if row.Operation == miner.DDL && redo.ParseDDL(row.SQL).Effect != redo.Truncates {
		r.obstacle, r.obstacleSCN = n, max(r.obstacleSCN, commit)
		return
	}
	if t := tables.known.Captured[n]; tables.delivers(n) && (t.Key == nil || t.hasLOBs()) {
		r.inexact[n] = true
	}
}
