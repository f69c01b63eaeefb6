package database

import (
	"context"
	"time"

	"github.com/plainrow/plainrow/internal/sink/table"
)

// Paced is a Server to which frequent commits do harm.
type Paced interface {
	// CommitEvery is the default of --commit-every.
	CommitEvery() time.Duration
}

// Purger is a Server that keeps deleted rows on its disks until it is told otherwise.
type Purger interface {
	// PurgeEvery is how often Purge is worth a call, or 0 for never.
	PurgeEvery() time.Duration
	// Purge removes the rows that are due, from some tables and from the Ledger. It disturbs no session.
	Purge(ctx context.Context, tables []Name) error
}

// Arranger is a Conn of a server that stores rows in a chosen order.
type Arranger interface {
	// CheckArrangement fails if a term does not suit the type of its column. It sends nothing.
	CheckArrangement(table *Table, arrangement Arrangement) error
	// Arrange changes how a table is stored, and nothing that a query or a *Table shows. So it does not commit.
	// It may do nothing to a table whose rows the transaction has changed.
	Arrange(ctx context.Context, name Name, arrangement Arrangement) error
}

// Arrangement is how the rows of a table are stored.
type Arrangement struct {
	// IsMerged says that the rows belong to shards.
	IsMerged bool
	// These have the destination's names. Where one is nil, the table keeps what it has.
	OrderBy, PartitionBy []table.Term
}
