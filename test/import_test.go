package test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// runImported imports a file for the database, and runs the result until it has caught up.
func (d *database) runImported(file string, flags ...string) result {
	host, port, err := net.SplitHostPort(d.server.Address)
	must(d.t, err)
	file = strings.NewReplacer("HOST", host, "PORT", port, "USER", testenv.User, "PASSWORD", testenv.Password, "DB", d.name).Replace(file)
	path := filepath.Join(d.t.TempDir(), "pipeline")
	must(d.t, os.WriteFile(path, []byte(file), 0o600))
	imported := run(d.t, "import", path)
	if imported.status != 0 {
		d.t.Fatal(imported.stderr)
	}
	must(d.t, os.WriteFile(path, []byte(imported.stdout), 0o600))
	p := prepare(d.t, append([]string{"run", "-c", path, "--until", "caught-up"}, flags...)...)
	p.Env = append(p.Env, "PLAINROW_PASSWORD="+testenv.Password)
	return p.start().wait()
}

func TestImportedFilesRun(t *testing.T) {
	t.Parallel()
	eachServer(t, func(k testenv.Kind) bool { return k == testenv.MySQL }, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec(`CREATE TABLE orders (id INT PRIMARY KEY, name TEXT, is_paid TINYINT); CREATE TABLE users (id INT PRIMARY KEY);
			CREATE TABLE ` + d.name + `_orders (id INT PRIMARY KEY); INSERT INTO ` + d.name + `_orders VALUES (9)`)
		const connector = `{"connector.class": "MySqlConnector", "topic.prefix": "DB", "table.include.list": "DB.orders",
			"database.hostname": "HOST", "database.port": PORT, "database.user": "USER", "database.password": "PASSWORD",
			"transforms": "flat", "transforms.flat.type": "ExtractNewRecordState", "transforms.flat.add.fields": "op,table",
			"transforms.flat.delete.handling.mode": "rewrite"}`
		flags := []string{"--to", "-", "--state", d.state}
		d.runImported(connector, flags...).expect()
		d.exec(`INSERT INTO orders VALUES (1, 'x', 1); DELETE FROM orders; TRUNCATE orders;
			INSERT INTO orders VALUES (2, NULL, 1), (3, 'a test', 0), (4, 'b', 0); INSERT INTO users VALUES (5)`)
		d.runImported(connector, flags...).expect(`{"id":1,"is_paid":1,"__op":"c","__table":"orders","__deleted":"false"}`,
			`{"id":1,"__op":"d","__deleted":"true"}`, `{"id":2}`, `{"id":3}`, `{"id":4}`)

		const source = `source: {type: mysql, hostname: HOST, port: PORT, username: USER, password: PASSWORD, tables: "DB.orders,DB.users"}`
		d.runImported(source+`
sink: {type: values}
transform:
  - source-table: DB.orders
    projection: id, __table_name__ || '/' || name AS path, __data_event_type__ AS kind
    filter: path NOT LIKE 'te.t'
  - source-table: DB.users
    filter: id > 5`).expect(`{"id":2,"path":"orders/null","kind":"+I"}`, `{"id":4,"path":"orders/b"}`)

		broker := sharedKafka(t)
		d.runImported(source + fmt.Sprintf(`
sink: {type: kafka, properties.bootstrap.servers: "%s"}
route: [{source-table: DB.orders, sink-table: DB_sales}]`, broker.Address)).expect()
		for topic, want := range map[string]int{d.name + "_sales": 3, d.name + ".users": 1} {
			if got := committed(t, broker, topic); len(got) != want {
				t.Errorf("%s has %d records, want %d", topic, len(got), want)
			}
		}
	})
}
