package test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/plainrow/plainrow/internal/testenv"
)

func TestChangedSettingsAreRefused(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec(`CREATE TABLE a (id INT PRIMARY KEY, price DECIMAL(4,2)); INSERT INTO a VALUES (1, 1), (2, 2);
			CREATE TABLE b (id INT PRIMARY KEY)`)
		d.catchUp("--where", "id > 1").expect(`{"id":2,"price":2.00}`)

		d.catchUp("--where", "id < 2", "--decimals", "string", "--tables", "a").fails(1,
			".b would leave the pipeline", "--where was 'id > 1', and is now 'id < 2'",
			"--decimals was 'number', and is now 'string'", "--reconfigure", "another --name")
		d.catchUp().fails(1, "--where was 'id > 1', and is now not given")
		for _, more := range [][]string{
			{"--columns", "id"}, {"--binary", "hex"}, {"--meta", "op"}, {"--meta-prefix", "_"}, {"--omit-nulls"},
			{"--format", "debezium"}, {"--exclude-tables", "b"}, {"--tables", "a", "--resnapshot", ".*"},
			{"--decimals", "string", "--resnapshot", "a"},
		} {
			d.catchUp(append(more, "--where", "id > 1")...).fails(1, "--reconfigure")
		}

		d.catchUp("--where", "idd > 1", "--reconfigure").fails(1, "no column idd")

		// A refusal changes nothing, and neither does the spelling of a condition.
		d.exec("INSERT INTO b VALUES (3)")
		d.catchUp("--where", "(id>1) -- the same\r\n", "--tables", "A|B", "--decimals", "NUMBER").expect(`{"id":3,"op":"c"}`)

		changed := []string{"--where", "id < 2", "--decimals", "string", "--tables", "a"}
		d.catchUp(append(changed, "--reconfigure")...).expect(`{"op":"t","source_table":"a"}`, `{"id":1,"price":"1.00","op":"r"}`)
		d.catchUp(append(changed, "--reconfigure")...).expect()
		d.catchUp(changed...).expect()
		d.catchUp("--tables", "a", "--resnapshot", "a").expect(`{"op":"t"}`, `{"id":1,"price":1.00}`, `{"id":2}`)
		d.catchUp().expect(`{"op":"t","source_table":"b"}`, `{"id":3,"op":"r"}`)
	})
}

func TestColumnRulesCountByTheirEffect(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec(`CREATE TABLE a (id INT PRIMARY KEY, is_open TINYINT, n INT); INSERT INTO a VALUES (1, 1, 1);
			CREATE TABLE b (id INT PRIMARY KEY); INSERT INTO b VALUES (2);
			CREATE TABLE c (id INT PRIMARY KEY, m INT); INSERT INTO c VALUES (3, 0)`)
		d.catchUp("--tables", "a").expect(`{"is_open":true,"n":1}`)
		d.catchUp("--tables", "a|b", "--boolean", "is_open").expect(`{"id":2}`)
		d.catchUp("--boolean", "m").expect(`{"id":3,"m":false}`)
		d.catchUp("--boolean", "m|n", "--not-boolean", "is_open").fails(1,
			"a.n was an integer, and is now a boolean", "a.is_open was a boolean, and is now an integer")
		d.catchUp().fails(1, "c.m was a boolean")
		d.catchUp("--boolean", "m|n", "--reconfigure").expect(`{"op":"t","source_table":"a"}`, `{"is_open":true,"n":true}`)
	})
}

func TestScriptRemembersItsQueries(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec(`CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (1), (2);
			CREATE TABLE b (id INT PRIMARY KEY); INSERT INTO b VALUES (3)`)
		tables := d.declare("a", "id INT") + d.declare("b", "id INT")
		sql := func(queries string, flags ...string) result {
			arguments := []string{"sql", "-f", d.script(tables + queries), "--state", d.state, "--until", "caught-up"}
			return run(t, append(arguments, flags...)...)
		}
		sql("SELECT id FROM a WHERE id > 1;").expect(`{"id":2}`)
		sql("select id\r\nfrom a where id>1; SELECT id FROM b;").expect(`{"id":3}`)
		changed := "SELECT id FROM a WHERE id < 2; SELECT id FROM b;"
		sql(changed).fails(1, "the query on a has changed", "--reconfigure")
		wrong := strings.Replace(tables, "id INT", "id INT, absent INT", 1) + "SELECT absent FROM a; SELECT id FROM b;"
		run(t, "sql", "-f", d.script(wrong), "--state", d.state, "--until", "caught-up", "--reconfigure").fails(1, "absent")
		sql("SELECT id FROM a WHERE id > 1; SELECT id FROM b;").expect()
		sql(changed, "--reconfigure").expect(`{"op":"t","source_table":"a"}`, `{"id":1}`)
	})
}

