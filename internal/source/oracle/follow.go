package oracle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/miner"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// awaitLogs repeats work for a while if a log is missing, since it may be on its way to the archive.
func (r *reader) awaitLogs(ctx context.Context, work func() error) error {
	const leastAttempts = 4
	began := time.Now()
	for attempt := 1; ; attempt++ {
		err := work()
		gap, isGap := errors.AsType[miner.GapError](err)
		if gap.Final || !isGap && !wire.IsLogTrouble(err) || attempt >= leastAttempts && time.Since(began) > 2*r.options.Timeout {
			return err
		}
		if attempt == leastAttempts {
			r.options.Log.Warn("waiting for a log", "cause", err)
		}
		if err := source.Sleep(ctx, min(time.Duration(attempt)*50*time.Millisecond, time.Second)); err != nil {
			return err
		}
	}
}

func explainLogs(err error) error {
	switch {
	case errors.As(err, new(miner.GapError)), wire.IsLogTrouble(err):
		return source.Unusable("there is a gap in the logs: %v; restore it, or else", err)
	case errors.Is(err, miner.ErrNoDictionary):
		return source.Unusable("%v; leave out dictionary=redo, or else write one with %s and then", err, buildDictionary)
	}
	return err
}

// mineWindow delivers the commits of the next window, and reports whether the log has no more for now.
func (r *reader) mineWindow(ctx context.Context) (atEnd bool, err error) {
	var w *miner.Window
	strangers := map[int64]name{}
	err = r.awaitLogs(ctx, func() (err error) {
		w, err = r.miner.Next(ctx, miner.Request{
			After: r.seen, Settled: r.at.Settled, Least: r.at.SCN, Tables: r.found.filter,
			Wants: func(row *miner.Row) bool { return r.wants(row, strangers) },
		})
		return err
	})
	if r.miner.InPDB && wire.HasCode(err, wire.Denied) {
		return false, fmt.Errorf("LogMiner cannot read the log: %w; %s", err, r.miningFix())
	}
	if err != nil {
		return false, explainLogs(err)
	}
	if w != nil {
		defer w.Rows.Reset()
	}
	if r.found.stale {
		if err := r.survey(ctx, true); err != nil {
			return false, err
		}
	}
	if w == nil {
		return true, r.emit(source.Unit{Written: r.options.Board.CaughtUp})
	}
	for object, n := range strangers {
		if r.found.departures[n] == 0 {
			r.adopt(n, object) // as the index of an index-organized table
		}
	}
	if err := r.apply(ctx, w); err != nil {
		r.connected = false // half a window cannot be tried again
		return false, errors.Join(err, r.settle())
	}
	r.mishaps = 0
	if w.Last {
		return true, r.send(source.Unit{Written: r.options.Board.CaughtUp})
	}
	return false, r.send(source.Unit{Through: r.out.millis})
}

// wants goes by names alone where it can, so that it also keeps the rows of tables that are yet to be captured.
func (r *reader) wants(row *miner.Row, strangers map[int64]name) bool {
	n := name{string(row.Owner), string(row.Table)}
	if row.Operation == miner.DDL {
		r.found.stale = true
		return !bytes.HasPrefix(row.Info, []byte("INTERNAL DDL"))
	}
	// The online catalog gives today's names, so a name and an id that disagree show DDL that is still to come.
	owner, isKnown := r.tables.owning(row.Object)
	if isKnown && owner != n && r.found.departures[owner] == 0 {
		r.found.stale = true
	}
	isCaptured := r.tables.known.Captured[n] != nil
	if !isKnown && isCaptured && row.Object != 0 && r.found.departures[n] == 0 {
		r.found.stale, strangers[row.Object] = true, n
	}
	return isKnown || isCaptured || r.selects(n)
}

// apply needs none of the session's connections, so it cannot be cut off halfway and then run twice.
func (r *reader) apply(ctx context.Context, w *miner.Window) error {
	delivered, steps := r.at, w.Lowest
	within := r.at.Joined(w.End.Mark, 0)
	// highest is the SCN up to which the output has commits.
	highest, commits := r.at.SCN, int64(0)
	for row, err := range w.Rows.All() {
		if err == nil && !row.Ends() {
			err = r.open.Add(row)
		}
		if err != nil {
			return err
		} else if !row.Ends() {
			continue
		}
		if row.Operation == miner.Commit {
			if commits > steps[0].Commit {
				steps = steps[1:]
			}
			commits++
		}
		t := r.open.End(row)
		if t == nil {
			continue
		}
		if row.Operation == miner.Commit && row.SCN > delivered.Settled && !delivered.Covers(row) && row.Millis >= r.at.Since {
			// Between two SCNs, the output is what a window that ended there would have given.
			if steps[0].SCN > highest {
				r.at.Mark = miner.Mark{SCN: steps[0].SCN - 1, Records: within.Records}
				if err = r.markExact(); err == nil {
					err = ctx.Err()
				}
			}
			if highest, r.at.Since = max(highest, row.SCN), 0; err == nil {
				err = r.commit(ctx, t, row)
			}
		}
		if t.Reset(); err != nil {
			return err
		}
	}
	if r.seen = w.End; r.seen.SCN >= r.at.SCN {
		r.at.Mark = miner.Mark{SCN: r.seen.SCN, Records: within.Records}
	}
	r.at.From, r.at.Open, r.at.Settled = r.open.Oldest(r.seen.Floor), r.seen.Open(), max(r.at.Settled, r.seen.Floor-1)
	r.dropFences()
	r.depart()
	return nil
}

// route finds the captured table of a row.
func (r *reader) route(row *miner.Row) (name, bool) {
	if n, isKnown := r.tables.owning(row.Object); isKnown && r.found.departures[n] != 0 {
		return n, true
	}
	n := name{string(row.Owner), string(row.Table)}
	return n, r.tables.known.Captured[n] != nil && r.found.departures[n] == 0
}

// unreadable is a row of a captured table that cannot be read exactly.
type unreadable struct {
	table name
	scn   int64
	cause error
}

func (e unreadable) Error() string {
	return fmt.Sprintf("cannot read the change to %s at SCN %d: %v; run with --resnapshot %s to read the table again and go on",
		e.table, e.scn, e.cause, wire.Text(regexp.QuoteMeta(e.table.String())))
}
