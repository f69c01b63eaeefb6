package mask

import (
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
)

func BenchmarkApply(b *testing.B) {
	const document = `{"name":"Ada","city":"London","tags":["a","b"],"phone":"13800138000"}`
	for _, c := range []struct{ name, rule, value string }{
		{"encrypt", "v=encrypt", "13800138000"},
		{"hash", "v=hash", "13800138000"},
		{"redact", "v=redact", "13800138000"},
		{"text", "other", "a note that is no document"},
		{"document", "other", document},
		{"clear document", "other", strings.Replace(document, "phone", "order", 1)},
	} {
		b.Run(c.name, func(b *testing.B) {
			m := newMasker(b)
			var err error
			m.Columns, err = ParseRules("--mask", []string{c.rule})
			must(b, err)
			table := textTable("users id v")
			if c.value[0] == '{' {
				table.Columns[1].Type.Kind = change.JSON
			}
			plan, err := m.Plan(table)
			must(b, err)
			row := []change.Value{{Bytes: []byte("1")}, {Bytes: []byte(c.value)}}
			var batch change.Batch
			b.ReportAllocs()
			for b.Loop() {
				batch.Reset()
				if err := plan.Apply(&batch, &change.Change{Row: row}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
