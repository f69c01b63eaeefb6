package script

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

func jdbcTable(name, columns, url, more string) string {
	return fmt.Sprintf("CREATE TABLE %s (%s) WITH ('connector' = 'jdbc', 'url' = '%s', 'table-name' = '%[1]s', "+
		"'username' = 'u'%[4]s);\n", name, columns, url, more)
}

func sourceTable(name, columns, tables string) string {
	return fmt.Sprintf("CREATE TABLE %s (%s) WITH (%s, 'connector' = 'mysql-cdc', 'table-name' = '%s');\n",
		name, columns, login, tables)
}

func TestJDBCOptions(t *testing.T) {
	const postgres, mysql, mariadb = "jdbc:postgresql://h/db", "jdbc:mysql://h/db", "jdbc:mariadb://h/db"
	for _, c := range []struct{ url, more, want string }{
		{postgres, "", "postgres://u@h:5432/db public.o []"},
		{"jdbc:postgresql://[::1]:1/a%20b%40", ", 'password' = 'p@#/ ?'", "postgres://u:p%40%23%2F%20%3F@[::1]:1/a%20b%40 "},
		{postgres + "?user=v&password=p%26", ", 'username' = ''", "postgres://v:p&@h:5432/db public.o []"},
		{postgres + "?currentSchema=Sales,public", "", " sales.o []"},
		{postgres + "?currentSchema=%22Sales%22", "", " Sales.o []"},
		{postgres + "?currentSchema=x", `, 'table-name' = 'Sales."A.""b"'`, ` sales.A."b []`},
		{postgres + "?currentSchema=$user", "", "must be schema.table"},
		{postgres + "?options=-c%20search_path=x", "", "must be schema.table"},
		{postgres, ", 'table-name' = 'a.b.c'", "must be table or schema.table"},
		{postgres + "?ssl", "", "/db?sslmode=verify-full "},
		{postgres + "?ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory", "", "/db?sslmode=require "},
		{postgres + "?ssl=true&sslmode=verify-ca&sslrootcert=ca.pem", "", "/db?sslmode=verify-ca&sslrootcert=ca.pem "},
		{postgres + "?channelBinding=require", "", "channelBinding=require"},

		{mysql, ", 'table-name' = 'Orders'", "mysql://u@h:3306/db db.Orders []"},
		{"jdbc:mysql://H:1", ", 'table-name' = 'other.`a.b`'", "mysql://u@h:1/other other.a.b []"},
		{mysql + "?useSSL=false", "", "/db?ssl-mode=disabled "},
		{mysql + "?useSSL=true", "", "/db db.o []"},
		{mysql + "?useSSL=true&requireSSL=true", "", "/db?ssl-mode=required "},
		{mysql + "?useSSL=true&verifyServerCertificate=true", ", 'ssl-ca' = 'ca.pem'", "?ssl-ca=ca.pem&ssl-mode=verify_ca "},
		{mysql + "?useSSL=false&sslMode=VERIFY_IDENTITY", "", "?ssl-mode=verify_identity db.o [{o [url?useSSL] false}]"},
		{mysql + "?trustCertificateKeyStoreUrl=file:secret", "", "which only Java can use"},
		{mariadb + "?useSsl=true", "", "mysql://u@h:3306/db?ssl-mode=verify_identity "},
		{mariadb + "?sslMode=trust&password=%", "", "mysql://u:%25@h:3306/db?ssl-mode=required "},
		{
			mysql + "?serverTimezone=UTC&rewriteBatchedStatements=true&password=a&secret",
			", 'driver' = 'd', 'sink.buffer-flush.max-rows' = '1', 'lookup.cache' = 'NONE'",
			"[{o [url?rewriteBatchedStatements driver sink.buffer-flush.max-rows lookup.cache] false} " +
				"{o [url?serverTimezone] true}]",
		},

		{"jdbc:clickhouse://h", ", 'username' = ''", "clickhouse://default@h:8123/default?tls=false default.o []"},
		{"jdbc:ch://h:1/db?password=p", ", 'table-name' = 'other.`a.b`'", "clickhouse://u:p@h:1/other?tls=false other.a.b []"},
		{"jdbc:ch:http://h/db?database=x&compress=1", "", "@h:8123/x?tls=false x.o [{o [url?compress] false}]"},
		{"jdbc:ch:https://h/db", ", 'purge-after' = 'never'", "clickhouse://u@h:8443/db?purge-after=never db.o []"},
		{"jdbc:clickhouse://h/db?ssl=true&sslmode=STRICT&sslrootcert=ca.pem", "", "@h:8443/db?ssl-ca=ca.pem db.o []"},
		{"jdbc:clickhouse://h/db?ssl=true&sslmode=NONE", "", "@h:8443/db?ssl-mode=required db.o []"},
		{"jdbc:clickhouse://h/db", ", 'ssl-ca' = 'ca.pem'", "needs ssl=true"},
		{"jdbc:clickhouse://h/db?ssl=true&trust_store=secret", "", "which only Java can use"},
		{"jdbc:ch:grpc://h/db", "", "must be jdbc:clickhouse://host:port/db"},

		{mysql, ", 'sink.max-retry' = '1'", "the nearest is 'sink.max-retries'"},
		{mysql, ", 'username' = ''", "'username' is needed"},
		{mysql, ", 'table-name' = ''", "'table-name' is needed"},
		{mysql + "?password=secret%", "", "two hex digits"},
		{"", "", "'url' is needed"},
		{"jdbc:mysql://h", "", "needs a database"},
		{"jdbc:mysql://a,b/db", "", "with one host"},
		{"jdbc:mysql://u:secret@h/db", "", "with one host"},
		{"mysql://u:secret@h/db", "", "must begin with jdbc:"},
		{"jdbc:oracle:thin:u/secret@h:1521:x", "", "another database than PostgreSQL, MySQL, MariaDB and ClickHouse is Flink's job"},
	} {
		s := mustParse(t, sourceTable("t", "id INT", "t")+jdbcTable("o", "id INT", c.url, c.more)+
			"INSERT INTO o SELECT * FROM t")
		p, err := s.Plan()
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintln(p.Queries[0].To, p.Queries[0].Place, s.Unused)
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, "secret") {
			t.Errorf("%s%s gives %s, want %s", c.url, c.more, got, c.want)
		}
	}
}