func TestOutputsAreRemembered(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, first, second := newDatabase(t, server), t.TempDir(), t.TempDir()
		d.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
		d.catchUp("--to", first).expect()
		d.catchUp("--to", "csv="+first).fails(1, "the format was 'flat', and is now 'csv'")
		d.catchUp("--to", second).fails(1, first+" would be left out", second+" is new to this state")
		d.catchUp("--to", second, "--reconfigure").expect()
		result{t: t, stdout: readDirectory(t, second)}.expect(`{"op":"t"}`, `{"id":1,"op":"r"}`)
	})
}

func TestStoredConditionHidesMaskedValues(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, key := newDatabase(t, server), filepath.Join(t.TempDir(), "key")
		run(t, "keygen", key)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, phone TEXT); INSERT INTO t VALUES (1, '13800138000')")
		d.catchUp("--mask-key", key, "--where", "id <> 13900139").expect(`{"id":1}`)
		d.catchUp("--mask-key", key).fails(1, "--where was")
		files, err := filepath.Glob(filepath.Join(d.state, "*.json"))
		must(t, err)
		for _, file := range files {
			if strings.Contains(contents(t, file)[0], "13900139") {
				t.Errorf("%s holds the condition in the clear", file)
			}
		}
	})
}

func TestChangedMasksReadTheirTablesAgain(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, key := newDatabase(t, server), filepath.Join(t.TempDir(), "key")
		run(t, "keygen", key)
		d.exec(`CREATE TABLE a (phone CHAR(11) PRIMARY KEY); INSERT INTO a VALUES ('13800138000');
			CREATE TABLE b (id INT PRIMARY KEY, note TEXT); INSERT INTO b VALUES (1, 'x')`)
		d.catchUp().expect(`{"phone":"13800138000"}`, `{"note":"x"}`)
		d.catchUp("--mask-key", key).fails(1, "a.phone was none, and is now encrypt", "--reconfigure")
		d.catchUp("--mask-key", key, "--reconfigure").expect(`{"op":"t"}`, `{"op":"r","source_table":"a"}`)
		d.catchUp("--mask-key", key, "--mask", "phone", "--no-mask", "note").expect()
		d.catchUp("--mask-key", key, "--mask", "note=drop").fails(1, "b.note was none, and is now drop")
		d.catchUp("--mask-key", key, "--no-mask", "phone", "--reconfigure").expect(`{"op":"t"}`, `{"phone":"13800138000"}`)
	})
}

func TestStartOnAnExistingStateIsReported(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
		for i, step := range []struct{ start, level string }{
			{"latest", ""}, {"latest", "INFO"}, {"initial", "WARN"}, {"", ""}, {"earliest", "WARN"}, {"latest", "INFO"},
		} {
			done := d.catchUp("--start", step.start)
			done.expect()
			said := strings.Contains(done.stderr, `level=`+step.level+` msg="--start `+step.start+` is for a first run`)
			if step.level == "" && strings.Contains(done.stderr, "--start") || step.level != "" && !said {
				t.Errorf("run %d said %s", i, done.stderr)
			}
		}
	})
}

func TestCarelessSecondRunLeavesTheFirstAlone(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, broker := newDatabase(t, server), sharedKafka(t)
		d.exec("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a; INSERT INTO a VALUES (1)")
		live := start(t, "run", d.url(), "--meta", "op", "--to", broker.URL()+"?partitions=1")
		live.await(func() bool { return len(committed(t, broker, d.name+".")) == 1 })

		d.toKafka("", "--tables", "a").fails(1, ".b would leave the pipeline", "--reconfigure", "another --name")
		d.toKafka("", "--where", "id > 5").fails(1, "--where", "--reconfigure")
		d.toKafka("", "--where", "idd > 5", "--reconfigure").fails(1, "no column idd")
		d.toKafka("?tombstones=true").fails(1, "?tombstones", "--reconfigure")
		otherServer := ownServer(t, server.Kind)
		must(t, otherServer.CreateDatabase(d.name))
		run(t, "run", otherServer.URL(d.name), "--meta", "op", "--to", broker.URL(), "--resnapshot", ".*", "--reconfigure").
			fails(1, "another server", "stop the process")

		d.exec("INSERT INTO b VALUES (2)")
		live.await(func() bool { return len(committed(t, broker, d.name+".")) == 2 })
		live.signal(os.Interrupt).expect()
	})
}

func TestPartitionCountIsRemembered(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, broker := newDatabase(t, server), sharedKafka(t)
		d.exec("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a; INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)")
		d.toKafka("?partitions=1").expect()
		topic, admin := d.name+"."+d.name+".a", kadm.NewClient(kafkaClient(t, broker))
		grown, err := admin.UpdatePartitions(t.Context(), 2, topic)
		must(t, err)
		must(t, grown.Error())
		awaitPartitions(t, broker, topic, 2)

		d.toKafka("?partitions=1").fails(1, "the partition count of the topic "+topic+" was 1, and is now 2", "--reconfigure")
		d.toKafka("?partitions=1", "--reconfigure").expect()
		d.toKafka("?partitions=1").expect()
		expectMessages(t, committed(t, broker, topic),
			`0 {"id":1} {"id":1,"op":"r"}`, `0 {} {"op":"t"}`, `0 {"id":1} {"id":1,"op":"r"}`, `1 {} {"op":"t"}`)
		expectMessages(t, committed(t, broker, d.name+"."+d.name+".b"), `0 {"id":2} {"id":2,"op":"r"}`)

		_, err = admin.DeleteTopic(t.Context(), topic)
		must(t, err)
		awaitPartitions(t, broker, topic, 0)
		d.toKafka("?partitions=1").fails(1, topic+" is gone")
		d.toKafka("?partitions=1", "--resnapshot", "a").expect()
		d.toKafka("?partitions=1").expect()
		expectMessages(t, committed(t, broker, topic), `0 {} {"op":"t"}`, `0 {"id":1} {"id":1,"op":"r"}`)
	})
}

