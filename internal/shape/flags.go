package shape

import (
	"bytes"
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
	Table                    *change.Table
	flags, unsigned, untyped []int
}

var flagName = regexp.MustCompile(`(?is)^(is_.*|has_.*|enabled|active|deleted|valid)$`)

// Shape decides the columns of table that are not decided yet. Unless it infers, only the user's choices count.
func (s *Shaper) Shape(ctx context.Context, table *change.Table, infers bool) (*Shape, error) {
	shaped := *table
	shaped.Columns = slices.Clone(table.Columns)
	shape := &Shape{Table: &shaped}
	decide := func(i int, isFlag bool) {
		s.Decisions.setFlag(table.String(), table.Columns[i].Name, isFlag)
		if isFlag && table.Columns[i].Type.Form == change.Untyped {
			shape.untyped = append(shape.untyped, i)
		} else if isFlag {
			shaped.Columns[i].Type = change.Type{Kind: change.Bool}
			shape.flags = append(shape.flags, i)
			if table.Columns[i].Type.Kind == change.Uint {
				shape.unsigned = append(shape.unsigned, i)
			}
		}
	}
	var likely []int
	for i, column := range table.Columns {
		isInteger := column.Type.Kind == change.Int || column.Type.Kind == change.Uint || column.Type.Form == change.Untyped
		if isInteger && matches(s.Boolean, table, column) && !matches(s.NotBoolean, table, column) {
			decide(i, true)
			continue
		}
		if !column.MaybeFlag || !infers {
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
	for _, i := range s.untyped {
		applyUntyped(&row[i])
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

var falseText, trueText = []byte("false"), []byte("true")

// applyUntyped takes whole numbers and strings of digits, and leaves all else as it came.
func applyUntyped(v *change.Value) {
	text := v.Bytes
	if v.State != change.Present {
		return
	}
	if len(text) == 1 && text[0] <= '1' {
		v.Bytes = [...][]byte{falseText, trueText}[text[0]&1]
		return
	}
	if text[0] == '"' {
		text = text[1 : len(text)-1]
	}
	switch digits := bytes.TrimPrefix(text, []byte("-")); {
	case len(digits) == 0 || bytes.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' }):
	case string(text) == "0":
		v.Bytes = falseText
	case string(text) == "1":
		v.Bytes = trueText
	default:
		v.State, v.Bytes = change.Raw, text
	}
}
