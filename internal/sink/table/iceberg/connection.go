package iceberg

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/index"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/ledger"
)

// connection is a lake that has been reached.
type connection struct {
	destination *Destination
	catalog     *catalog.Catalog
	ledger      *ledger.Ledger
	log         *slog.Logger
	// ctx is that of Connect, for the calls that take none.
	ctx        context.Context
	holdsState bool
}

func (c *connection) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", c.destination, err)
}

// ID implements sink.Connection.
func (c *connection) ID(pipeline string) (string, error) {
	found, err := peekRecords(c.ctx, c.ledger)
	if err != nil {
		return "", c.explain(err)
	}
	if found.mark.Pipeline == pipeline {
		return found.mark.Output, nil
	}
	return "new " + c.destination.String(), c.explain(c.requireNoRows(c.ctx, found))
}

// requireNoRows is for a pipeline of the same name that has another state. Its rows have another history.
func (c *connection) requireNoRows(ctx context.Context, found *records) error {
	for name := range found.latest() {
		hasRows, err := c.hasRows(ctx, name)
		if err != nil {
			return err
		}
		if hasRows {
			return fmt.Errorf("%s holds rows of a pipeline named %s that has another state; give that pipeline's "+
				"outputs in their order, or drop its tables, or use another --name", name, c.destination.options.Name)
		}
	}
	return nil
}

func (c *connection) hasRows(ctx context.Context, name catalog.Name) (bool, error) {
	remote, err := c.catalog.Load(ctx, name)
	if remote == nil {
		return false, err
	}
	return hasDataFiles(ctx, remote)
}

// Open implements sink.Connection.
func (c *connection) Open(ctx context.Context, run *sink.Run) (sink.Writer, error) {
	if _, err := c.ID(run.State.Pipeline); err != nil {
		return nil, err
	}
	c.catalog.RepairOnLoad()
	found, err := c.take(ctx, run)
	if err != nil {
		return nil, c.explain(err)
	}
	store, err := index.Open(c.destination.indexHome(found.mark.Output))
	if err != nil {
		return nil, c.explain(err)
	}
	c.catalog.RetryForEver()
	shared := &site{
		catalog: c.catalog, indexes: store, log: c.log, options: c.destination.options, output: found.mark.Output,
	}
	shared.parking.Dir = shared.options.SpillDir
	return newWriter(ctx, c, newLake(shared, c.ledger, found, run), run.Source), nil
}

func (c *connection) take(ctx context.Context, run *sink.Run) (*records, error) {
	if err := c.ledger.Take(ctx); err != nil {
		return nil, err
	}
	found, err := parseRecords(c.ledger.Entries())
	if err != nil {
		return nil, err
	}
	if found.mark.Pipeline == run.State.Pipeline {
		return found, c.requireSameMark(found, run)
	}

	// The tables of an earlier state are empty, and are taken on like any others.
	for name := range found.tables {
		c.ledger.Set(tableEntry(name), nil)
	}
	c.ledger.Set(pendingEntry, nil)
	begun := &records{mark: mark{Pipeline: run.State.Pipeline, Output: rand.Text(), SweptAt: time.Now().UTC()}}
	return begun, setEntry(c.ledger, markEntry, begun.mark)
}

// requireSameMark fails if the lake, or the state's home, was restored without the other.
func (c *connection) requireSameMark(found *records, run *sink.Run) error {
	i := slices.IndexFunc(run.State.Outputs, func(o state.Output) bool { return o.ID == found.mark.Output })
	if i < 0 || c.holdsState || run.Source != nil && run.Source.ReadsAllAgain {
		return nil
	}
	known := run.State.Outputs[i].Mark
	if known == found.mark.Batch || found.pending != nil && known == found.pending.Number {
		return nil
	}
	return fmt.Errorf("it holds batch %d of this pipeline, and the state is at batch %d, as after a restore; "+
		"run once with --resnapshot '.*'", found.mark.Batch, known)
}