func TestTopicThatIsMadeAgainIsNoticed(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, broker := newDatabase(t, server), sharedKafka(t)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
		topic, admin := d.name+"."+d.name+".t", kadm.NewClient(kafkaClient(t, broker))
		live := start(t, "run", d.url(), "--meta", "op", "--to", broker.URL()+"?partitions=1")
		live.await(func() bool { return len(committed(t, broker, topic)) == 1 })
		_, err := admin.DeleteTopic(t.Context(), topic)
		must(t, err)
		awaitPartitions(t, broker, topic, 0)
		_, err = admin.CreateTopic(t.Context(), 1, 1, nil, topic)
		must(t, err)
		awaitPartitions(t, broker, topic, 1)

		d.exec("INSERT INTO t VALUES (2)")
		live.await(func() bool { return !live.running() })
		live.wait().fails(1, topic)
		d.toKafka("").fails(1, topic+" was deleted and made again", "--reconfigure")
		d.toKafka("", "--reconfigure").expect()
		d.toKafka("").expect()
		messages := committed(t, broker, topic)
		expectMessages(t, messages[len(messages)-3:],
			`0 {} {"op":"t"}`, `0 {"id":1} {"id":1,"op":"r"}`, `0 {"id":2} {"id":2,"op":"r"}`)
	})
}

// awaitPartitions waits until the broker shows what its controller has decided.
func awaitPartitions(t *testing.T, broker *testenv.Kafka, topic string, want int) {
	client := kafkaClient(t, broker)
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		request := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}
		response, err := request.RequestWith(t.Context(), client)
		must(t, err)
		if len(response.Topics[0].Partitions) == want {
			return
		}
	}
	t.Fatalf("%s never had %d partitions", topic, want)
}

func TestConvertRemembersItsSettings(t *testing.T) {
	t.Parallel()
	broker := sharedKafka(t)
	produce(t, broker, "remembered.in", event(1, 1))
	for name, arguments := range map[string][]string{
		"files":   {"convert", writeFile(t, strings.SplitN(event(1, 1), "\t", 2)[1]+"\n"), "--to", t.TempDir()},
		"a group": {"convert", broker.URL() + `/remembered\.in`, "--to", broker.URL(), "--name", "remembering", "--until", "caught-up"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, arguments...).expect()
			plain := arguments
			arguments = append(slices.Clip(plain), "--types", "n=integer")
			run(t, arguments...).expect()
			run(t, plain...).fails(1, "--types was 'n=integer'")
			run(t, append(arguments, "--decimals", "string", "--exclude-tables", "x")...).fails(1,
				"--decimals was", "--exclude-tables was not given", "--reconfigure", "for later events only")
			run(t, arguments...).expect()
			run(t, append(arguments, "--decimals", "string", "--reconfigure")...).expect()
			run(t, append(arguments, "--decimals", "string")...).expect()
		})
	}
}

func TestCheckKnowsWhatAResumedRunWouldMeet(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		partitioned, drop := "(PARTITION p VALUES LESS THAN (5), PARTITION q VALUES LESS THAN (9))", "ALTER TABLE t DROP PARTITION p"
		if server.Kind.IsPostgres() {
			partitioned, drop = "; CREATE TABLE p PARTITION OF t DEFAULT", "DROP TABLE p"
		}
		d.exec("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY RANGE (id) " + partitioned + "; INSERT INTO t VALUES (1)")
		d.catchUp().expect(`{"id":1}`)
		d.check("--decimals", "string").expect("failure", "--decimals was 'number'")
		d.check("--decimals", "string", "--reconfigure").expect("failure")
		if warnings := d.check("--start", "latest").lines("warning"); !strings.Contains(strings.Join(warnings, ""), "--start latest") {
			t.Errorf("the warnings are %q", warnings)
		}

		d.exec(drop)
		d.catchUp().fails(1, "--unlogged-changes")
		d.check().expect("failure", "the pipeline is stopped")
		d.check("--unlogged-changes", "resnapshot").expect("failure")
		d.check("--resnapshot", "t").expect("failure")
		d.catchUp("--unlogged-changes", "resnapshot").expect(`{"op":"t"}`)
		d.check().expect("failure")
	})
}
