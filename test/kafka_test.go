package test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/plainrow/plainrow/internal/testenv"
)

// toKafka runs until caught up, with no local state.
func (d *database) toKafka(parameters string, flags ...string) result {
	return run(d.t, append([]string{"run", d.url(), "--until", "caught-up", "--meta", "op", "--to", sharedKafka(d.t).URL() + parameters}, flags...)...)
}

func TestKafkaMessages(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, broker := newDatabase(t, server), sharedKafka(t)
		d.exec("CREATE TABLE t (day DATE, v INT, id INT, PRIMARY KEY (id, day)); CREATE TABLE `日志` (v INT); CREATE TABLE `订单` (v INT)")
		for _, statements := range []string{
			"INSERT INTO t VALUES ('2024-01-02', 0, 1); INSERT INTO `日志` VALUES (1); INSERT INTO `订单` VALUES (2)",
			"SET sql_mode = ''; UPDATE t SET day = '0000-00-00'; TRUNCATE t",
		} {
			d.exec(statements)
			d.toKafka("?tombstones=true&partitions=2", "--to", "debezium="+broker.URL()+"?partitions=1&topic=old-{name}-{table}", "--truncates", "emit").expect()
		}
		expectMessages(t, committed(t, broker, d.name+"."+d.name+".t"),
			`0 {"id":1,"day":"2024-01-02"} {"day":"2024-01-02","v":0,"id":1,"op":"r"}`,
			`0 {"id":1,"day":"2024-01-02"} {"day":"2024-01-02","v":0,"id":1,"op":"d"}`,
			`0 {"id":1,"day":"2024-01-02"} null`,
			`0 {} {"op":"t"}`,
			`1 {"id":1,"day":null,"raw_values":{"day":"0000-00-00"}} {"day":null,"v":0,"id":1,"op":"c","raw_values":{"day":"0000-00-00"}}`,
			`1 {} {"op":"t"}`)
		if odd := committed(t, broker, d.name+"."+d.name+".__-"); len(odd) != 2 || odd[0].Topic == odd[1].Topic || odd[0].Key != nil || odd[0].Partition != 0 {
			t.Errorf("two tables with no key and names that Kafka forbids gave %v", odd)
		}
		events := committed(t, broker, "old-"+d.name+"-t")
		if len(events) != 4 || string(events[0].Key) != `{"id":1,"day":19724}` || string(events[3].Key) != "{}" || !strings.Contains(string(events[3].Value), `"op":"t"`) {
			t.Errorf("Debezium's format gave %v", events)
		}
		d.toKafka("", "--to", "debezium="+broker.URL()+"?topic={name}.{db}.{table}", "--resnapshot", ".*", "--truncates", "emit").fails(1, "two outputs", "?topic=")
	})
}

func TestRecordTooLargeForKafka(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, broker, letters := newDatabase(t, server), sharedKafka(t), filepath.Join(t.TempDir(), "letters")
		_, err := kadm.NewClient(kafkaClient(t, broker)).CreateTopic(t.Context(), 1, 1, map[string]*string{"max.message.bytes": new("3000000")}, d.name+".t")
		must(t, err)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, v LONGTEXT); INSERT INTO t VALUES (1, REPEAT('x', 2999800)), (2, REPEAT('y', 3000000)), (3, '')")
		d.toKafka("?topic={name}.{table}").fails(1, d.name+".t", "3000032 bytes", "--dead-letter")
		expectMessages(t, committed(t, broker, d.name+".t"))
		d.toKafka("?topic={name}.{table}", "--dead-letter", letters).expect()
		expectMessages(t, committed(t, broker, d.name+".t"), `0 {"id":1} {"id":1,"v":"`+strings.Repeat("x", 187), `0 {"id":3} {"id":3,"v":"","op":"r"}`)
		var letter struct{ Value struct{ V string } }
		if must(t, json.Unmarshal([]byte(contents(t, letters)[0]), &letter)); letter.Value.V != strings.Repeat("y", 3000000) {
			t.Errorf("the dead letter has %.100s", letter.Value.V)
		}
	})
}

