package kafka

import (
	"testing"

	"github.com/plainrow/plainrow/change"
)

// TestColumnsNeverChanges holds the spelling on which users' stored statements for Flink rest.
func TestColumnsNeverChanges(t *testing.T) {
	table := &change.Table{System: "postgresql", Columns: []change.Column{
		{Name: "id", Type: change.Type{Kind: change.Int}},
		{Name: "at", Type: change.Type{Kind: change.DateTime, Scale: 4}},
		{Name: "day", Type: change.Type{Kind: change.Date}},
		{Name: "rates", Type: change.Type{Kind: change.Array, Element: &change.Type{Kind: change.Float64}}},
	}}
	if got, want := string(Columns(table)), ",pWFF,sda56,lEwnD,_ySqd"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
