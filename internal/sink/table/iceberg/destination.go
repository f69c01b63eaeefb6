package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/index"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/ledger"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// Destination is a folder or a catalog of Iceberg tables.
type Destination struct {
	address *catalog.Address
	options sink.Options
}

// Parse implements sink.Parse, for what follows iceberg= in --to.
func Parse(address string, options sink.Options) (sink.Destination, error) {
	parsed, err := catalog.Parse(address, catalog.Options{
		Secret: options.Password, Timeout: options.Timeout, SpillDir: options.SpillDir,
	})
	if err != nil {
		return nil, fmt.Errorf("--to: %w", err)
	}
	options.Name = cmp.Or(options.Name, "plainrow")
	return &Destination{address: parsed, options: options}, nil
}

// String implements sink.Destination.
func (d *Destination) String() string { return "iceberg=" + d.address.String() }

// System implements sink.StateHolder.
func (*Destination) System() string { return "Iceberg" }

// KeepsDeleted says whether rows are marked, and not removed.
func (d *Destination) KeepsDeleted() bool { return d.options.KeepsDeleted }

// Needs implements sink.Destination.
func (*Destination) Needs() sink.Needs {
	return sink.Needs{
		HoldsTables: true, Layouts: true, TableNames: true, FixedColumns: true,
		CommitEvery: time.Minute, CostlyCommits: true,
	}
}

// Encoding implements sink.Destination.
func (d *Destination) Encoding(*decisions.Store, *slog.Logger) (sink.Encoding, error) {
	return table.Encoding{KeepsDeleted: d.options.KeepsDeleted}, nil
}

// Catalog connects for a reader.
func (d *Destination) Catalog(ctx context.Context) (*catalog.Catalog, error) {
	return d.address.Connect(ctx, d.options.Log)
}

// Connect implements sink.Destination.
func (d *Destination) Connect(ctx context.Context, session *sink.Session) (sink.Connection, error) {
	return d.connect(ctx, session)
}

// Home implements sink.StateHolder.
func (d *Destination) Home(ctx context.Context, session *sink.Session) (state.Home, error) {
	c, err := d.connect(ctx, session)
	if err != nil {
		return nil, err
	}
	c.holdsState = true
	return c.ledger.Home(), nil
}

// connections lets a destination's home and its writer share one ledger.
type connections map[*Destination]*connection

func (d *Destination) connect(ctx context.Context, session *sink.Session) (*connection, error) {
	shared := sink.Shared[connections](session)
	if known := (*shared)[d]; known != nil {
		return known, nil
	}
	tables, err := d.address.Connect(ctx, session.Log)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d, err)
	}
	c := &connection{destination: d, catalog: tables, log: session.Log.With("output", d.String()), ctx: ctx}
	// The last commits come after the run is asked to stop.
	lasting, cancel := grace.Context(ctx, d.options.Timeout)
	session.OnClose(cancel)
	c.ledger = ledger.New(lasting, tables, d.options.Name)
	session.OnClose(c.ledger.Close)
	if *shared == nil {
		*shared = connections{}
	}
	(*shared)[d] = c
	return c, nil
}

// indexHome is in a folder's lake, so that it goes when the lake does.
func (d *Destination) indexHome(output string) string {
	if directory := d.address.Directory(); directory != "" {
		return filepath.Join(directory, ".plainrow", "index", output)
	}
	return index.Home(d.options.SpillDir, output)
}

// Drop removes the pipeline's index from this machine. The tables and the ledger stay.
func (d *Destination) Drop(ctx context.Context, pipeline string) (removed []string, err error) {
	_, found, err := d.peek(ctx)
	if err != nil || found.mark.Pipeline != pipeline || pipeline == "" {
		return nil, err
	}
	home := d.indexHome(found.mark.Output)
	if wasThere, err := index.Remove(home); !wasThere || err != nil {
		return nil, err
	}
	return []string{"the index of rows in " + home}, nil
}

func (d *Destination) peek(ctx context.Context) (*catalog.Catalog, *records, error) {
	tables, err := d.Catalog(ctx)
	if err != nil {
		return nil, nil, err
	}
	found, err := peekRecords(ctx, ledger.New(ctx, tables, d.options.Name))
	return tables, found, err
}
