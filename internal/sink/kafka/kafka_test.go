package kafka

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openSink takes over from any earlier sink of that name.
func openSink(ctx context.Context, t *testing.T, broker *testenv.Kafka, name string) *Sink {
	log := slog.New(slog.DiscardHandler)
	destination, err := kafka.ParseDestination(broker.URL(), "")
	must(t, err)
	cluster, err := kafka.Connect(ctx, destination.Address, time.Minute, log)
	must(t, err)
	t.Cleanup(cluster.Close)
	producer, err := cluster.Fence(name)
	must(t, err)
	t.Cleanup(producer.Close)
	s := &Sink{Destination: destination, Name: name, Log: log, Producer: producer}
	s.Admit = func(string) error { return nil }
	s.Owners, s.Writer = cluster.Owners(), kafka.Writer{Name: name, Pipeline: name}
	must(t, s.Owners.Enroll(s.Writer))
	_, err = s.Claim("id")
	must(t, err)
	return s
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
	broker, err := testenv.NewestKafka.Start()
	must(t, err)
	t.Cleanup(func() { must(t, broker.Close()) })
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
func grow(t *testing.T, admin *kadm.Client, s *Sink, names ...string) {
	updated, err := admin.UpdatePartitions(t.Context(), 4, names...)
	must(t, cmp.Or(err, updated.Error()))
	for _, name := range names {
		for counts := map[string]int{}; counts[name] != 4; time.Sleep(time.Millisecond) {
			counts, err = s.Producer.PartitionCounts([]string{name, "absent"})
			if err != nil || len(counts) != 1 {
				t.Fatal(counts, err)
			}
		}
	}
}

func testMembersPartitions(t *testing.T, broker *testenv.Kafka) {
	first := openSink(t.Context(), t, broker, "members")
	must(t, first.Write(rows("t")))
	must(t, first.Producer.Commit())
	grow(t, adminOf(t, broker), first, "members.db.t")
	second := openSink(t.Context(), t, broker, "members")
	second.InGroup = true
	must(t, second.Write(rows("t")))
	if got := second.TakeWritten()[0].Partitions; got != 3 {
		t.Errorf("the second member uses %d partitions", got)
	}
}

func testNewPartitions(t *testing.T, broker *testenv.Kafka) {
	admin := adminOf(t, broker)
	names := []string{"grow.db.early", "grow.db.late"}
	s := openSink(t.Context(), t, broker, "grow")
	_, err := s.Producer.Cluster.Topic(names[1], 3, 1)
	must(t, err)
	s.KeepPartitions(map[string]int{names[1]: 3})
	must(t, s.Write(rows("early")))

	grow(t, admin, s, names...)
	must(t, s.Write(rows("early")))
	must(t, s.Write(rows("late")))
	must(t, s.Producer.Commit())

	ends, err := admin.ListEndOffsets(t.Context(), names...)
	must(t, err)
	for _, name := range names {
		if ends[name][2].Offset <= 0 || ends[name][3].Offset > 0 {
			t.Errorf("%s ends at %v", name, ends[name])
		}
	}
	var got []string
	for _, w := range s.TakeWritten() {
		got = append(got, fmt.Sprint(w.Table, " ", w.Topic, " ", w.Partitions))
	}
	if want := []string{"db.early " + names[0] + " 3", "db.late " + names[1] + " 3"}; !reflect.DeepEqual(slices.Compact(got), want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if again := s.TakeWritten(); again != nil {
		t.Errorf("%v is listed again", again)
	}
}

func testTakeover(t *testing.T, broker *testenv.Kafka) {
	for _, open := range []bool{false, true} {
		s := openSink(t.Context(), t, broker, "taken")
		for range 3 {
			must(t, s.Write(rows("t")))
			must(t, s.Producer.Commit())
		}
		if open {
			must(t, s.Write(rows("t")))
			must(t, s.Producer.Flush())
		}
		if s.Producer.TakenOver() {
			t.Error("taken over by nobody")
		}
		next := openSink(t.Context(), t, broker, "taken")
		if !s.Producer.TakenOver() || next.Producer.TakenOver() {
			t.Errorf("the takeover is missed, with an open transaction: %t", open)
		}
	}
}

func testUnsentSet(t *testing.T, broker *testenv.Kafka) {
	s := openSink(t.Context(), t, broker, "unsent")
	s.Producer.Cluster.Close()
	if s.Write(rows("t")) == nil {
		t.Error("no error")
	}
}
