package test

import (
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

func TestTheCatalogTypesDatesThatCameAsText(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec("CREATE TABLE t (day DATE, at DATETIME(3), clock TIME, instant TIMESTAMP NULL, note TEXT)")
		payload := `{"op":"c","source":{"connector":"mysql","db":"` + d.name + `","table":"t"},"after":` +
			`{"day":"0000-00-00","at":"2024-01-02 03:04:05","clock":"-01:02:03","instant":"2024-01-02 08:00:00","note":"2024-01-02 03:04:05"}}`
		schema := `{"fields":[{"field":"after","fields":[{"field":"day","type":"string"},{"field":"at","type":"string","name":"com.example.datetime"},` +
			`{"field":"clock","type":"string"},{"field":"instant","type":"string"},{"field":"note","type":"string"}]}]}`
		for _, event := range []string{payload, `{"schema":` + schema + `,"payload":` + payload + `}`} {
			convert(t, event, "--catalog", d.url()).fails(1, "column instant", "--time-zone")
			convert(t, event, "--catalog", d.url(), "--time-zone", "Asia/Shanghai").expect(`{"day":null,"at":"2024-01-02T03:04:05.000",` +
				`"clock":"-01:02:03","instant":"2024-01-02T00:00:00Z","note":"2024-01-02 03:04:05","raw_values":{"day":"0000-00-00"}}`)
		}
	})
}
