package sink

import (
	"cmp"
	"time"
)

// Needs is what an output asks of the source and of the pipeline.
type Needs struct {
	// These ask for change.Change.Before, change.Origin.Details and change.Define.
	OldRows, Details, Definitions bool
	// Transactions asks for change.Change.TransactionRow and TransactionLast.
	Transactions bool
	// Layouts asks for the schema changes that no row follows, such as that of an empty table.
	Layouts bool
	// Places says that the Writer is a Placer.
	Places bool
	// HoldsTables says that the output holds present rows. It renames a column that keeps its change.Column.ID,
	// and gives a new one its Initial. A union has it only if all outputs do.
	HoldsTables bool
	// TableNames says that records are filed by their table, so an event that names none stops the run.
	TableNames bool
	// FixedColumns says that all records of a file have the same columns, so events whose members vary
	// are widened to one layout.
	FixedColumns bool
	// CommitEvery is how long written changes may wait for a checkpoint. 0 is UsualCommitEvery.
	CommitEvery time.Duration
	// CommitsOnTime says that changes wait for CommitEvery, even while the source is idle.
	CommitsOnTime bool
	// CostlyCommits says that each checkpoint leaves files behind, so that no other output may hasten one.
	CostlyCommits bool
	// ReadAhead is the bytes that the source may read while the output commits, if the usual few are not enough.
	ReadAhead int64
	// EarlyStop ends a stopped run at its next checkpoint, and leaves what was read after that to the next run.
	EarlyStop bool
}

// UsualCommitEvery suits an output whose checkpoints are cheap.
const UsualCommitEvery = 500 * time.Millisecond

// Union returns what serves all the outputs.
func Union(all ...Needs) Needs {
	union := Needs{HoldsTables: len(all) > 0}
	for _, n := range all {
		union.HoldsTables = union.HoldsTables && n.HoldsTables
		union.OldRows = union.OldRows || n.OldRows
		union.Details = union.Details || n.Details
		union.Definitions = union.Definitions || n.Definitions
		union.Transactions = union.Transactions || n.Transactions
		union.Layouts = union.Layouts || n.Layouts
		union.Places = union.Places || n.Places
		union.TableNames = union.TableNames || n.TableNames
		union.FixedColumns = union.FixedColumns || n.FixedColumns
		union.EarlyStop = union.EarlyStop || n.EarlyStop
		union.CommitsOnTime = union.CommitsOnTime || n.CommitsOnTime
		union.CostlyCommits = union.CostlyCommits || n.CostlyCommits
		union.ReadAhead = max(union.ReadAhead, n.ReadAhead)
	}
	union.CommitEvery = commonInterval(all)
	return union
}

// commonInterval is the longest among the outputs whose commits are costly or on time, or else the shortest of all.
func commonInterval(all []Needs) time.Duration {
	var shortest, longestAsked time.Duration
	for _, n := range all {
		every := cmp.Or(n.CommitEvery, UsualCommitEvery)
		if n.CostlyCommits || n.CommitsOnTime {
			longestAsked = max(longestAsked, every)
		}
		if shortest == 0 || every < shortest {
			shortest = every
		}
	}
	return max(shortest, longestAsked)
}
