package lake

import (
	"context"

	"github.com/plainrow/plainrow/internal/engine"
	"github.com/plainrow/plainrow/internal/inspect/icebergread"
	"github.com/plainrow/plainrow/internal/inspect/verify"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg"
)

// icebergTables implements engine.HeldTables.
type icebergTables struct{ *iceberg.Destination }

func newIcebergTables(destination sink.Destination) engine.HeldTables {
	return icebergTables{destination.(*iceberg.Destination)}
}

func (t icebergTables) Copies(ctx context.Context) (map[string]verify.Copy, error) {
	all, err := t.Destination.Copies(ctx)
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

func (t icebergTables) Open(ctx context.Context, _ *sink.Session) (verify.TableReader, error) {
	catalog, err := t.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	return icebergread.New(catalog), nil
}
