package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/inspect/verify"
	"github.com/plainrow/plainrow/internal/sink"
)

// copies is a verify.Destination. It asks the destination's own code only where the tables are.
type copies struct {
	verify.TableReader
	held HeldTables
	// bySource is as of the last Locate that met something new.
	bySource map[string]verify.Copy
}

// openCopies lasts as long as the session.
func openCopies(ctx context.Context, s *session, destination sink.Destination, held HeldTables) (*copies, error) {
	bySource, err := held.Copies(ctx)
	if err != nil {
		return nil, err
	}
	if len(bySource) == 0 && !isRunning(ctx, s) {
		return nil, fmt.Errorf("there is no output to verify: %s has no tables of a pipeline with the --name %s",
			destination, s.spec.Name)
	}
	reader, err := held.Open(ctx, s.outputs)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", destination, err)
	}
	return &copies{TableReader: reader, held: held, bySource: bySource}, nil
}

// isRunning tells a lake that awaits its first commit from one that the pipeline does not write.
func isRunning(ctx context.Context, s *session) bool {
	found, err := peekHomes(ctx, s)
	return err == nil && s.spec.Needs.CostlyCommits && found.isRunning(s.spec)
}

// Locate implements verify.Destination.
func (c *copies) Locate(ctx context.Context, layout *change.Table) (_ *verify.Copy, err error) {
	if !c.knowsAllOf(layout) {
		if c.bySource, err = c.held.Copies(ctx); err != nil {
			return nil, err
		}
	}
	own, found := c.bySource[layout.String()]
	if !found {
		return nil, nil
	}
	return &own, nil
}

func (c *copies) knowsAllOf(layout *change.Table) bool {
	known := c.bySource[layout.String()].Columns
	return !slices.ContainsFunc(layout.Columns, func(column change.Column) bool { return known[column.Name] == "" })
}
