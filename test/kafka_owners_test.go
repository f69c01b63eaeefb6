package test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/plainrow/plainrow/internal/testenv"
)

// eventually waits for what the brokers do a moment after they have answered.
func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain")
		}
	}
}

func deleteTopic(t *testing.T, broker *testenv.Kafka, name string) {
	_, err := kadm.NewClient(kafkaClient(t, broker)).DeleteTopic(t.Context(), name)
	must(t, err)
	eventually(t, func() bool { return !hasTopic(t, broker, name) })
}

// hasTopic asks with a new client, which has nothing in its cache.
func hasTopic(t *testing.T, broker *testenv.Kafka, name string) bool {
	client := kafkaClient(t, broker)
	defer client.Close()
	listed, err := kadm.NewClient(client).ListTopics(t.Context())
	must(t, err)
	return listed.Has(name)
}

func TestPipelinesDoNotShareATopicByAccident(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, other, broker := newDatabase(t, server), newDatabase(t, server), sharedKafka(t)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
		other.exec("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE t LIKE a")
		other.exec("INSERT INTO a VALUES (2); INSERT INTO t VALUES (2)")
		prefix := "meet-" + d.name + "."
		to := "?partitions=1&topic=" + prefix + "{table}"
		_, err := kadm.NewClient(kafkaClient(t, broker)).CreateTopic(t.Context(), 1, 1, nil, prefix+"t")
		must(t, err)
		d.toKafka(to).expect()

		owner := "the topic " + prefix + "t belongs to the pipeline " + d.name
		other.check("--to", broker.URL()+to).expect("failure", owner)
		other.toKafka(to).fails(1, owner, "?topic=", "shared=true")
		expectMessages(t, committed(t, broker, prefix), `0 {"id":1} {"id":1,"op":"r"}`)

		// A table that comes later is refused at its first record.
		late := newDatabase(t, server)
		late.exec("CREATE TABLE late (id INT PRIMARY KEY)")
		late.toKafka(to).expect()
		late.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (3)")
		late.toKafka(to).fails(1, owner)

		other.toKafka(to+"&shared=true", "--tables", "t").expect()
		d.exec("INSERT INTO t VALUES (4)")
		d.toKafka(to).expect()
		expectMessages(t, committed(t, broker, prefix),
			`0 {"id":1} {"id":1,"op":"r"}`, `0 {"id":2} {"id":2,"op":"r"}`, `0 {"id":4} {"id":4,"op":"c"}`)

		deleteTopic(t, broker, "_plainrow."+d.name)
		d.toKafka(to).fails(1, "another pipeline named "+d.name, "state was deleted")
		deleteTopic(t, broker, prefix+"t")
		d.toKafka(to).expect()
		expectMessages(t, committed(t, broker, prefix), `0 {"id":1} {"id":1,"op":"r"}`, `0 {"id":4} {"id":4,"op":"r"}`)
	})
}

func TestConvertDoesNotShareATopicByAccident(t *testing.T) {
	t.Parallel()
	broker := sharedKafka(t)
	convert := func(name, database string) result {
		p := prepare(t, "convert", "--name", name, "--to", broker.URL())
		p.Stdin = strings.NewReader(`{"op":"c","after":{"id":1},"source":{"db":"` + database + `","table":"t"}}`)
		return p.start().wait()
	}
	convert("dotted.a", "b").expect()
	convert("dotted", "a.b").fails(1, "dotted.a.b.t belongs to the pipeline dotted.a")
	convert("dotted", "a_b").fails(1, "dotted.a_b.t", "collides")
	convert("_owners", "b").fails(2, "reserved")

	produce(t, broker, "foreign.d.t", "k\tsomebody else's")
	convert("foreign", "d").fails(1, "foreign.d.t holds records", "shared=true")
	if len(committed(t, broker, "foreign.")) != 1 {
		t.Error("a record was written")
	}

	produce(t, broker, "owned-input", event(1, 0))
	group := func(name string) result {
		return run(t, "convert", broker.URL()+"/owned-input", "--until", "caught-up", "--name", name,
			"--to", broker.URL()+"?topic=owned-output")
	}
	group("first-group").expect()
	group("second-group").fails(1, "belongs to the pipeline first-group")
}
