package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/inspect/clickhouseread"
	"github.com/plainrow/plainrow/internal/inspect/dbread"
	"github.com/plainrow/plainrow/internal/inspect/verify"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// HeldTables is what verify and drop need of a destination that holds tables.
type HeldTables interface {
	// Copies lists where the pipeline keeps each source table, by that one's qualified name.
	Copies(ctx context.Context) (map[string]verify.Copy, error)
	// Open returns a reader that shares no code with the writer. It lasts as long as the session.
	Open(ctx context.Context, session *sink.Session) (verify.TableReader, error)
	// HasPublished reports whether the tables show all that the stored position had passed at its first call.
	HasPublished(ctx context.Context) (bool, error)
	// Drop removes what the pipeline keeps outside the destination, and returns what that was.
	Drop(ctx context.Context, pipeline string) (removed []string, err error)
}

// IcebergTables is set by the package lake, together with spec.Lake. It is given what spec.Lake.Iceberg has made.
var IcebergTables func(sink.Destination) HeldTables

// heldTables returns nil for an output of records.
func heldTables(s *spec.Spec, output spec.Output) HeldTables {
	if output.IsIceberg {
		return IcebergTables(output.Destination)
	}
	if destination, isDatabase := output.Destination.(*database.Destination); isDatabase {
		tables := &databaseTables{destination: destination, timeout: s.Reading.Timeout}
		if output.IsClickHouse {
			return clickHouseTables{tables}
		}
		return tables
	}
	return nil
}

type databaseTables struct {
	destination *database.Destination
	timeout     time.Duration
	// awaited is the batch that was pending at the first call of HasPublished.
	awaited int64
}

func (d *databaseTables) Copies(ctx context.Context) (map[string]verify.Copy, error) {
	all, err := d.destination.Copies(ctx)
	bySource := map[string]verify.Copy{}
	for _, c := range all {
		bySource[c.Source] = verify.Copy{
			Namespace:     c.Name.Namespace,
			Name:          c.Name.Table,
			Columns:       c.Columns,
			OfOtherShards: c.OfOtherShards,
		}
	}
	return bySource, err
}

func (d *databaseTables) Open(ctx context.Context, session *sink.Session) (verify.TableReader, error) {
	reader, err := dbread.Open(ctx, d.destination.URL(), d.timeout)
	if err != nil {
		return nil, err
	}
	session.OnClose(reader.Close)
	return reader, nil
}

func (d *databaseTables) HasPublished(ctx context.Context) (bool, error) {
	pending, err := d.destination.PendingBatch(ctx)
	d.awaited = cmp.Or(d.awaited, pending)
	return err == nil && (pending == 0 || pending != d.awaited), err
}

func (*databaseTables) Drop(context.Context, string) ([]string, error) { return nil, nil }

// clickHouseTables has a reader of its own, since dbread needs a driver for database/sql.
type clickHouseTables struct{ *databaseTables }

func (c clickHouseTables) Open(_ context.Context, session *sink.Session) (verify.TableReader, error) {
	reader, err := clickhouseread.Open(c.destination.URL())
	if err != nil {
		return nil, err
	}
	session.OnClose(reader.Close)
	return reader, nil
}
