package database

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
)

// connection is a destination that has been reached.
type connection struct {
	destination *Destination
	link        *link
	// ctx is that of Connect, for the calls that take none.
	ctx        context.Context
	holdsState bool
	// committer is nil until Open.
	committer *committer
}

// ID implements sink.Connection.
func (c *connection) ID(pipeline string) (id string, err error) {
	err = c.link.look(c.ctx, func(ctx context.Context) error {
		found, err := readMark(ctx, c.link.ledger())
		if err != nil || found.Pipeline == pipeline {
			id = found.Output
			return err
		}
		id = "new " + c.link.name
		return c.requireNoRows(ctx, found.mark)
	})
	return id, err
}

// requireNoRows is for a pipeline of the same name that has another state. Its rows have another history.
func (c *connection) requireNoRows(ctx context.Context, found mark) error {
	replicas, err := readReplicas(ctx, c.link.ledger())
	if err != nil || found.Pipeline == "" {
		return err
	}
	for _, r := range replicas {
		hasRows, err := c.hasRows(ctx, r)
		if err != nil {
			return err
		}
		if hasRows {
			return fmt.Errorf("%s holds rows of a pipeline named %s that has another state; give that pipeline's "+
				"outputs in their order, or empty its tables, or write to others with another --name and --route",
				editable(c.link.conn, r.Name), c.link.pipeline)
		}
	}
	return nil
}

func (c *connection) hasRows(ctx context.Context, r *replica) (bool, error) {
	table, err := c.link.conn.Open(ctx, r.Name)
	if table == nil {
		return false, err
	}
	return c.link.conn.HasValues(ctx, table, "", r.shard())
}

// Open implements sink.Connection.
func (c *connection) Open(ctx context.Context, run *sink.Run) (sink.Writer, error) {
	l := c.link
	if _, err := c.ID(run.State.Pipeline); err != nil {
		return nil, err
	}
	if err := l.take(ctx); err != nil {
		return nil, err
	}
	if l.mark.Pipeline != run.State.Pipeline {
		if err := c.begin(ctx, run.State.Pipeline); err != nil {
			return nil, err
		}
	}
	if err := c.requireSameMark(l.mark.mark, run); err != nil {
		return nil, l.explain(err)
	}

	var replicas []*replica
	err := l.look(ctx, func(ctx context.Context) (err error) {
		replicas, err = readReplicas(ctx, l.ledger())
		return err
	})
	if err != nil {
		return nil, err
	}
	c.committer = newCommitter(l, replicas, c.holdsState, c.destination.options)
	return newWriter(c.committer, run, c.destination.options), nil
}

// begin gives the ledger to a state. The tables of an earlier one are empty, and stay as retired ones.
func (c *connection) begin(ctx context.Context, pipeline string) error {
	l := c.link
	next := mark{Owner: l.mark.Owner, Pipeline: pipeline, Output: "tables " + rand.Text()}
	return l.retire(ctx, next, func(*replica) bool { return true })
}

// requireSameMark fails if the database, or the state's home, was restored without the other.
func (c *connection) requireSameMark(found mark, run *sink.Run) error {
	i := slices.IndexFunc(run.State.Outputs, func(o state.Output) bool { return o.ID == found.Output })
	if i < 0 || c.holdsState || run.Source != nil && run.Source.ReadsAllAgain {
		return nil
	}
	known := run.State.Outputs[i].Mark
	if found.Batch == known || found.Batch == known+1 && found.Pending != nil {
		return nil
	}
	return fmt.Errorf("it holds batch %d of this pipeline, and the state is at batch %d, as after a restore; "+
		"run once with --resnapshot '.*'", found.Batch, known)
}
