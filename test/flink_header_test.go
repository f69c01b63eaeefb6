package test

import (
	"testing"

	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/testenv"
)

// TestColumnsHeader has each record say which columns its table had, which the statements for Flink rest on.
func TestColumnsHeader(t *testing.T) {
	t.Parallel()
	isNewest := func(k testenv.Kind) bool { return k == testenv.Postgres }
	eachServer(t, isNewest, func(t *testing.T, server *testenv.Server) {
		d, broker := newDatabase(t, server), sharedKafka(t)
		to := "kafka://" + broker.Address
		arguments := []string{"run", d.url(), "--until", "caught-up", "--name", d.name, "--to", to}
		d.exec("CREATE TABLE t (id int PRIMARY KEY, a timestamp(3)); INSERT INTO t VALUES (1, NULL)")
		run(t, arguments...).records()
		d.exec("ALTER TABLE t RENAME a TO b; ALTER TABLE t ALTER b TYPE timestamp(6); UPDATE t SET b = NULL")
		run(t, arguments...).records()
		var got string
		for _, message := range committed(t, broker, d.name+".public.t") {
			for _, header := range message.Headers {
				got += header.Key + string(header.Value) + " "
			}
		}
		start := kafka.ColumnsHeader + kafka.ColumnCode("id")
		renamed := start + kafka.ColumnCode("b") + "6 " // for the update, and for the refresh
		if want := start + kafka.ColumnCode("a") + "3 " + renamed + renamed; got != want {
			t.Errorf("the headers are %s, want %s", got, want)
		}
	})
}
