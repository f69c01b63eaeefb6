package iceberg

import (
	"cmp"
	"context"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/schema"
)

// Copy says where the rows of a source table are.
type Copy struct {
	// Source is the table's qualified name, as change.Table.String gives it.
	Source string
	Name   catalog.Name
	// Shard is empty unless the table is merged.
	Shard string
	// Columns has the destination's name for each of the source's.
	Columns map[string]string
	// OfOtherShards lists the columns that only other shards have. They are NULL in this one's rows.
	OfOtherShards []string
}

// Copies lists the tables that the pipeline keeps current. It disturbs no run.
func (d *Destination) Copies(ctx context.Context) (all []Copy, err error) {
	tables, found, err := d.peek(ctx)
	if err != nil {
		return nil, err
	}
	for _, table := range found.latest() {
		remote, err := tables.Load(ctx, table.Name)
		if err != nil {
			return nil, err
		}
		for _, replica := range table.Schema.Active() {
			all = append(all, newCopy(table, replica, remote))
		}
	}
	return all, nil
}

// HasPublished reports whether the tables show all that the ledger has. It disturbs no run.
func (d *Destination) HasPublished(ctx context.Context) (bool, error) {
	tables, found, err := d.peek(ctx)
	if err != nil || found.pending == nil {
		return err == nil, err
	}
	for _, commit := range found.pending.Commits {
		remote, err := tables.Load(ctx, commit.After.Name)
		if err != nil || remote != nil && lastCommit(remote) == found.tables[commit.After.Name].Commit {
			return false, err
		}
	}
	return true, nil
}

func newCopy(table definition, replica *schema.Replica, remote *catalog.Table) Copy {
	c := Copy{Source: replica.Source(), Name: table.Name, Shard: replica.Shard(), Columns: map[string]string{}}
	for _, field := range table.Schema.Fields {
		// Another program may have renamed it.
		if remote != nil && lastCommit(remote) == table.Commit {
			held, _ := remote.Schema.FindFieldByID(field.ID)
			field.Name = cmp.Or(held.Name, field.Name)
		}
		column := replica.ColumnIn(field.ID)
		switch {
		case column == nil && field.ID != table.Schema.DeletedID:
			c.OfOtherShards = append(c.OfOtherShards, field.Name)
		case column != nil && !column.IsKept:
			c.Columns[column.From.Name] = field.Name
		}
	}
	return c
}
