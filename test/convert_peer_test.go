//go:build peers

package test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/plainrow/plainrow/internal/testenv"
)

// startJavaSource runs the one source file of a folder, with the jars of its pom.xml.
func startJavaSource(t *testing.T, file, stdin string, arguments ...string) *process {
	jars, err := testenv.Jars(filepath.Join(filepath.Dir(file), "pom.xml"))
	must(t, err)
	p := prepare(t)
	p.Path, err = exec.LookPath("java")
	must(t, err)
	// With -Xrs, the SIGQUIT of a wait in vain ends Java.
	p.Args = append([]string{"java", "-Xrs", "-XX:TieredStopAtLevel=1", "-Duser.timezone=Asia/Shanghai", "-cp", jars, file}, arguments...)
	p.Stdin = strings.NewReader(stdin)
	return p.start()
}

// endJavaSource returns the whole lines that the program has printed.
func endJavaSource(p *process) string {
	must(p.t, p.Process.Signal(os.Kill))
	<-p.exited
	output := p.stdout.String()
	return output[:strings.LastIndexByte(output, '\n')+1]
}

// shapedMessages holds the messages of each shape, and the tables that a converter has failed on.
type shapedMessages struct {
	messages map[string][]*kgo.Record
	failed   map[string][]string
}

func parseShapedMessages(t *testing.T, output string) shapedMessages {
	all := shapedMessages{map[string][]*kgo.Record{}, map[string][]string{}}
	decode := func(text string) []byte {
		if text == "-" {
			return nil
		}
		data, err := base64.StdEncoding.DecodeString(text)
		must(t, err)
		return data
	}
	for line := range strings.Lines(output[:strings.LastIndex(output, "\ndone ")]) {
		parts := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		if len(parts) == 3 {
			all.failed[parts[0]] = append(all.failed[parts[0]], parts[1][strings.LastIndex(parts[1], ".")+1:])
		} else if len(parts) > 3 {
			m := &kgo.Record{Topic: parts[1], Key: decode(parts[2]), Value: decode(parts[3])}
			for pair := range slices.Chunk(parts[4:], 2) {
				m.Headers = append(m.Headers, kgo.RecordHeader{Key: pair[0], Value: decode(pair[1])})
			}
			all.messages[parts[0]] = append(all.messages[parts[0]], m)
		}
	}
	return all
}

// asKcat spells messages as kcat -J does.
func asKcat(t *testing.T, messages []*kgo.Record) string {
	var out strings.Builder
	for i, m := range messages {
		printed := map[string]any{"topic": m.Topic, "partition": 0, "offset": i, "key": string(m.Key), "payload": nil}
		if m.Value != nil {
			printed["payload"] = string(m.Value)
		}
		for _, header := range m.Headers {
			printed["headers"] = []string{header.Key, string(header.Value)}
		}
		must(t, json.NewEncoder(&out).Encode(printed))
	}
	return out.String()
}

func asKeyAndValue(messages []*kgo.Record) string {
	var out strings.Builder
	for _, m := range messages {
		fmt.Fprintf(&out, "%s\t%s\n", m.Key, m.Value)
	}
	return out.String()
}

// rowsByTable keeps the op and the columns of each record. A delete by a tombstone has only its key.
func rowsByTable(records []record, deletesHaveRows bool) map[string][]string {
	all := map[string][]string{}
	for _, r := range records {
		row := r.text("op") + " " + r.field("id")
		if deletesHaveRows || r.text("op") != "d" {
			row += " " + meaning(r["v"]) + meaning(r["raw_values"]) + r.field("missing_columns") + r.field("n")
		}
		all[r.text("source_table")] = append(all[r.text("source_table")], row)
	}
	return all
}

// toastedArrays makes tables whose update leaves a long array out of the log.
// For arrays of most other types, Debezium writes null in place of its placeholder.
func toastedArrays() (before, after string) {
	for _, element := range []string{"int4", "int8", "text"} {
		before += fmt.Sprintf("CREATE TABLE toast_%s (id INT PRIMARY KEY, v %[1]s[], n INT); ALTER TABLE toast_%[1]s ALTER v SET STORAGE EXTERNAL;"+
			"INSERT INTO toast_%[1]s SELECT 1, array_agg(i::%[1]s), 0 FROM generate_series(1, 3000) i;", element)
		after += fmt.Sprintf("UPDATE toast_%s SET n = 1;", element)
	}
	return before, after
}

