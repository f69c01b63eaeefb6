package zerodates

import (
	"testing"

	"github.com/plainrow/plainrow/change"
)

func tableOf(system string, t change.Type) *change.Table {
	return &change.Table{System: system, Columns: []change.Column{{Name: "c", Type: t, NotNull: true}}}
}

func TestOnlyValuesOfAllZerosBecomeNull(t *testing.T) {
	plan := NewPlan(tableOf("mysql", change.Type{Kind: change.DateTime}))
	for text, want := range map[string]change.State{
		"0000-00-00":                 change.Null,
		"0000-00-00 00:00:00":        change.Null,
		"0000-00-00 00:00:00.000000": change.Null,
		"0000-00-00 00:00:00.000001": change.Raw,
		"0000-00-00 12:00:00":        change.Raw,
		"0000-01-01":                 change.Raw,
		"2020-00-15":                 change.Raw,
		"2020-02-30":                 change.Raw,
		"infinity":                   change.Raw,
	} {
		raw := change.Value{State: change.Raw, Bytes: []byte(text)}
		c := change.Change{Row: []change.Value{raw}, Before: []change.Value{raw}}
		plan.Apply(&c)
		if c.Row[0].State != want || c.Before[0].State != want {
			t.Errorf("%s gives the states %d and %d, want %d", text, c.Row[0].State, c.Before[0].State, want)
		}
	}
}

func TestPlanAllowsNullWithoutChangingItsInput(t *testing.T) {
	table := tableOf("mariadb", change.Type{Kind: change.Date})
	if NewPlan(table).Table.Columns[0].NotNull || !table.Columns[0].NotNull {
		t.Error("only the plan's column should allow NULL")
	}
}

func TestTablesWithoutZeroDatesHaveNoPlan(t *testing.T) {
	if NewPlan(tableOf("mysql", change.Type{Kind: change.Text})) != nil {
		t.Error("a table of text has a plan")
	}
	if NewPlan(tableOf("postgresql", change.Type{Kind: change.Date})) != nil {
		t.Error("a table of PostgreSQL has a plan")
	}
}
