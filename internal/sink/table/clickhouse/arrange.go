package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

func (s *storage) dropUnsuitedTerms() {
	suited := func(terms []table.Term, isPartition bool) []table.Term {
		return slices.DeleteFunc(terms, func(t table.Term) bool { return !suits(t, s.typeOf(t.Column), isPartition) })
	}
	s.OrderBy = suited(s.OrderBy, false)
	s.PartitionBy = suited(s.PartitionBy, true)
}

// CheckArrangement implements database.Arranger.
func (d *definer) CheckArrangement(t *database.Table, a database.Arrangement) error {
	check := func(setting string, terms []table.Term, isPartition bool) error {
		for _, term := range terms {
			column := t.Column(term.Column)
			if column == nil {
				return fmt.Errorf("%s: the table has no column %s", setting, term.Column)
			}
			if !suits(term, parseType(column.Type), isPartition) {
				return fmt.Errorf("%s: %s does not suit the column %s, of type %s",
					setting, term.Transform, column.Name, column.Type)
			}
		}
		return nil
	}
	return errors.Join(check("order-by", a.OrderBy, false), check("partition-by", a.PartitionBy, true))
}

// Arrange implements database.Arranger.
func (d *definer) Arrange(ctx context.Context, name database.Name, a database.Arrangement) error {
	found, err := d.transaction.opened(ctx, name.Table)
	if err != nil || !found.changesBy(a) || d.transaction.hasStaged(name.Table) {
		return err
	}
	if found, err = d.begin(ctx, name.Table); err != nil {
		return err
	}
	if err := d.CheckArrangement(found.table, a); err != nil {
		return errRedefined
	}
	m := newMigration(found.storage, database.Alteration{})
	m.after = found.arranged(a)
	if err := d.rebuild(ctx, m); err != nil {
		return err
	}
	_, err = d.complete(ctx, name.Table)
	return err
}

func (d definition) arranged(a database.Arrangement) definition {
	d.IsMerged = a.IsMerged
	if a.OrderBy != nil {
		d.OrderBy = a.OrderBy
	}
	if a.PartitionBy != nil {
		d.PartitionBy = a.PartitionBy
	}
	return d
}

func (d definition) changesBy(a database.Arrangement) bool {
	return d.arranged(a).String() != d.String()
}
