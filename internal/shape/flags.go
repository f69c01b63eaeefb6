package shape

import (
	"context"
	"regexp"
	"slices"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/pattern"
)

// Shaper applies the flag rule.
type Shaper struct {
	Boolean, NotBoolean pattern.List
	Decisions           *Decisions
	// HoldsOtherThanFlags looks at a table's existing rows.
	HoldsOtherThanFlags func(ctx context.Context, table *change.Table, columns []int) ([]bool, error)
}

// Shape is how the rows of one table layout are rewritten.
type Shape struct {
	// Table is the layout that formats see.
	Table           *change.Table
	flags, unsigned []int
}

var flagName = regexp.MustCompile(`(?is)^(is_.*|has_.*|enabled|active|deleted|valid)$`)

// Shape decides the columns of table that are not decided yet.
func (s *Shaper) Shape(ctx context.Context, table *change.Table) (*Shape, error) {
	shaped := *table
	shaped.Columns = slices.Clone(table.Columns)
	shape := &Shape{Table: &shaped}
	decide := func(i int, isFlag bool) {
		s.Decisions.setFlag(table.String(), table.Columns[i].Name, isFlag)
		if isFlag {
			shaped.Columns[i].Type = change.Type{Kind: change.Bool}
			shape.flags = append(shape.flags, i)
			if table.Columns[i].Type.Kind == change.Uint {
				shape.unsigned = append(shape.unsigned, i)
			}
		}
	}
	var likely []int
	for i, column := range table.Columns {
		isInteger := column.Type.Kind == change.Int || column.Type.Kind == change.Uint
		if isInteger && matches(s.Boolean, table, column) && !matches(s.NotBoolean, table, column) {
			decide(i, true)
			continue
		}
		if !column.MaybeFlag {
			continue
		}
		switch before, decided := s.Decisions.flag(table.String(), column.Name); {
		case matches(s.NotBoolean, table, column):
			decide(i, false)
		case decided:
			decide(i, before)
		case !slices.Contains(table.Key, i) && looksLikeFlag(column):
			likely = append(likely, i)
		default:
			decide(i, false)
		}
	}
	if len(likely) == 0 {
		return shape, nil
	}
	holdsOther, err := s.HoldsOtherThanFlags(ctx, table, likely)
	if err != nil {
		return nil, err
	}
	for n, i := range likely {
		decide(i, !holdsOther[n])
	}
	return shape, nil
}

func matches(patterns pattern.List, table *change.Table, column change.Column) bool {
	return patterns.Match(table.Name, column.Name) || patterns.Match(table.String(), column.Name)
}

func looksLikeFlag(column change.Column) bool {
	if isFlag, says := readComment(column.Comment); says {
		return isFlag
	}
	return flagName.MatchString(column.Name)
}

// Apply rewrites a row in place.
func (s *Shape) Apply(batch *change.Batch, row []change.Value) {
	if len(row) == 0 {
		return
	}
	for _, i := range s.flags {
		if v := &row[i]; v.State == change.Present && uint64(v.Int) > 1 {
			*v = change.Value{State: change.Raw, Bytes: batch.Keep(s.appendInteger(batch.Scratch, i, v.Int))}
		}
	}
}

func (s *Shape) appendInteger(dst []byte, column int, n int64) []byte {
	if slices.Contains(s.unsigned, column) {
		return strconv.AppendUint(dst, uint64(n), 10)
	}
	return strconv.AppendInt(dst, n, 10)
}
