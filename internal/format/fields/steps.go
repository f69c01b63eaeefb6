package fields

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
)

// Cell appends one field, whatever the state of its value.
type Cell = func(dst []byte, batch *change.Batch, v *change.Value) []byte

// step is fixed bytes or a varying field.
type step struct {
	fixed []byte
	set   setter
	cell  Cell
}

// steps is the metadata of one op.
type steps struct {
	// shared gives the same bytes for all changes of an origin. own begins with the first field that does not.
	shared, own []step
}

// AppendMetadata encodes once all that a table and an op decide, and once for each transaction what that decides.
func (l *Layout) AppendMetadata(cellOf func(Field) Cell) format.Append {
	if len(l.Metadata) == 0 {
		return func(dst []byte, _ *change.Batch, _ *change.Change) []byte { return dst }
	}
	var cells []Cell
	for _, field := range l.Metadata {
		cells = append(cells, cellOf(field))
	}
	var byOp ['u' - 'c' + 1]*steps
	for op := range operationTypes {
		byOp[op-'c'] = newSteps(op, l.Metadata, cells)
	}
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		s := byOp[c.Op-'c']
		memo := &batch.Memo
		if maker, _ := memo.Maker.(*steps); maker != s || memo.Origin != c.Origin {
			memo.Maker, memo.Origin = s, c.Origin
			memo.Bytes = appendSteps(memo.Bytes[:0], s.shared, batch, c)
		}
		dst = append(dst, memo.Bytes...)
		return appendSteps(dst, s.own, batch, c)
	}
}

func newSteps(op change.Op, metadata []Field, cells []Cell) *steps {
	s := new(steps)
	list := &s.shared
	for i, field := range metadata {
		if field.Role == sequence || field.Role == TransactionRow {
			list = &s.own
		}
		if field.varies {
			*list = append(*list, step{set: field.set, cell: cells[i]})
			continue
		}
		if len(*list) == 0 || (*list)[len(*list)-1].cell != nil {
			*list = append(*list, step{})
		}
		last := &(*list)[len(*list)-1]
		v := field.Value(nil, &change.Change{Op: op})
		last.fixed = cells[i](last.fixed, new(change.Batch), &v)
	}
	return s
}

func appendSteps(dst []byte, list []step, batch *change.Batch, c *change.Change) []byte {
	v := &batch.NewRow(1)[0]
	for i := range list {
		if s := &list[i]; s.cell == nil {
			dst = append(dst, s.fixed...)
		} else {
			v.Lend(nil)
			s.set(v, batch, c)
			dst = s.cell(dst, batch, v)
		}
	}
	return dst
}