// TestEveryShapeOfDebeziumsEvents has Debezium's own transforms, and other people's converters, shape the changes
// to all types. Each shape must give the rows that the plain events give.
func TestEveryShapeOfDebeziumsEvents(t *testing.T) {
	eachKind(t, func(k testenv.Kind) bool { return k == testenv.MySQL || k == testenv.Postgres }, func(t *testing.T, kind testenv.Kind) {
		registry, err := testenv.StartRegistry()
		must(t, err)
		defer func() { must(t, registry.Close()) }()
		d, broker := newDatabase(t, ownServer(t, kind)), sharedKafka(t)
		cases, before, after := valueCases(d, readDifferences(t, kind)["crashes"]...)
		host, port, _ := net.SplitHostPort(d.server.Address)
		settings := fmt.Sprintf("name=peer topic.prefix=shop database.hostname=%s database.port=%s database.user=%s database.password=%s "+
			"offset.storage=org.apache.kafka.connect.storage.MemoryOffsetBackingStore event.processing.failure.handling.mode=warn registry=%s ",
			host, port, testenv.User, testenv.Password, strings.Replace(registry.URL, "ccompat/v6", "registry/v2", 1))
		if kind.IsPostgres() {
			settings += "connector.class=io.debezium.connector.postgresql.PostgresConnector plugin.name=pgoutput publication.autocreate.mode=filtered database.dbname=" + d.name
			moreBefore, moreAfter := toastedArrays()
			before, after = before+moreBefore, after+moreAfter
		} else {
			settings += "connector.class=io.debezium.connector.mysql.MySqlConnector database.server.id=600 snapshot.locking.mode=none " +
				"include.schema.changes=false database.connectionTimeZone=UTC driver.forceConnectionTimeZoneToSession=true " +
				"schema.history.internal=io.debezium.relational.history.MemorySchemaHistory database.include.list=" + d.name
		}
		d.exec(before + "CREATE TABLE last (id INT PRIMARY KEY)")
		p := startJavaSource(t, "eventshapes/Shapes.java", strings.ReplaceAll(settings, " ", "\n"))
		p.awaitLog("Starting streaming")
		d.exec(after)
		d.exec("INSERT INTO last VALUES (1)")
		for n := range cases { // each wait has its own patience
			if n%10 == 0 {
				p.await(func() bool {
					return strings.Count(p.stdout.String(), fmt.Sprintf(".t%d\n", n)) > 1 || strings.Contains(p.stdout.String(), ".last\n")
				})
			}
		}
		p.await(func() bool { return strings.Contains(p.stdout.String(), ".last\n") })
		shaped := parseShapedMessages(t, endJavaSource(p))

		// Events with no schema get their types from the catalog.
		flagsOf := func(shape string) []string {
			flags := []string{"--dead-letter", filepath.Join(t.TempDir(), "dead")}
			if strings.HasPrefix(shape, "bare") || strings.HasPrefix(shape, "console") {
				flags = append(flags, "--catalog", d.url(), "--trust-catalog", ".*", "--time-precision-mode", "adaptive",
					"--binary-handling-mode", "bytes", "--decimal-handling-mode", "precise")
			}
			if strings.HasSuffix(shape, "tombstone") {
				flags = append(flags, "--flattened")
			}
			return flags
		}
		judge := func(shape, way string, got result) {
			base := "plain"
			if slices.Contains(flagsOf(shape), "--catalog") {
				base = "bare"
			}
			hasRows := !strings.HasSuffix(shape, "tombstone")
			rows := rowsByTable(got.records(), hasRows)
			want := rowsByTable(convert(t, asKeyAndValue(shaped.messages[base]), flagsOf(base)...).records(), hasRows)
			same := 0
			for table := range want {
				if slices.Equal(rows[table], want[table]) {
					same++
				} else if !slices.Contains(shaped.failed[shape], table) {
					t.Errorf("%s %s: %s%.600s", shape, way, table, firstDifference(rows[table], want[table]))
				}
			}
			if t.Logf("%s %s: %d of %d tables", shape, way, same, len(want)); same < len(cases)*9/10 {
				t.Errorf("%s %s: too few tables could be compared\n%.2000s", shape, way, got.stderr)
			}
		}
		for shape, messages := range shaped.messages {
			flags := flagsOf(shape)
			if !strings.HasPrefix(shape, "avro") {
				judge(shape, "from kcat", convert(t, asKcat(t, messages), flags...))
			}
			if shape == "bare-tombstone" {
				continue // only its many topics name its tables
			}
			if !strings.HasPrefix(shape, "avro") && shape != "tombstone" { // that has its op in a header
				judge(shape, "from lines", convert(t, asKeyAndValue(messages), flags...))
			}
			topic := fmt.Sprint(kind, d.name, shape)
			produceMessages(t, broker, topic, messages)
			judge(shape, "from Kafka", convert(t, "", append(flags, broker.URL()+"/"+topic, "--until", "caught-up", "--schema-registry", registry.URL)...))
		}
		if len(shaped.messages) != 15 {
			t.Errorf("got %d shapes", len(shaped.messages))
		}
		for _, r := range convert(t, asKeyAndValue(shaped.messages["plain"]), "--tables", "toast_.*").records() {
			if r.text("op") == "u" && r.field("missing_columns") != `["v"]` {
				t.Errorf("%s has %.100s", r.text("source_table"), r.field("v"))
			}
		}
	})
}

