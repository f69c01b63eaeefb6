package database

import (
	"context"
	"fmt"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// Audit implements sink.Auditor.
func (c *connection) Audit(_ *decisions.Store, captured map[string]pattern.Name) ([]settings.Difference, error) {
	var replicas []*replica
	err := c.link.look(c.ctx, func(ctx context.Context) error {
		found, err := readMark(ctx, c.link.ledger())
		// Amid a pending batch, tables may be ahead of their replicas.
		if err != nil || found.Pending != nil {
			return err
		}
		replicas, err = readReplicas(ctx, c.link.ledger())
		return err
	})
	if err != nil {
		return nil, err
	}
	t := &transaction{link: c.link, registry: newRegistry(replicas)}
	var differences []settings.Difference
	for _, r := range activeOnes(replicas) {
		source, isCaptured := captured[r.source()]
		if !isCaptured {
			continue
		}
		var lost string
		err := c.link.look(c.ctx, func(ctx context.Context) (err error) {
			t.forget()
			lost, err = t.lostPart(ctx, r)
			return err
		})
		if err != nil {
			return nil, err
		}
		if lost != "" {
			text := lost + " is gone from " + c.link.name
			differences = append(differences, settings.Difference{Text: text, Stale: []pattern.Name{source}})
		}
	}
	return differences, nil
}

// lostPart names what a replica's table lacks, if anything.
func (t *transaction) lostPart(ctx context.Context, r *replica) (lost string, err error) {
	table, err := t.open(ctx, r.Name)
	if err != nil {
		return "", err
	}
	isOutlived, err := t.isOutlived(ctx, r)
	if err != nil {
		return "", err
	}
	if table == nil || isOutlived {
		return "the table " + r.Name.String(), nil
	}
	for _, column := range r.present() {
		if table.Column(column.Name) == nil {
			return "the column " + column.Name + " of " + r.Name.String(), nil
		}
	}
	return "", nil
}

// RequireNothingKept implements sink.Keeper.
func (c *connection) RequireNothingKept(tables []pattern.Name) error {
	if !c.destination.options.KeepsDeleted {
		return nil
	}
	isAsked := pattern.Exactly(tables)
	return c.link.look(c.ctx, func(ctx context.Context) error {
		replicas, err := readReplicas(ctx, c.link.ledger())
		if err != nil {
			return err
		}
		for _, r := range activeOnes(replicas) {
			if !isAsked.Match(r.Layout.Namespace(), r.Layout.Name) {
				continue
			}
			hasRows, err := c.hasRows(ctx, r)
			if err != nil {
				return err
			}
			if hasRows {
				return fmt.Errorf("--deletes keep would leave the earlier values in %s; "+
					"first delete the rows of %s from that table, after saving any that you need",
					editable(c.link.conn, r.Name), r)
			}
		}
		return nil
	})
}