const warehouse = "jdbc:postgresql://h/db"

func TestJDBCIsNoSource(t *testing.T) {
	_, err := mustParse(t, jdbcTable("o", "id INT", warehouse, "")+"SELECT * FROM o").Plan()
	if !syntax.NeedsFlink(err) || !strings.Contains(err.Error(), "line 2: a jdbc table can only be written") {
		t.Errorf("got %v", err)
	}
}

func TestSharedPlaces(t *testing.T) {
	tables := sourceTable("a", "id INT", `a\$`) + sourceTable("b", "id INT", "b") + sourceTable("many", "id INT", "m_.*") +
		jdbcTable("o", "id INT", warehouse, "") +
		jdbcTable("p", "id INT", "jdbc:postgresql://H:5432/db?tcpKeepAlive=true", "") +
		jdbcTable("far", "id INT", "jdbc:postgresql://h/other", ", 'table-name' = 'o'") +
		jdbcTable("same", "id INT", warehouse, ", 'table-name' = 'public.O'") +
		jdbcTable("keyed", "id INT PRIMARY KEY", warehouse, ", 'table-name' = 'o'") +
		jdbcTable("login", "id INT", warehouse, ", 'password' = 'secret'")
	for inserts, want := range map[string]string{
		"a o, b p":     "[false false] 1",
		"a o, many p":  "[false true] 1",
		"a o, b o":     "[true true] 1",
		"a o, b same":  "[true true] 1",
		"a o, a far":   "[false false] 2",
		"a o, a p":     "reads the same table as that on line 10",
		"a o, b keyed": "need the same PRIMARY KEY",
		"a o, b login": "need the same login",
	} {
		text := tables
		for insert := range strings.SplitSeq(inserts, ", ") {
			from, into, _ := strings.Cut(insert, " ")
			text += "INSERT INTO " + into + " SELECT * FROM " + from + ";\n"
		}
		p, err := mustParse(t, text).Plan()
		got := fmt.Sprint(err)
		if err == nil {
			var shared []bool
			outputs := map[string]bool{}
			for _, q := range p.Queries {
				shared = append(shared, q.Place.IsShared)
				outputs[q.To] = true
			}
			got = fmt.Sprint(shared, len(outputs))
		}
		if !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s gives %s, want %s", inserts, got, want)
		}
	}
}

