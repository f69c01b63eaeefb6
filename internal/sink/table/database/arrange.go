package database

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/sink/table"
)

// arrangement returns what the settings ask for a replica's table. After an error it asks for no change of order.
func (l *link) arrangement(of *Table, r *replica) (Arrangement, error) {
	kept := Arrangement{IsMerged: r.isMerged()}
	arranger, arranges := l.conn.(Arranger)
	if !arranges {
		return kept, nil
	}
	wanted := kept
	var err error
	if wanted.OrderBy, err = termsOf(l.options.OrderBy, r); err != nil {
		return kept, fmt.Errorf("order-by: %w", err)
	}
	if wanted.PartitionBy, err = termsOf(l.options.PartitionBy, r); err != nil {
		return kept, fmt.Errorf("partition-by: %w", err)
	}
	if err := arranger.CheckArrangement(of, wanted); err != nil {
		return kept, err
	}
	return wanted, nil
}

// termsOf gives the terms of a setting the destination's names.
func termsOf(setting func(namespace, table string) string, r *replica) ([]table.Term, error) {
	if setting == nil {
		return nil, nil
	}
	terms, err := table.ParseTerms(setting(r.Layout.Namespace(), r.Layout.Name))
	if err != nil {
		return nil, err
	}
	present := r.present()
	for i, term := range terms {
		column := r.columnFrom(term.Column)
		isAlike := func(c replicaColumn) bool { return strings.EqualFold(c.From.Name, term.Column) }
		if alike := slices.IndexFunc(present, isAlike); column == nil && alike >= 0 {
			column = &present[alike]
		}
		if column == nil {
			return nil, fmt.Errorf("the table has no column %s", term.Column)
		}
		terms[i].Column = column.Name
	}
	return terms, nil
}

// arrange makes a replica's table follow the settings. It must precede the replica's rows.
func (t *transaction) arrange(ctx context.Context, r *replica) error {
	arranger, arranges := t.conn().(Arranger)
	if !arranges {
		return nil
	}
	held, err := t.open(ctx, r.Name)
	if err != nil || held == nil {
		return err
	}
	wanted, unsuited := t.link.arrangement(held, r)
	hasWarned, wasSeen := t.arranged[r.Name]
	if unsuited != nil && !hasWarned {
		t.link.log.Warn("a setting does not suit the table, which keeps its order and partitions where it can",
			"output", t.link.name, "table", r.Name.String(), "cause", unsuited)
	}
	// Shards whose settings differ would take turns without end.
	if wasSeen && r.isMerged() {
		wanted = Arrangement{IsMerged: true}
	}
	notice := time.AfterFunc(time.Second, func() {
		t.link.log.Info("copying a table into its new order and partitions", "table", r.Name.String())
	})
	defer notice.Stop()
	if err := arranger.Arrange(ctx, r.Name, wanted); err != nil {
		return err
	}
	t.arranged[r.Name] = hasWarned || unsuited != nil
	return nil
}

// arrangeAtStart follows a changed setting at once, so that the copy does not begin with some later row.
func (c *committer) arrangeAtStart(ctx context.Context) error {
	for _, r := range activeOnes(c.replicas()) {
		_, wasSeen := c.transaction.arranged[r.Name]
		if wasSeen || !c.link.hasArrangement(r) {
			continue
		}
		arrange := func(ctx context.Context) error { return c.transaction.arrange(ctx, r) }
		if err := c.retry(ctx, func() error { return c.link.watch(ctx, arrange) }); err != nil {
			return err
		}
		c.rollBack(ctx) // this only ends the locks
	}
	return nil
}

// hasArrangement reports whether any setting for it names a replica's table.
func (l *link) hasArrangement(r *replica) bool {
	isGiven := func(setting func(namespace, table string) string) bool {
		return setting != nil && setting(r.Layout.Namespace(), r.Layout.Name) != ""
	}
	return isGiven(l.options.OrderBy) || isGiven(l.options.PartitionBy)
}
