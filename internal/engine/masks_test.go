package engine

import (
	"log/slog"
	"slices"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/pipeline/state"
)

// TestTablesThatNewDefaultsReadAgain has histories of the first release, which left mobile in the clear.
func TestTablesThatNewDefaultsReadAgain(t *testing.T) {
	const stored = `{"columns":[{"name":"id","kind":7},{"name":"mobile","kind":7}]}`
	text := change.Type{Kind: change.Text}
	columns := []change.Column{{Name: "id", Type: text}, {Name: "mobile", Type: text}}
	tables := []*change.Table{
		{Database: "d", Name: "by_id", Columns: columns, Key: []int{0}},
		{Database: "d", Name: "by_mobile", Columns: columns, Key: []int{1}},
		{Database: "d", Name: "no+key", Columns: columns},
	}
	for _, c := range []struct {
		config     spec.Config
		readsAgain bool
	}{
		{spec.Config{}, true},
		{spec.Config{NoMask: []string{"mobile"}}, false},
		{spec.Config{Format: "debezium"}, false},
		{spec.Config{Format: "debezium", Truncates: "skip"}, false},
		{spec.Config{Format: "debezium", Truncates: "emit"}, true},
	} {
		c.config.Source, c.config.MaskKey = "mysql://u@127.0.0.1:1/d", "../transform/mask/testdata/format1.json"
		c.config.Log = slog.New(slog.DiscardHandler)
		compiled, err := spec.Compile(spec.Request{Config: c.config})
		if err != nil {
			t.Fatal(err)
		}
		made, err := loadDecisions(state.State{})
		if err != nil {
			t.Fatal(err)
		}
		for _, table := range tables {
			made.SetTableMasks(table.String(), []byte(stored))
		}
		again := tablesToMaskAgain(newSession(compiled, silent), made, tables)
		for i, table := range tables {
			if want := c.readsAgain && i > 0; slices.Contains(again, nameOf(table)) != want {
				t.Errorf("%s with %+v: want %t", table, c.config, want)
			}
		}
	}
}
