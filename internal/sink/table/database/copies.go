package database

import (
	"context"
	"maps"
	"slices"
)

// Copy says where the rows of a source table are.
type Copy struct {
	// Source is the table's qualified name, as change.Table.String gives it.
	Source string
	Name   Name
	// Shard is empty unless the table is merged.
	Shard string
	// Columns has the destination's name for each of the source's.
	Columns map[string]string
	// OfOtherShards lists the columns that only other shards have, of any pipeline. They are NULL in this one's rows.
	OfOtherShards []string
}

// Copies lists the tables that the pipeline keeps current. It disturbs no run.
func (d *Destination) Copies(ctx context.Context) (all []Copy, err error) {
	l, err := dialLink(ctx, d, d.options.Log)
	if err != nil {
		return nil, err
	}
	defer l.close()
	replicas, err := readReplicas(ctx, l.ledger())
	if err != nil {
		return nil, err
	}
	known := newRegistry(replicas)
	for _, r := range activeOnes(replicas) {
		var shards []*replica
		if r.isMerged() {
			if shards, err = known.neighbours(ctx, l.ledger(), r.key()); err != nil {
				return nil, err
			}
		}
		all = append(all, newCopy(r, shards))
	}
	return all, nil
}

// PendingBatch returns the number of the batch that is stored but not yet in the tables, or 0. It disturbs no run.
func (d *Destination) PendingBatch(ctx context.Context) (int64, error) {
	l, err := dialLink(ctx, d, d.options.Log)
	if err != nil {
		return 0, err
	}
	defer l.close()
	found, err := readMark(ctx, l.ledger())
	if found.Pending == nil {
		return 0, err
	}
	return found.Batch, err
}

func newCopy(r *replica, shards []*replica) Copy {
	c := Copy{Source: r.source(), Name: r.Name, Shard: r.shard(), Columns: map[string]string{}}
	others := presentColumns(activeOnes(shards))
	for _, column := range r.Columns {
		delete(others, column.Name)
		if !column.IsKept {
			c.Columns[column.From.Name] = column.Name
		}
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		if others[name] {
			c.OfOtherShards = append(c.OfOtherShards, name)
		}
	}
	return c
}
