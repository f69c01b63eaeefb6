package iceberg

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/spill"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/index"
)

// site is what the tables of one run share.
type site struct {
	catalog *catalog.Catalog
	log     *slog.Logger
	options sink.Options
	// output is the id that marks a table as this pipeline's.
	output string

	indexes *index.Store
	// indexLock is needed only while tables are published side by side.
	indexLock sync.Mutex
	// parking has the rows that wait for more of their partition, until their batch ends.
	parking spill.File
	// openFiles counts the data files that are being written.
	openFiles atomic.Int64
}

func (s *site) place(layout *change.Table) catalog.Name {
	target := layout.Destination()
	return s.catalog.Place(target.Namespace, target.Name)
}

// inParallel is for work that mostly waits for a disk or a server.
func inParallel[T any](ctx context.Context, all []T, work func(context.Context, T) error) error {
	const atOnce = 8
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, one := range all {
		group.Go(func() error { return work(ctx, one) })
	}
	return group.Wait()
}