func TestLayoutsOfJDBCTables(t *testing.T) {
	const declared = "id INT, n INT, origin STRING METADATA FROM 'table_name', kind STRING METADATA FROM 'row_kind', p AS PROCTIME()"
	integer := change.Type{Kind: change.Int, Precision: 32}
	orders := &change.Table{Database: "shop", Name: "t", Key: []int{0}, Columns: []change.Column{
		{ID: 1, Name: "id", Type: integer, Comment: "x"}, {ID: 2, Name: "n", Type: integer},
	}}
	for _, c := range []struct{ tables, columns, selected, want string }{
		{"t", "a INT PRIMARY KEY, b INT", "id, n", "{public o } [a b] [0] proven"},
		{"t", "a INT, b INT", "n, id", "{public o } [a b] [1] proven"},
		{"t", "a INT, b INT PRIMARY KEY", "id, n", "{public o } [a b] [1] trusted"},
		{"t", "a INT, b STRING", "n + 1, origin", "{public o } [a b] [] proven"},
		{"t", "a INT, b STRING", "id, kind", "{public o } [a b] [0] proven"},
		{"t", "a INT, b STRING", "n, LOWER(kind)", "needs a PRIMARY KEY"},
		{"t", "a INT, b STRING", "n, operation_type", "needs a PRIMARY KEY"},
		{"t", "a INT, b TIMESTAMP_LTZ(3)", "n, p", "needs a PRIMARY KEY"},
		{"t", "a INT, b DATE", "n, CURRENT_DATE", "needs a PRIMARY KEY"},
		{"t.*", "a INT", "id", "{public o name/shop.t} [a _shard] [0 1] proven"},
		{"t.*", "a INT", "n", "{public o name/shop.t} [a _shard] [] proven"},
		{"t.*", "a INT PRIMARY KEY", "id", "{public o name/shop.t} [a _shard] [0] trusted"},
		{"t.*", "a INT, b STRING, PRIMARY KEY (b, a)", "id, origin", "{public o name/shop.t} [a b _shard] [1 0] proven"},
		{"t.*", "a INT, _shard STRING", "id, origin", "do not declare it"},
	} {
		p, err := mustParse(t, sourceTable("t", declared, c.tables)+jdbcTable("o", c.columns, warehouse, "")+
			"INSERT INTO o SELECT "+c.selected+" FROM t").Plan()
		if err != nil {
			t.Fatal(err)
		}
		q, key := p.Queries[0], "proven"
		q.SourceName = "name"
		q.Place.OnTrustedKey = func() { key = "trusted" }
		rewrite, err := q.Bind(orders)
		if err != nil {
			if !strings.Contains(err.Error(), c.want) {
				t.Errorf("%v gives %v", c, err)
			}
			continue
		}
		layout := rewrite.Table()
		var names []string
		for _, column := range layout.Columns {
			names = append(names, column.Name)
			if column.ID != 0 || column.Comment != "" {
				t.Errorf("%v gives the column %+v", c, column)
			}
		}
		if got := fmt.Sprint(*layout.Target, names, layout.Key, " ", key); got != c.want {
			t.Errorf("%v gives %s", c, got)
		}
		truncate, err := q.Bind(&change.Table{Database: "shop", Name: "t"})
		if err != nil || truncate.Table().Destination() != layout.Destination() {
			t.Errorf("%v sends a truncate elsewhere: %v", c, err)
		}
	}
}