func TestSecondProcessFencesTheFirst(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, broker, folder := newDatabase(t, server), sharedKafka(t), t.TempDir()
		d.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
		arguments := []string{"run", d.url(), "--meta", "op", "--file-age", "1h", "--to", broker.URL() + "?partitions=1", "--to", folder}
		first := start(t, arguments...)
		first.await(func() bool { return len(committed(t, broker, d.name+".")) == 1 })
		second := start(t, arguments...)
		first.wait().fails(1, "taken over")
		d.exec("INSERT INTO t VALUES (2)")
		second.await(func() bool { return len(committed(t, broker, d.name+".")) == 2 })

		otherServer := ownServer(t, server.Kind)
		must(t, otherServer.CreateDatabase(d.name))
		run(t, "run", otherServer.URL(d.name), "--to", broker.URL()).fails(1, "another server", "--name")
		run(t, "run", newDatabase(t, server).url(), "--to", broker.URL(), "--name", d.name).fails(1, "belongs to a pipeline", "--name")
		run(t, append(arguments, "--tables", "typo")...).fails(1, "matches no table")
		run(t, append(arguments, "--to", t.TempDir())...).fails(1, "new to this state")
		run(t, arguments[:len(arguments)-2]...).fails(1, "unfinished files")
		d.exec("INSERT INTO t VALUES (3)")
		second.await(func() bool { return len(committed(t, broker, d.name+".")) == 3 })
		second.signal(os.Interrupt).expect()
		expectMessages(t, committed(t, broker, d.name+"."), `0 {"id":1} {"id":1,"op":"r"}`, `0 {"id":2} {"id":2,"op":"c"}`, `0 {"id":3} {"id":3,"op":"c"}`)
		result{t: t, stdout: readDirectory(t, folder)}.expect(`{"id":1}`, `{"id":2}`, `{"id":3}`)
		if dropped := run(t, "drop", d.url(), "--to", broker.URL()); dropped.status != 0 || !strings.Contains(dropped.stderr, "removed the state") ||
			strings.Contains(dropped.stderr, "removed slot") != server.Kind.IsPostgres() {
			t.Errorf("drop: %s", dropped.stderr)
		}
	})
}

func TestLocalStateMovesToKafka(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, broker, folder := newDatabase(t, server), sharedKafka(t), t.TempDir()
		local := []string{"run", d.url(), "--until", "caught-up", "--meta", "op", "--to", folder}
		d.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
		run(t, local...).expect()
		d.exec("INSERT INTO t VALUES (2)")
		d.toKafka("?partitions=1", "--to", folder).fails(1, "new to this state")
		d.toKafka("?partitions=1", "--to", folder, "--new-outputs", "changes").expect()
		run(t, local...).fails(1, "another pipeline")
		d.exec("INSERT INTO t VALUES (3)")
		d.toKafka("?partitions=1", "--to", folder).expect()
		expectMessages(t, committed(t, broker, d.name+"."), `0 {"id":2} {"id":2,"op":"c"}`, `0 {"id":3} {"id":3,"op":"c"}`)
		result{t: t, stdout: readDirectory(t, folder)}.expect(`{"id":1}`, `{"id":2}`, `{"id":3}`)
	})
}

// TestKafkaWithTLSAndLogin also writes to a second cluster.
func TestKafkaWithTLSAndLogin(t *testing.T) {
	t.Parallel()
	testenv.SkipIfShort(t) // before openssl runs
	folder := t.TempDir()
	certificate, both := filepath.Join(folder, "certificate.pem"), filepath.Join(folder, "both.pem")
	outputOf(t, exec.Command("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1",
		"-keyout", both, "-out", certificate))
	must(t, os.WriteFile(both, []byte(contents(t, both)[0]+contents(t, certificate)[0]), 0o600))
	secure, err := testenv.FreeAddress()
	must(t, err)
	broker := testenv.StartKafka(t, testenv.NewestKafka, "listeners=PLAINTEXT://{address},CONTROLLER://{controller},SASL_SSL://"+secure, "ssl.keystore.type=PEM", "ssl.keystore.location="+both,
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256",
		"listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;",
		`listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_simple="`+testenv.Password+`";`)
	_, err = kadm.NewClient(kafkaClient(t, broker)).AlterUserSCRAMs(t.Context(), nil,
		[]kadm.UpsertSCRAM{{User: "salted", Mechanism: kadm.ScramSha256, Iterations: 4096, Password: testenv.Password}})
	must(t, err)
	convert := func(url string, flags ...string) result {
		p := prepare(t, append([]string{"convert", "--name", "secure", "--meta", "none", "--new-outputs", "changes", "--to", url}, flags...)...)
		p.Stdin, p.Env = strings.NewReader(`{"op":"c","after":{"id":1},"source":{"db":"d","table":"t"}}`), append(p.Env, "PLAINROW_KAFKA_PASSWORD="+testenv.Password)
		return p.start().wait()
	}
	trust := "?ssl-ca=" + certificate
	convert("kafka://simple@"+secure+trust+"&sasl=plain", "--to", sharedKafka(t).URL()).expect()
	convert("kafka://salted:" + testenv.Password + "@" + secure + trust).expect()
	convert("kafka://salted:wrong@"+secure+trust).fails(1, "password")
	convert("kafka://salted@"+secure).fails(1, "certificate", "ssl-ca")
	convert("kafka://"+secure).fails(1, "tls=true")
	convert("kafka://salted:"+testenv.Password+"/@"+secure).fails(2, "percent-encode")
	expectMessages(t, committed(t, broker, "secure."), `0 null {"id":1}`, `0 null {"id":1}`)
	expectMessages(t, committed(t, sharedKafka(t), "secure."), `0 null {"id":1}`)
}

