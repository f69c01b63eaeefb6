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

// Counted is a Conn that sends so many short statements that IsWorking would often find it between two.
type Counted interface {
	// Answers counts those of the server. Any goroutine may call it.
	Answers() int64
}

// Viewed is a Conn whose tables are views.
type Viewed interface {
	// StorageOf returns the table beneath one.
	StorageOf(name Name) Name
}

// editable names the table on which a user can do what a message asks.
func editable(conn Conn, name Name) Name {
	if viewed, isViewed := conn.(Viewed); isViewed {
		return viewed.StorageOf(name)
	}
	return name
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
