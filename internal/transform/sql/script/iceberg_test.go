package script

import (
	"fmt"
	"strings"
	"testing"
)

func TestIcebergOptions(t *testing.T) {
	const folder = ", 'catalog-type' = 'hadoop', 'warehouse' = 'file:///data/lake/'"
	const rest = ", 'catalog-type' = 'rest', 'uri' = 'https://h/api/'"
	for _, c := range []struct{ head, options, want string }{
		{"CREATE TABLE o (id INT)", folder, "iceberg=/data/lake default_database.o [] []"},
		{"USE sales; CREATE TABLE o (id INT)", folder, " sales.o "},
		{"USE sales; CREATE TABLE c.other.o (id INT)", folder, " other.o "},
		{"CREATE TABLE o (id INT)", folder + ", 'catalog-database' = 'a', 'catalog-table' = 'b'", " a.b "},
		{"CREATE TABLE o (id INT) PARTITIONED BY (ID)", folder, ".o [id] "},
		{"CREATE TABLE p (id INT) PARTITIONED BY (id); CREATE TABLE o", folder, ".o [id] "},
		{"CREATE TABLE o (id INT)", rest + ", 'warehouse' = 's3://b/'", "iceberg=https://h/api?warehouse=s3%3A%2F%2Fb%2F "},
		{"CREATE TABLE o (id INT)", ", 'catalog-impl' = 'org.apache.iceberg.rest.RESTCatalog', 'uri' = 'http://h:1'", "iceberg=http://h:1 "},
		{
			"CREATE TABLE o (id INT)", folder + ", 'catalog-name' = 'n', 'format-version' = '2', 'write.upsert.enabled' = 'true'",
			"[{o [catalog-name write.upsert.enabled] false}]",
		},
		{"CREATE TABLE o (id INT)", rest + ", 'token' = 'a@/b', 'header.X' = 'y'", "iceberg=https://:a%40%2Fb@h/api?header.X=y "},
		{"CREATE TABLE o (id INT)", rest + ", 'credential' = 'me:p:q', 'scope' = 'all'", "iceberg=https://me:p%3Aq@h/api?scope=all "},

		{"CREATE TABLE o (id INT)", rest + ", 'credential' = 'hunter2'", "must be CLIENT_ID:SECRET"},
		{"CREATE TABLE o (id INT) PARTITIONED BY (day)", folder, "declares no column day for PARTITIONED BY"},
		{"CREATE TABLE o (id INT)", folder + ", 'format-version' = '1'", "'format-version' must be 2"},
		{"CREATE TABLE o (id INT)", folder + ", 'write.format.default' = 'orc'", "must be parquet"},
		{"CREATE TABLE o (id INT)", folder + ", 'catalog-tabel' = 'x'", "the nearest is 'catalog-table'"},
		{"CREATE TABLE o (id INT)", folder + ", 'warehouse' = 'hdfs://nn/lake'", "is Flink's job"},
		{"CREATE TABLE o (id INT)", ", 'catalog-type' = 'hadoop'", "'warehouse' is needed"},
		{"CREATE TABLE o (id INT)", ", 'uri' = 'thrift://h:9083'", "other than hadoop and rest is Flink's job"},
		{"CREATE TABLE o (id INT)", rest + ", 'uri' = 'https://u:hunter2@h'", "'uri' must be a URL"},
	} {
		target := c.head + " WITH ('connector' = 'iceberg'" + c.options + ")"
		if strings.HasSuffix(c.head, " o") {
			target += " LIKE p"
		}
		s := mustParse(t, sourceTable("t", "id INT", "t")+target+"; INSERT INTO o SELECT * FROM t")
		p, err := s.Plan()
		got := fmt.Sprint(err)
		if err == nil {
			q := p.Queries[0]
			got = fmt.Sprint(q.To, " ", q.Place, " ", q.Place.PartitionedBy, " ", s.Unused)
		}
		if !strings.Contains(got, c.want) || err != nil && strings.Contains(got, "hunter2") {
			t.Errorf("%s\n got %s\nwant %s", target, got, c.want)
		}
	}
}
