package plainrow

import (
	"log/slog"
	"slices"
	"testing"

	"github.com/plainrow/plainrow/change"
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
		config     Config
		readsAgain bool
	}{
		{Config{}, true},
		{Config{NoMask: []string{"mobile"}}, false},
		{Config{Format: "debezium"}, false},
		{Config{Format: "debezium", Truncates: "skip"}, false},
		{Config{Format: "debezium", Truncates: "emit"}, true},
	} {
		c.config.Source, c.config.MaskKey = "mysql://u@127.0.0.1:1/d", "internal/transform/mask/testdata/format1.json"
		c.config.Log = slog.New(slog.DiscardHandler)
		r, err := prepare(c.config, (*Config).database)
		if err != nil {
			t.Fatal(err)
		}
		if err := r.pipeline.Shaper.Decisions.Load(nil); err != nil {
			t.Fatal(err)
		}
		for _, table := range tables {
			r.pipeline.Masker.Memory.SetTableMasks(table.String(), []byte(stored))
		}
		again := r.tablesToReadAgain(tables)
		for i, table := range tables {
			if want := c.readsAgain && i > 0; slices.Contains(again, table) != want {
				t.Errorf("%s with %+v: want %t", table, c.config, want)
			}
		}
	}
}
