package oracle

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/miner"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// follower mines the log in windows, and moves the position past their commits.
//
// A window is first fetched, which changes neither seen nor open, so that a failure there can be tried again.
// Then it is applied. That needs none of the run's connections, and a failure there ends the run.
type follower struct {
	options  *source.Options
	conns    *connections
	side     *source.Side[*wire.Conn]
	state    *state
	surveyor *surveyor
	out      *output

	// seen is the rows that are in open or have left it. After a restart it is behind the position.
	seen miner.Cursor
	open miner.Transactions
	// minerFailures counts the failures of LogMiner since the last window.
	minerFailures int
}

// partialWindowError ends the run, whatever its cause: a window that is half applied cannot be applied again.
type partialWindowError struct{ error }

func (e partialWindowError) Unwrap() error { return e.error }

// start has mining begin where the position needs it to.
func (f *follower) start() {
	f.seen = miner.NewCursor(f.state.at.From, f.state.at.Open)
	f.open = miner.Transactions{SpillDir: f.options.SpillDir}
}

func (f *follower) close() { f.open.Reset() }

func (f *follower) hasSeen(scn int64) bool { return f.seen.SCN >= scn }

// mineWindow delivers the commits of the next window, and reports whether the log has no more for now.
func (f *follower) mineWindow(ctx context.Context) (atEnd bool, err error) {
	unknownIDs := map[int64]name{}
	w, err := f.fetch(ctx, unknownIDs)
	if err != nil {
		return false, err
	}
	if w != nil {
		defer w.Rows.Reset()
	}
	if f.surveyor.stale {
		if err := f.surveyor.survey(ctx, true); err != nil {
			return false, err
		}
	}
	if w == nil {
		return true, f.out.emit(source.Unit{Written: f.options.Board.CaughtUp})
	}
	for object, n := range unknownIDs {
		if !f.surveyor.isDeparting(n) {
			f.state.tables.addObjects(n, object) // as the index of an index-organized table
		}
	}
	if err := f.apply(ctx, w); err != nil {
		return false, partialWindowError{errors.Join(err, f.out.sendExact())}
	}
	f.minerFailures = 0
	if w.Last {
		return true, f.out.send(source.Unit{Written: f.options.Board.CaughtUp})
	}
	return false, f.out.send(source.Unit{Through: f.out.millis})
}

// fetch returns nil if the log has not grown. It notes the new object ids under which it sees captured tables.
func (f *follower) fetch(ctx context.Context, unknownIDs map[int64]name) (w *miner.Window, err error) {
	request := miner.Request{
		After: f.seen, Settled: f.state.at.Settled, Least: f.state.at.SCN, Tables: f.surveyor.filter,
		Wants: func(row *miner.Row) bool { return f.wants(row, unknownIDs) },
	}
	err = f.conns.awaitLogs(ctx, func() (err error) {
		w, err = f.conns.miner.Next(ctx, request)
		return err
	})
	if f.conns.miner.InPDB && wire.HasCode(err, wire.Denied) {
		return nil, fmt.Errorf("LogMiner cannot read the log: %w; %s", err, f.conns.miningFix())
	}
	return w, explainLogs(err)
}

// wants goes by names alone where it can, so that it also keeps the rows of tables that are yet to be captured.
func (f *follower) wants(row *miner.Row, unknownIDs map[int64]name) bool {
	if row.Operation == miner.DDL {
		f.surveyor.stale = true
		return !bytes.HasPrefix(row.Info, []byte("INTERNAL DDL"))
	}
	n := name{string(row.Owner), string(row.Table)}
	// The online catalog gives today's names, so a name and an id that disagree show DDL that is still to come.
	owner, isKnown := f.state.tables.owning(row.Object)
	if isKnown && owner != n && !f.surveyor.isDeparting(owner) {
		f.surveyor.stale = true
	}
	isCaptured := f.state.tables.has(n)
	if !isKnown && isCaptured && row.Object != 0 && !f.surveyor.isDeparting(n) {
		f.surveyor.stale = true
		unknownIDs[row.Object] = n
	}
	return isKnown || isCaptured || selects(f.options, n)
}

// windowCommits follows the commits of the window that is being applied.
type windowCommits struct {
	// before is the position before the window.
	before position
	// records is the last record of each thread at the window's end.
	records map[int64]string
	// highest is the SCN up to which the output has commits.
	highest int64
	// lowest begins with the lowest SCN of the present commit and all later ones. count is the commits so far.
	lowest []miner.Step
	count  int64
}

// next must be called for each commit, whether it is delivered or not.
func (c *windowCommits) next() {
	if c.count > c.lowest[0].Commit {
		c.lowest = c.lowest[1:]
	}
	c.count++
}

func (c *windowCommits) wasDelivered(commit *miner.Row) bool {
	return commit.SCN <= c.before.Settled || c.before.Covers(commit)
}

func (f *follower) apply(ctx context.Context, w *miner.Window) error {
	at := &f.state.at
	commits := &windowCommits{before: *at, records: at.Joined(w.End.Mark, 0).Records, highest: at.SCN, lowest: w.Lowest}
	for row, err := range w.Rows.All() {
		if err != nil {
			return err
		}
		if row.Ends() {
			err = f.endTransaction(ctx, row, commits)
		} else {
			err = f.open.Add(row)
		}
		if err != nil {
			return err
		}
	}
	f.seen = w.End
	if f.hasSeen(at.SCN) {
		at.Mark = miner.Mark{SCN: f.seen.SCN, Records: commits.records}
	}
	at.From = f.open.Oldest(f.seen.Floor)
	at.Open = f.seen.Open()
	at.Settled = max(at.Settled, f.seen.Floor-1)
	f.state.tables.dropFences(at.Settled)
	f.endDeparted()
	return nil
}

// endTransaction acts on a COMMIT or a ROLLBACK.
func (f *follower) endTransaction(ctx context.Context, end *miner.Row, commits *windowCommits) error {
	if end.Operation == miner.Commit {
		commits.next()
	}
	t := f.open.End(end)
	if t == nil {
		return nil
	}
	defer t.Reset()
	at := &f.state.at
	if end.Operation != miner.Commit || commits.wasDelivered(end) || end.Millis < at.Since {
		return nil
	}
	// Between two SCNs, the output is what a window that ended there would have given.
	if lowest := commits.lowest[0].SCN; lowest > commits.highest {
		at.Mark = miner.Mark{SCN: lowest - 1, Records: commits.records}
		if err := f.out.markExact(); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	commits.highest = max(commits.highest, end.SCN)
	at.Since = 0
	return f.newDelivery(ctx, end).deliver(t)
}

// endDeparted ends the tables that are known to be gone at the position.
func (f *follower) endDeparted() {
	for _, n := range sortedNames(f.surveyor.departures) {
		if f.hasSeen(f.surveyor.departures[n]) {
			f.out.addGone(n)
			delete(f.surveyor.departures, n)
			f.surveyor.stale = true // another table may have its name
		}
	}
}
