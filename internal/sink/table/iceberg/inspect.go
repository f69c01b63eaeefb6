package iceberg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/datafile"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/schema"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// ColumnTypes returns those that a new table would get.
func (*connection) ColumnTypes(layout *change.Table) (types []string, _ error) {
	for _, column := range layout.Columns {
		types = append(types, datafile.TypeOf(datafile.Field{Type: schema.StoredType(column.Type)}).String())
	}
	return types, nil
}

// Inspect implements sink.Inspector. It goes by the tables' present layouts, which the log may reach only later.
// So it judges a layout only in a place that the pipeline has not written yet.
func (c *connection) Inspect(run *sink.Run) (subject string, refusals []error) {
	const tables = "tables"
	if _, err := c.ID(run.State.Pipeline); err != nil {
		return tables, []error{err}
	}
	found, err := peekRecords(c.ctx, c.ledger)
	if err != nil {
		return tables, []error{c.explain(err)}
	}
	if run.Layouts == nil {
		return tables, nil
	}
	view := &site{catalog: c.catalog, options: c.destination.options, output: found.mark.Output}
	claims := map[catalog.Name]*schema.Table{}
	written := found.latest()
	for _, layout := range run.Layouts() {
		name := view.place(layout)
		isFirst := claims[name] == nil
		err := claimPlace(claims, name, layout)
		if _, isWritten := written[name]; err == nil && !isWritten {
			err = view.inspectNew(c.ctx, name, layout)
		} else if err == nil && isFirst {
			err = c.inspectWritten(view, written[name])
		}
		if err != nil {
			refusals = append(refusals, c.explain(fmt.Errorf("%s cannot land in %s: %w", layout, name, err)))
		}
	}
	return tables, refusals
}

func claimPlace(claims map[catalog.Name]*schema.Table, name catalog.Name, layout *change.Table) error {
	if earlier := claims[name]; earlier != nil {
		return earlier.CheckRoom(layout)
	}
	claims[name] = &schema.Table{Replicas: []*schema.Replica{{Layout: layout}}}
	return nil
}

// inspectWritten leaves a table that is lost to Audit.
func (c *connection) inspectWritten(view *site, table definition) error {
	if _, _, err := view.wantedSpec(table.Schema); err != nil {
		c.log.Warn(unsuitedSetting, "table", table.Name.String(), "cause", err)
	}
	remote, err := c.catalog.Load(c.ctx, table.Name)
	if err != nil || table.lossIn(remote) != nil {
		return err
	}
	_, err = usersFields(remote, table.Schema)
	return err
}

func (s *site) inspectNew(ctx context.Context, name catalog.Name, layout *change.Table) error {
	if _, _, err := s.design(name, layout); err != nil {
		return err
	}
	remote, err := s.catalog.Load(ctx, name)
	if remote == nil {
		return err
	}
	if err := s.requireFree(ctx, remote); err != nil {
		return err
	}
	_, err = usersFields(remote, adoptedSchema(remote, layout))
	return err
}

// Audit implements sink.Auditor.
func (c *connection) Audit(_ *decisions.Store, captured map[string]pattern.Name) ([]settings.Difference, error) {
	found, err := peekRecords(c.ctx, c.ledger)
	if err != nil {
		return nil, c.explain(err)
	}
	var lock sync.Mutex
	var differences []settings.Difference
	latest := found.latest()
	err = inParallel(c.ctx, slices.Collect(maps.Values(latest)), func(ctx context.Context, table definition) error {
		stale := capturedSources(table.Schema, captured)
		if stale == nil {
			return nil
		}
		loss, err := c.findLoss(ctx, found, table)
		if loss == nil {
			return err
		}
		lock.Lock()
		defer lock.Unlock()
		text := fmt.Sprintf("%s in %s %s", table.Name, c.destination, loss.what)
		differences = append(differences, settings.Difference{Text: text, Stale: stale})
		return nil
	})
	if err != nil {
		return nil, c.explain(err)
	}
	slices.SortFunc(differences, func(a, b settings.Difference) int { return strings.Compare(a.Text, b.Text) })
	return differences, nil
}

func capturedSources(table *schema.Table, captured map[string]pattern.Name) (names []pattern.Name) {
	for _, replica := range table.Active() {
		if name, isCaptured := captured[replica.Source()]; isCaptured {
			names = append(names, name)
		}
	}
	return names
}

// findLoss takes a table as it is after any pending commit. It may also be as it was before that.
func (c *connection) findLoss(ctx context.Context, found *records, after definition) (*lostTable, error) {
	remote, err := c.catalog.Load(ctx, after.Name)
	if err != nil {
		return nil, err
	}
	loss := after.lossIn(remote)
	if loss == nil {
		return nil, nil
	}
	if commit := found.commitTo(after.Name); commit != nil && found.tables[after.Name].lossIn(remote) == nil {
		err := commit.requireFiles(ctx, c.catalog, remote)
		if !errors.As(err, &loss) {
			return nil, err
		}
	}
	// A running process may have committed since the ledger was read.
	found, err = peekRecords(ctx, c.ledger)
	if err != nil || found.latest()[after.Name].Commit != after.Commit {
		return nil, err
	}
	return loss, nil
}

// RequireNothingKept implements sink.Keeper.
func (c *connection) RequireNothingKept(tables []pattern.Name) error {
	if !c.destination.options.KeepsDeleted {
		return nil
	}
	found, err := peekRecords(c.ctx, c.ledger)
	if err != nil {
		return c.explain(err)
	}
	asked := pattern.Exactly(tables)
	isAsked := func(r *schema.Replica) bool { return asked.Match(r.Layout.Namespace(), r.Layout.Name) }
	for name, table := range found.latest() {
		if !slices.ContainsFunc(table.Schema.Active(), isAsked) {
			continue
		}
		hasRows, err := c.hasRows(c.ctx, name)
		if err != nil {
			return c.explain(err)
		}
		if hasRows {
			return c.explain(fmt.Errorf("--deletes keep would leave the earlier values in %s; "+
				"first drop that table, after saving any rows that you need", name))
		}
	}
	return nil
}