func event(id, version int) string {
	op := map[bool]string{true: "c", false: "u"}[version == 0]
	return fmt.Sprintf(`{"n":%d}`+"\t"+`{"op":"%s","after":{"n":%[1]d,"version":%[3]d},"source":{"db":"d","table":"t"}}`, id, op, version)
}

func TestConvertTopics(t *testing.T) {
	t.Parallel()
	broker, folder, letters := sharedKafka(t), t.TempDir(), filepath.Join(t.TempDir(), "letters")
	input := []string{"convert", broker.URL() + `/events\..*`, "--until", "caught-up", "--meta", "op"}
	alone := func(flags ...string) result { return run(t, append(append(input, "--to", folder), flags...)...) }
	grouped := func(flags ...string) result {
		return run(t, append(append(input, "--to", broker.URL()+"?partitions=1", "--name", "grouped"), flags...)...)
	}
	alone().fails(1, "no topic")
	produce(t, broker, "events.t", event(1, 0), `{"n":1}`+"\tnull", `{"n":1}`+"\t{broken", event(1, 1))
	for _, convert := range []func(...string) result{alone, grouped} {
		convert().fails(1, "events.t", "offset 2")
		convert("--dead-letter", letters).expect()
	}
	produce(t, broker, "events.later", event(1, 2))
	for range 2 {
		alone().expect()
		grouped().expect()
	}
	result{t: t, stdout: readDirectory(t, folder)}.expect(`{"version":0}`, `{"version":1}`, `{"version":2}`)
	expectMessages(t, committed(t, broker, "grouped."),
		`0 {"n":1} {"n":1,"version":0,"op":"c"}`, `0 {"n":1} {"n":1,"version":1,"op":"u"}`, `0 {"n":1} {"n":1,"version":2,"op":"u"}`)
	if got := contents(t, letters)[0]; got != strings.Repeat(`{"n":1}`+"\t{broken\n", 2) {
		t.Errorf("the dead letters are %q", got)
	}
	produce(t, broker, "events.later", `{}`+"\t"+`{"op":"t","source":{"db":"d","table":"t"}}`)
	for _, convert := range []func(...string) result{alone, grouped} {
		convert("--truncates", "emit", "--dead-letter", letters).fails(1, "no order", "--truncates skip")
		convert("--truncates", "skip").expect()
	}
	if strings.Contains(readDirectory(t, folder), `"op":"t"`) || len(committed(t, broker, "grouped.")) != 3 {
		t.Error("a truncate that has no order was written")
	}
	grouped("--to", t.TempDir()).fails(1, "consumer group")
	run(t, append(input, "--to", broker.URL(), "--name", "events", "--truncates", "skip")...).fails(1, "both an input and an output")

	produce(t, broker, "events.t", event(1, 3), event(1, 4))
	admin := kadm.NewClient(kafkaClient(t, broker))
	ends, err := admin.ListEndOffsets(t.Context(), "events.t")
	must(t, err)
	purged := ends.Offsets()
	purged.Each(func(o kadm.Offset) {
		purged[o.Topic][o.Partition] = kadm.Offset{Topic: o.Topic, Partition: o.Partition, At: max(o.At-1, 0)}
	})
	_, err = admin.DeleteRecords(t.Context(), purged)
	must(t, err)
	alone().fails(1, "changes are missing")
	grouped().fails(1, "changes are missing")
}

func TestMistypedOutputsAndFlags(t *testing.T) {
	t.Parallel()
	for _, to := range []string{"localhost:9092", "kafka:localhost:9092", "avro=a:9092,b:9092", "kafka:/localhost"} {
		run(t, "convert", "--to", to).fails(2, "kafka://host:port")
	}
	run(t, "convert", "--table", "t").fails(2, "did you mean --tables?")
}

func TestVerifyTakesEveryOutput(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, first, second := newDatabase(t, server), t.TempDir(), t.TempDir()
		d.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
		run(t, "run", d.url(), "--until", "caught-up", "--to", first, "--to", "csv="+second).expect()
		must(t, os.RemoveAll(filepath.Join(second, d.name+".t")))
		if r := run(t, "verify", d.url(), "--to", first, "--to", "csv="+second); r.status != 1 || !strings.Contains(r.stdout, second+": 1 row, 1 missing") {
			t.Errorf("status %d: %s%s", r.status, r.stdout, r.stderr)
		}
	})
}