// canalLosses matches the cases in which Canal's message does not have the value, or not its type: text that is
// not in UTF-8, labels that the server shows as ?, the sign of a time under a second, and MariaDB's own types.
var canalLosses = regexp.MustCompile(`CHARACTER SET (gbk|latin1|ucs2|utf16|utf32|cp1250|binary) \| |x'eda080'|^(ENUM|SET)\('😀|'-00:00:00\.|^(JSON|UUID|INET)`)

// TestCanalsOwnMessages has Canal and plainrow read the same changes to all types.
func TestCanalsOwnMessages(t *testing.T) {
	d := newDatabase(t, ownServer(t, testenv.MariaDB))
	var crashes []string
	for line := range strings.Lines(readCases(t, testenv.MariaDB, "types.txt")) {
		line, _ = untag(line, testenv.MariaDB)
		if parts := strings.Split(line, " | "); len(parts) > 1 && strings.Contains(parts[0], "COMPRESSED") {
			crashes = append(crashes, parts[0]+" | "+parts[1])
		}
	}
	cases, before, after := valueCases(d, crashes...)
	d.exec(before + "CREATE TABLE last (id INT PRIMARY KEY); CREATE TABLE many (id INT PRIMARY KEY, v TEXT, n INT)")
	d.catchUp().records()
	status := d.rows("SHOW MASTER STATUS")[0]
	d.exec(after + "INSERT INTO many VALUES (1, 'a', 0), (2, NULL, 0), (3, 'c', 0); UPDATE many SET v = IF(id = 1, NULL, 'x');" +
		"UPDATE many SET id = id + 10 WHERE id > 1; DELETE FROM many WHERE id > 1; TRUNCATE many; INSERT INTO last VALUES (1)")
	want := rowsByTable(d.catchUp().records(), true)

	host, port, _ := net.SplitHostPort(d.server.Address)
	p := startJavaSource(t, "canalserver/Flat.java", "", host, port, testenv.User, testenv.Password, *status[0], *status[1])
	p.await(func() bool {
		if _, failure, failed := strings.Cut(p.stderr.String(), "has an error"); failed {
			t.Fatalf("Canal failed: %.1000s", failure)
		}
		return strings.Contains(p.stdout.String(), `"table":"last"`)
	})
	messages := endJavaSource(p)
	converted := convert(t, messages, "--time-zone", "Asia/Shanghai", "--dead-letter", filepath.Join(t.TempDir(), "dead"))
	got := rowsByTable(converted.records(), true)
	same := 0
	for n, parts := range cases {
		if table := fmt.Sprint("t", n); len(got[table]) == 3 && slices.Equal(got[table], want[table]) {
			same++
		} else if name := parts[0] + " | " + parts[1]; !canalLosses.MatchString(name) {
			t.Errorf("%s%s", name, firstDifference(got[table], want[table]))
		}
	}
	if !slices.Equal(got["many"], want["many"]) {
		t.Errorf("several rows in a message%s", firstDifference(got["many"], want["many"]))
	}
	t.Logf("%d of %d cases are the same", same, len(cases))
}
