package test

import (
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

func convertText(t *testing.T, events string, flags ...string) result {
	p := prepare(t, append([]string{"convert"}, flags...)...)
	p.Stdin = strings.NewReader(events)
	return p.start().wait()
}

func TestAMetastoreThatIsDownIsAnError(t *testing.T) {
	t.Parallel()
	address := deadAddress(t)
	const event = `{"op":"c","after":{"id":1},"source":{"db":"shop","table":"orders"}}`
	convertText(t, event, "--catalog", "hive://"+address).fails(1, "cannot reach the Hive Metastore", address)
	convertText(t, event, "--catalog", "hive://user:"+testenv.Password+"@"+address).fails(2, "hive://host:9083")
	convertText(t, event, "--catalog", "hive://"+address, "--catalog-tables", "orders=ods.{tabel}").fails(2, "REGEX=DB.TABLE")
	convertText(t, event, "--catalog-tables", "orders=ods.orders").fails(2, "needs a metastore")
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
		d.catchUp("--catalog", "hive://"+address).fails(1, "cannot reach the Hive Metastore")
		d.catchUp("--catalog", "hive://"+server.Address, "--timeout", "10s").fails(1, server.Address, "Hive Metastore")
		d.catchUp("--catalog", d.url()).fails(2, "only be a metastore")
	})
}
