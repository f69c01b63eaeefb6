package script

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

const login = "'hostname' = 'db', 'username' = 'cdc', 'password' = 'secret', 'database-name' = 'shop', 'table-name' = 'a,b{1,2}'"

func plan(options, rest string) (Plan, error) {
	s, err := Parse("CREATE TABLE t (id INT) WITH (" + login + ",\n" + options + ");\n" + rest)
	if err != nil {
		return Plan{}, err
	}
	return s.Plan()
}

func TestSources(t *testing.T) {
	const mysql, oracle = "'connector' = 'mysql-cdc', ", "'connector' = 'oracle-cdc', 'schema-name' = 'HR', "
	for options, want := range map[string]string{
		mysql + "'server-id' = '5400-5408'": `mysql://cdc@db:3306/shop [shop\.(?:a|b{1,2})] initial`,
		mysql + "'database-name' = 'x|y', 'table-name' = 't', 'scan.startup.mode' = 'latest-offset', 'jdbc.properties.sslMode' = 'VERIFY_CA'":    `mysql://cdc@db:3306?ssl-mode=verify_ca [(?:x|y)\.t] latest`,
		mysql + "'scan.startup.mode' = 'timestamp', 'scan.startup.timestamp-millis' = '1500'":                                                    "timestamp:1970-01-01T00:00:01.5Z",
		mysql + "'scan.startup.mode' = 'specific-offset', 'scan.startup.specific-offset.file' = 'b.2', 'scan.startup.specific-offset.pos' = '4'": "position:b.2:4",
		mysql + "'scan.startup.mode' = 'specific-offset', 'scan.startup.specific-offset.gtid-set' = '0-1-2'":                                     "gtid:0-1-2",
		mysql + "'debezium.snapshot.mode' = 'schema_only', 'server-time-zone' = 'GMT+8'":                                                         "latest",
		"'connector' = 'postgres-cdc', 'schema-name' = 's', 'slot.name' = 'f', 'scan.startup.mode' = 'committed-offset'":                         `postgres://cdc@db:5432/shop [s\.(?:a|b{1,2})] earliest f dbz_publication`,
		oracle + "'debezium.database.pdb.name' = 'P'":                                                                                            `oracle://cdc@db:1521/shop?pdb=P [HR\.`,
		oracle + "'url' = 'jdbc:oracle:thin:@ora:1522:XE'":                                                                                       "oracle://cdc@ora:1522?sid=XE",
		mysql + "'hostnam' = 'db'":                         "line 2: the connector mysql-cdc has no option 'hostnam'; the nearest is 'hostname'",
		mysql + "'json.ignore-parse-error' = 'true'":       "the nearest is 'json.ignore-parse-errors'",
		mysql + "'slot.name' = 'f'":                        "no option 'slot.name'",
		mysql + "'debezium.skipped.operations' = 'd'":      "would change the rows",
		mysql + "'scan.startup.mode' = 'committed-offset'": "must be initial or",
		mysql + "'password' = secret":                      "line 2: expected a 'string'",
		mysql + "'password' = 'it'secret'x'":               "line 2: expected )",
		mysql + "'server-time-zone' = 'Mars'":              "must be a zone",
		mysql + "'password' 'secret'":                      "line 2: expected =, not a string",
		"'connector' = 'postgres-cdc'":                     "'schema-name' is needed",
		"'connector' = 'mongodb-cdc'":                      "must be mysql-cdc",
	} {
		p, err := plan(options, "SELECT * FROM t")
		got := fmt.Sprint(err)
		if d := p.Database; err == nil {
			got = fmt.Sprintln(d.URL(), d.Patterns(), d.Start, d.Slot, d.Publication)
		}
		if !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s gives %s, want %s", options, got, want)
		}
	}
}

func TestTargets(t *testing.T) {
	const kafka = "'connector' = 'kafka', 'topic' = 'x', 'properties.bootstrap.servers' = 'a:1, b:2'"
	for options, want := range map[string]string{
		kafka:                         "flat=kafka://a:1,b:2?topic=x",
		kafka + ", 'shared' = 'true'": "flat=kafka://a:1,b:2?shared=true&topic=x",
		kafka + `, 'properties.security.protocol' = 'SASL_SSL', 'properties.sasl.mechanism' = 'PLAIN',
			'properties.sasl.jaas.config' = 'M required username="u" password="p@\"";'`: "flat=kafka://u:p%40%22@a:1,b:2?sasl=PLAIN&tls=true&topic=x",
		kafka + ", 'connector' = 'upsert-kafka'":                       "needs a PRIMARY KEY",
		kafka + ", 'key.fields' = 'nope'":                              "no column nope",
		"'connector' = 'filesystem', 'path' = 'a=b', 'format' = 'csv'": "csv=a=b",
		"'connector' = 'filesystem', 'path' = 'gs://b'":                "Flink's job",
		"'connector' = 'hbase'":                                        "Flink's job",
	} {
		p, err := plan("'connector' = 'mysql-cdc'", "CREATE TABLE o (id INT) WITH ("+options+"); INSERT INTO o SELECT * FROM t")
		got := fmt.Sprint(err)
		if err == nil {
			got = p.Queries[0].To
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", options, got, want)
		}
	}
}

