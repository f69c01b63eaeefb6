package query

import (
	"errors"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/transform/sql/expr"
)

// rewrite implements transform.Rewrite.
type rewrite struct {
	*Query
	input, output *change.Table
	conditions    []*expr.Expr
	// columns is nil to keep rows as they are.
	columns []*expr.Expr
	// results says where those columns come from.
	results []field
}

func (w *rewrite) Table() *change.Table { return w.output }

func (w *rewrite) Append(dst []change.Change, batch *change.Batch, changes []change.Change) ([]change.Change, error) {
	p := pass{rewrite: w, Row: expr.Row{Batch: batch}, out: dst}
	for i := range changes {
		p.in = &changes[i]
		if p.in.Op == change.Update {
			p.update()
		} else if p.holds(p.in.Row) {
			p.emit(p.in.Op, p.in.Row)
		}
		if p.Err != nil {
			return dst, w.explain(p.Err)
		}
	}
	return p.out, nil
}

// pass is one call of Append.
type pass struct {
	*rewrite
	expr.Row
	// in is the change at hand.
	// The op of Event is its op in a condition, and that of the record being made in a column.
	in  *change.Change
	out []change.Change
}

// holds judges an old and a new row with the same metadata, so that a condition on metadata never moves a row.
func (p *pass) holds(row []change.Value) bool {
	p.Values, p.Event = row, *p.in
	for _, condition := range p.conditions {
		if !condition.Holds(&p.Row) {
			return false
		}
	}
	return true
}

func (p *pass) update() {
	old, row := p.oldRow(), p.in.Row
	p.Old = p.AppendOnly
	was := p.holds(old)
	if was && p.AppendOnly {
		p.emit(change.Update, old)
		was = false
	}
	p.Old = false
	is := p.holds(row)
	if was && is && p.keepsKey(old, row) {
		p.emit(change.Update, row)
		if p.KeepBefore && p.in.Before != nil {
			p.out[len(p.out)-1].Before = p.projectOld(old)
		}
		return
	}
	if was {
		p.emit(change.Delete, old)
	}
	if is {
		p.emit(change.Create, row)
	}
}

// oldRow has only the key if the log has no old row, so that only a query that needs more fails.
func (p *pass) oldRow() []change.Value {
	if p.in.Before != nil {
		return p.in.Before
	}
	old := p.Batch.NewRow(len(p.in.Row))
	for i := range old {
		old[i] = change.Value{State: change.Missing}
	}
	for _, i := range p.input.Key {
		old[i] = p.in.Row[i]
	}
	return old
}

// keepsKey is false for a result that has lost its key, where only the old row tells a consumer which row has changed.
func (p *pass) keepsKey(old, row []change.Value) bool {
	if p.columns == nil || len(p.output.Key) == 0 {
		return len(p.output.Key) == len(p.input.Key)
	}
	return !slices.ContainsFunc(p.output.Key, func(i int) bool {
		p.Values = old
		before := p.needed(i, p.columns[i].Eval(&p.Row))
		p.Values = row
		after := p.needed(i, p.columns[i].Eval(&p.Row))
		return !p.Batch.Equal(&p.output.Columns[i].Type, &before, &after)
	})
}

func (p *pass) needed(column int, v change.Value) change.Value {
	if v.State == change.Missing && p.Err == nil {
		p.Err = &expr.MissingError{Column: p.output.Columns[column].Name}
	}
	return v
}

// emit lets a value be missing only where a consumer has the row already and can find it by its key.
func (p *pass) emit(op change.Op, row []change.Value) {
	c := *p.in
	c.Table = p.output
	c.Op = op
	c.Before = nil
	if p.AppendOnly {
		c.Op = change.Create
	} else {
		p.Event.Op = op
	}
	keyed := len(p.output.Key) > 0 || len(p.input.Key) == 0
	c.Row = p.project(row, c.Op == change.Delete && keyed)
	for i, v := range c.Row {
		if v.State == change.Missing && (c.Op == change.Create || !keyed || slices.Contains(p.output.Key, i)) {
			p.needed(i, v)
		}
	}
	p.out = append(p.out, c)
}

// projectOld keeps the likeness of a masked value only where a result is that column and nothing else.
func (p *pass) projectOld(old []change.Value) []change.Value {
	row := p.project(old, true)
	for i := range p.results {
		row[i].Likeness = change.AsShown
		if from := p.results[i].index; from >= 0 {
			row[i].Likeness = old[from].Likeness
		}
	}
	return row
}

// project makes a result missing, if it may, where it rests on a missing value.
func (p *pass) project(row []change.Value, mayLack bool) []change.Value {
	if p.columns == nil {
		return row
	}
	results := p.Batch.NewRow(len(p.columns))
	p.Values = row
	mayLack = mayLack && p.Err == nil
	for i, column := range p.columns {
		results[i] = column.Eval(&p.Row)
		if mayLack && p.Err != nil {
			if _, lacks := errors.AsType[*expr.MissingError](p.Err); lacks {
				results[i] = change.Value{State: change.Missing}
				p.Err = nil
			}
		}
	}
	return results
}

func (w *rewrite) explain(err error) error {
	missing, lacks := errors.AsType[*expr.MissingError](err)
	if !lacks {
		return fmt.Errorf("the query failed on a row of %s: %w", w.input, err)
	}
	exception := ""
	if w.input.System == "postgresql" {
		exception = "; that cannot work for a generated column before PostgreSQL 18, " +
			"or one that the publication does not send: use the columns that it is computed from"
	}
	fix := format.WholeRowsFix(w.input)
	return fmt.Errorf("the query needs column %s of %s, and the log lacks its old or its unchanged value; %s, "+
		"and then read the table again with --resnapshot%s", missing.Column, w.input, fix, exception)
}
