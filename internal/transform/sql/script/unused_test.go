package script

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func mustParse(t *testing.T, text string) *Script {
	t.Helper()
	s, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestUnusedOptionsAreNamedWithTheirTable(t *testing.T) {
	s := mustParse(t, `SET 'parallelism.default' = '2'; SET 'table.exec.sink.not-null-enforcer' = 'DROP';
		CREATE TABLE t (id INT) WITH (`+login+`, 'connector' = 'mysql-cdc', 'format' = 'json',
			'server-time-zone' = 'GMT+8', 'jdbc.properties.serverTimezone' = 'UTC');
		CREATE TABLE u (id INT) WITH ('connector' = 'filesystem', 'path' = 'x', 'format' = 'debezium-json',
			'debezium-json.encode.ignore-null-fields' = 'true');
		INSERT INTO u SELECT * FROM t`)
	if _, err := s.Plan(); err != nil {
		t.Fatal(err)
	}
	const want = "[{t [format] false} {t [jdbc.properties.serverTimezone] true} { [parallelism.default] false} " +
		"{ [table.exec.sink.not-null-enforcer] true} {u [debezium-json.encode.ignore-null-fields] true}]"
	if got := fmt.Sprint(s.Unused); got != want {
		t.Errorf("got %s", got)
	}
}

// TestUnusedOptionsChangeNothing tries every option that a source may leave unused.
func TestUnusedOptionsChangeNothing(t *testing.T) {
	describe := func(options string) string {
		p, err := plan(options, "SELECT * FROM t")
		if err != nil {
			t.Fatalf("%s: %v", options, err)
		}
		q := p.Queries[0]
		return fmt.Sprint(p.Database.connection, p.Database.URL(), p.Database.Patterns(), q.Zone, q.AppendOnly)
	}
	for connector, tuning := range connectorTuning {
		plain := "'connector' = '" + connector + "'"
		if connector != "mysql-cdc" {
			plain += ", 'schema-name' = 's'"
		}
		for _, key := range slices.Concat(sourceTuning, tuning) {
			if got := describe(plain + ", '" + key + "' = 'Asia/Shanghai'"); got != describe(plain) {
				t.Errorf("%s gives %s", key, got)
			}
		}
	}
}

func TestZeroDateBehavior(t *testing.T) {
	for option, want := range map[string]bool{
		"'jdbc.properties.zeroDateTimeBehavior' = 'convertToNull'":     true,
		"'jdbc.properties.zeroDateTimeBehavior' = 'CONVERT_TO_NULL'":   true,
		"'debezium.database.zeroDateTimeBehavior' = 'convert_to_null'": true,
		"'debezium.driver.zeroDateTimeBehavior' = 'convertToNull'":     true,
		"'jdbc.properties.zeroDateTimeBehavior' = 'ROUND'":             false,
	} {
		s := mustParse(t, "CREATE TABLE t (id INT) WITH ("+login+", 'connector' = 'mysql-cdc', "+option+")")
		isUnused := len(s.Unused) > 0
		if got := Databases(s.Sources)[0].NullsZeroDates(); got != want || isUnused == want {
			t.Errorf("%s gives %v, and leaves %v unused", option, got, s.Unused)
		}
	}
}

func TestJobZone(t *testing.T) {
	table := func(name, zone string) string {
		if zone != "" {
			zone = ", 'server-time-zone' = '" + zone + "'"
		}
		return "CREATE TABLE " + name + " (id INT) WITH (" + login + ", 'connector' = 'mysql-cdc'" + zone + ");\n"
	}
	differing := table("t", "Asia/Tokyo") + table("u", "UTC")
	for _, c := range [][2]string{
		{table("t", ""), "SET 'table.local-time-zone' = 'UTC';"},
		{table("t", "") + table("u", "Asia/Tokyo"), "SET 'table.local-time-zone' = 'Asia/Tokyo';"},
		{differing, "line 2: the tables differ in 'server-time-zone'"},
		{differing + "SET 'table.local-time-zone' = 'UTC';", "CREATE TABLE t"},
	} {
		s := mustParse(t, c[0]+"SELECT * FROM t")
		zone, err := s.JobZone()
		got := fmt.Sprint(err)
		if err == nil {
			got = s.Job(zone, nil)
		}
		if !strings.HasPrefix(got, c[1]) {
			t.Errorf("%s gives %s", c[0], got)
		}
	}
}
