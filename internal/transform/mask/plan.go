package mask

import (
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
)

// Plan masks the changes of one layout. It is safe for concurrent use.
type Plan struct {
	// Table is the layout afterwards.
	Table *change.Table
	// Dropped names the columns that it lacks.
	Dropped []string
	// kept holds a step for each of its columns, and is nil if rows stay as they are.
	kept       []step
	statements []int
}

// hider masks a value in place. It is given no NULL and no missing value.
type hider func(*change.Batch, *change.Value) error

type step struct {
	from int
	// hide is nil for a column that stays.
	hide hider
	// clear is the column's type before that.
	clear change.Type
	// blurs says that different values may look the same once they are hidden.
	blurs bool
}

// Plan decides the columns of a layout.
func (m *Masker) Plan(table *change.Table) (*Plan, error) {
	// The pipeline keeps a plan while its table lives, so a plan that pointed to the table would stay for ever.
	p := &Plan{Table: new(*table)}
	for i, detail := range m.Details {
		if detail.Name == "source_query" || detail.Name == "source_redo_sql" {
			p.statements = append(p.statements, i)
		}
	}
	if len(table.Columns) == 0 {
		m.void(table.String())
		return p, nil
	}
	methods, err := m.decide(table, false)
	if err != nil {
		return nil, err
	}
	masked := *table
	masked.Columns, masked.Key = []change.Column{}, slices.Clone(table.Key)
	for i, c := range table.Columns {
		if methods[c.Name] == Drop {
			p.Dropped = append(p.Dropped, c.Name)
			continue
		}
		if n := slices.Index(table.Key, i); n >= 0 {
			masked.Key[n] = len(masked.Columns)
		}
		s := step{from: i, clear: c.Type, blurs: m.blurs(methods[c.Name])}
		s.hide = m.hider(table, &c, methods[c.Name])
		if s.hide != nil {
			c.Native, c.Length = "", 0 // even a text that only may hold a document can grow
			c.Initial = nil
		}
		p.kept = append(p.kept, s)
		masked.Columns = append(masked.Columns, c)
	}
	if len(masked.Columns) == 0 {
		return nil, fmt.Errorf("--mask drops every column of %s; leave it out with --exclude-tables", table)
	}
	hidesAny := slices.ContainsFunc(p.kept, func(s step) bool { return s.hide != nil })
	if len(p.kept) == len(table.Columns) && !hidesAny {
		p.kept = nil
	} else {
		p.Table = &masked
	}
	return p, nil
}

// blurs takes the method of a column. One that has none may hold documents.
func (m *Masker) blurs(method Method) bool {
	if method != "" {
		return method == Redact
	}
	return slices.ContainsFunc(m.documentMasker().rules, func(r Rule) bool { return r.Method == Redact })
}

// hider also gives the column its new type.
func (m *Masker) hider(table *change.Table, c *change.Column, method Method) hider {
	t := c.Type
	named := m.columnRule(table, c.Name) >= 0
	switch {
	case method == "" && m.isExempt(table, c.Name):
		return nil
	case method == "":
		return m.documentMasker().documentHider(t)
	case t.Form == change.Untyped && !named && IsPersonal(*c):
		// Only each value can tell whether the column is a flag.
		c.Masked = true
		return m.documentMasker().untypedHider(method)
	}
	c.Type = change.Type{Kind: change.Text}
	c.MaybeFlag = false
	c.Masked = true
	isDocument := t.Kind == change.Array || t.Kind == change.JSON && t.Form != change.Untyped
	text := jsonvalue.Style{}.Text(t)
	return func(batch *change.Batch, v *change.Value) error {
		plain, holds := v.Bytes, byte(holdsText)
		if v.State != change.Raw {
			plain = text(nil, batch, v)
			if isDocument {
				holds = holdsJSON
			}
		}
		token, err := m.Keys.appendToken(batch.Scratch, method, holds, plain)
		*v = change.Value{Bytes: batch.Keep(token), Reread: v.Reread}
		return err
	}
}

// Apply gives a change masked rows. It leaves the old ones alone, since changes may share them.
func (p *Plan) Apply(batch *change.Batch, c *change.Change) (err error) {
	for _, i := range p.statements {
		if i < len(c.Origin.Details) && c.Origin.Details[i].State != change.Missing {
			c.Origin.Details[i] = change.Value{State: change.Null}
		}
	}
	if p.kept == nil {
		return nil
	}
	row, before := c.Row, c.Before
	c.Row, err = p.maskRow(batch, row)
	if err != nil {
		c.Before = nil // nothing stays in the clear
		return err
	}
	c.Before, err = p.maskRow(batch, before)
	if c.Before != nil {
		p.noteLikeness(batch, c.Before, before, row)
	}
	return err
}

// noteLikeness tells the masked old row what its values may no longer show: a random token differs for the same
// value, and a redacted one may be the same for another. A change to a dropped member alone stays hidden.
func (p *Plan) noteLikeness(batch *change.Batch, masked, before, row []change.Value) {
	for i := range p.kept {
		switch s := &p.kept[i]; {
		case s.hide == nil:
		case batch.Equal(&s.clear, &before[s.from], &row[s.from]):
			masked[i].Likeness = change.Same
		case s.blurs:
			masked[i].Likeness = change.Different
		}
	}
}

func (p *Plan) maskRow(batch *change.Batch, row []change.Value) ([]change.Value, error) {
	if row == nil {
		return nil, nil
	}
	masked := batch.NewRow(len(p.kept))
	for i, s := range p.kept {
		v := &masked[i]
		*v = row[s.from]
		if s.hide == nil || v.State == change.Null || v.State == change.Missing {
			continue
		}
		if err := s.hide(batch, v); err != nil {
			return nil, err
		}
	}
	return masked, nil
}
