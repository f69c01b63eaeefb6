package test

import (
	"fmt"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

func TestTombstonesDeleteFlattenedRowsFromATable(t *testing.T) {
	t.Parallel()
	eachServer(t, testenv.Kind.IsPostgres, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		key := func(id int) string {
			return fmt.Sprintf(`{"schema":{"name":"srv.public.items.Key","fields":[{"field":"id","type":"int32"}]},"payload":{"id":%d}}`+"\t", id)
		}
		row := func(id int, label string) string {
			return key(id) + `{"schema":{"name":"srv.public.items.Value","fields":[{"field":"id","type":"int32"},{"field":"label","type":"string"}]},` +
				fmt.Sprintf(`"payload":{"id":%d,"label":%q}}`+"\n", id, label)
		}
		// The second run begins with a tombstone, and so knows only the key's columns.
		for _, events := range []string{row(1, "a") + row(2, "b") + row(3, "c") + row(4, "d") + key(1) + "\n", key(2) + "\n" + row(3, "e")} {
			convert(t, events, "--flattened", "--name", "flat", "--to", d.url()).expect()
		}
		if got := *d.rows("SELECT string_agg(id || label, ' ' ORDER BY id) FROM public.items")[0][0]; got != "3e 4d" {
			t.Errorf("the table has %s", got)
		}
	})
}