func TestStatements(t *testing.T) {
	const query, zone = "SELECT 'a\nb' FROM t;", "SET 'table.local-time-zone' = "
	for rest, want := range map[string]string{
		"SELECT 'a\r\nb' FROM t;\r\n\x1a": `"a\nb" UTC;`,
		"\r\rSELECT FROM":                 "line 5",
		"\n-- caf\xe9":                    "line 4: the text is not UTF-8",
		"S\x00E\x00":                      "not UTF-8",
		"SELECT \u200b1 FROM t":           `not "\u200b"`,
		"CREATE DATABASE IF NOT EXISTS d; USE CATALOG c; USE c.d; ADD JAR 'x'; DROP TABLE IF EXISTS o;" + query: `"a\nb" UTC;`,
		"DROP TABLE IF EXISTS t;" + query:                          "Flink's job",
		"USE MODULES hive;" + query:                                "Flink's job",
		query + zone + "'Asia/Tokyo';" + query + zone + "'GMT+1';": `"a\nb" UTC;"a\nb" Asia/Tokyo;`,
		"SET 'table.local-timezone' = 'Asia/Tokyo';" + query:       "the nearest is 'table.local-time-zone'",
		"SET 'server-time-zone' = 'Asia/Tokyo';" + query:           "the nearest is 'table.local-time-zone'",
	} {
		p, err := plan("'connector' = 'mysql-cdc'", rest)
		got := fmt.Sprint(err)
		for _, q := range p.Queries {
			got += fmt.Sprintf("%q %s;", q.Items[0].Value.Name, q.Zone)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", rest, got, want)
		}
	}
}

func TestJobHasAZoneFromItsFirstQuery(t *testing.T) {
	const query, set = "SELECT COUNT(*) FROM t;", "SET 'table.local-time-zone' = 'Asia/Tokyo';"
	for rest, want := range map[string]bool{query: true, query + set: true, set + query: false} {
		s, err := Parse("CREATE TABLE t (id INT) WITH ('connector' = 'mysql-cdc', " + login + ");" + rest)
		if err != nil {
			t.Fatal(err)
		}
		zone, err := s.JobZone()
		if job := s.Job(zone, nil); err != nil || strings.HasPrefix(job, "SET 'table.local-time-zone' = 'UTC'") != want {
			t.Errorf("%s gives %s", rest, job)
		}
	}
}

func FuzzScript(f *testing.F) {
	f.Add("CREATE TABLE t (id INT PRIMARY KEY, a ARRAY<DECIMAL(5, 2)>, m MAP<INT, ROW<a INT>>, p AS PROCTIME(), k STRING METADATA FROM 'row_kind' VIRTUAL, " +
		"WATERMARK FOR p AS (p) - INTERVAL '1' SECOND) WITH ('connector' = 'mysql-cdc', " + login + "); SET a.b = c;\n" +
		"CREATE TABLE o WITH ('connector' = 'print') LIKE t (EXCLUDING ALL); INSERT INTO o (id) SELECT x.id + 1 FROM t x WHERE k = '' /* end */")
	f.Add("CREATE TABLE t (id INT, d AS id * 2) WITH ('connector' = 'mysql-cdc', " + login + "); SELECT *, op FROM t")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if err != nil {
			return
		}
		for _, source := range s.Sources {
			if w := source.Table.Watermark; w != nil && w.Replace(func(n *syntax.Node) string { return n.Source }) != w.Source {
				t.Errorf("the columns of %s are not where they say", w.Source)
			}
		}
		p, _ := s.Plan()
		for _, q := range p.Queries {
			if columns, err := q.Check(); err == nil && len(columns) == 0 && len(q.Source.Columns) > 0 {
				t.Errorf("%s has no columns", text)
			}
		}
	})
}
