package kafka

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openSink takes over from any earlier sink of that name.
func openSink(ctx context.Context, t *testing.T, broker *testenv.Kafka, name string) *Writer {
	session := &sink.Session{Log: slog.New(slog.DiscardHandler)}
	t.Cleanup(session.Close)
	destination, err := Parse(broker.URL(), sink.Options{Name: name, Timeout: time.Minute})
	must(t, err)
	connection, err := destination.Connect(ctx, session)
	must(t, err)
	noTables := func() []*change.Table { return nil }
	writer, err := connection.Open(ctx, &sink.Run{State: state.State{Pipeline: name}, Tables: noTables})
	must(t, err)
	return writer.(*Writer)
}

// rows makes a hundred records of a new layout.
func rows(table string) *record.Set {
	const count = 100
	layout := &record.Layout{Table: &change.Table{Database: "db", Name: table}}
	set := &record.Set{Runs: []record.Run{{Layout: layout, Messages: count}}}
	for id := range count {
		set.Data = fmt.Appendf(set.Data, `{"id":%d}`, id)
		keyEnd := len(set.Data)
		set.Data = append(set.Data, "{}"...)
		set.Messages = append(set.Messages, record.Message{KeyEnd: keyEnd, End: len(set.Data)})
	}
	return set
}

func TestSink(t *testing.T) {
	broker := testenv.StartKafka(t, testenv.NewestKafka)
	t.Run("the contract of a home", func(t *testing.T) { testHomeContract(t, broker) })
	t.Run("that of a writer with the state", func(t *testing.T) { testWriterContract(t, broker, true) })
	t.Run("that of one without", func(t *testing.T) { testWriterContract(t, broker, false) })
	t.Run("new partitions move no key", func(t *testing.T) { testNewPartitions(t, broker) })
	t.Run("members use one count", func(t *testing.T) { testMembersPartitions(t, broker) })
	t.Run("a topic has one owner", func(t *testing.T) { testRaceForTopics(t, broker) })
	t.Run("older pipelines go on", func(t *testing.T) { testOlderPipelines(t, broker) })
	t.Run("a takeover is known", func(t *testing.T) { testTakeover(t, broker) })
	t.Run("a set that was not sent is an error", func(t *testing.T) { testUnsentSet(t, broker) })
}

func adminOf(t *testing.T, broker *testenv.Kafka) *kadm.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Address))
	must(t, err)
	t.Cleanup(client.Close)
	return kadm.NewClient(client)
}

// grow gives topics a fourth partition, and waits until the broker shows it.
func grow(t *testing.T, admin *kadm.Client, s *Writer, names ...string) {
	updated, err := admin.UpdatePartitions(t.Context(), 4, names...)
	must(t, cmp.Or(err, updated.Error()))
	for _, name := range names {
		for counts := map[string]int{}; counts[name] != 4; time.Sleep(time.Millisecond) {
			counts, err = s.producer.PartitionCounts([]string{name, "absent"})
			if err != nil || len(counts) != 1 {
				t.Fatal(counts, err)
			}
		}
	}
}

func testMembersPartitions(t *testing.T, broker *testenv.Kafka) {
	first := openSink(t.Context(), t, broker, "members")
	must(t, first.Write(t.Context(), rows("t")))
	must(t, first.producer.Commit())
	grow(t, adminOf(t, broker), first, "members.db.t")
	second := openSink(t.Context(), t, broker, "members")
	second.inGroup = true
	must(t, second.Write(t.Context(), rows("t")))
	if got := second.written[0].topic.Partitions; got != 3 {
		t.Errorf("the second member uses %d partitions", got)
	}
}

func testNewPartitions(t *testing.T, broker *testenv.Kafka) {
	admin := adminOf(t, broker)
	names := []string{"grow.db.early", "grow.db.late"}
	s := openSink(t.Context(), t, broker, "grow")
	_, err := s.producer.Cluster.Topic(names[1], kafka.NewTopic{Partitions: 3, Replicas: 1})
	must(t, err)
	s.audit.partitions = map[string]int{names[1]: 3}
	must(t, s.Write(t.Context(), rows("early")))

	grow(t, admin, s, names...)
	must(t, s.Write(t.Context(), rows("early")))
	must(t, s.Write(t.Context(), rows("late")))
	must(t, s.producer.Commit())

	ends, err := admin.ListEndOffsets(t.Context(), names...)
	must(t, err)
	for _, name := range names {
		if ends[name][2].Offset <= 0 || ends[name][3].Offset > 0 {
			t.Errorf("%s ends at %v", name, ends[name])
		}
	}
	made := new(decisions.Store)
	must(t, made.Load(nil))
	s.Record(made)
	for i, table := range []string{"db.early", "db.late"} {
		topics := made.Topics()[table]
		if len(topics) != 1 || topics[topicKey(names[i], s.ID())].Partitions != 3 {
			t.Errorf("%s is recorded with %v", table, topics)
		}
	}
	if s.written != nil {
		t.Errorf("%v would be recorded again", s.written)
	}
}

func testTakeover(t *testing.T, broker *testenv.Kafka) {
	for _, open := range []bool{false, true} {
		s := openSink(t.Context(), t, broker, "taken")
		for range 3 {
			must(t, s.Write(t.Context(), rows("t")))
			must(t, s.producer.Commit())
		}
		if open {
			must(t, s.Write(t.Context(), rows("t")))
			must(t, s.producer.Flush())
		}
		if s.producer.TakenOver() {
			t.Error("taken over by nobody")
		}
		next := openSink(t.Context(), t, broker, "taken")
		if !s.producer.TakenOver() || next.producer.TakenOver() {
			t.Errorf("the takeover is missed, with an open transaction: %t", open)
		}
	}
}

func testUnsentSet(t *testing.T, broker *testenv.Kafka) {
	s := openSink(t.Context(), t, broker, "unsent")
	ended, end := context.WithCancel(t.Context())
	end()
	if s.Write(ended, rows("t")) == nil {
		t.Error("no error")
	}
}
