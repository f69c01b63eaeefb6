package kafka

import (
	"crypto/rand"
	"log/slog"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/contract"
)

// newDestination is that of a pipeline which has not run.
func newDestination(t *testing.T, broker *testenv.Kafka) *Destination {
	options := sink.Options{Name: rand.Text(), Format: contract.Format, Timeout: time.Minute}
	destination, err := Parse(broker.URL()+"?partitions=1", options)
	must(t, err)
	return destination.(*Destination)
}

func testHomeContract(t *testing.T, broker *testenv.Kafka) {
	contract.Home(t, func(t *testing.T) contract.Place {
		destination := newDestination(t, broker)
		return func() state.Home {
			session := &sink.Session{Log: slog.New(slog.DiscardHandler)}
			t.Cleanup(session.Close)
			home, err := destination.Home(t.Context(), session)
			must(t, err)
			return home
		}
	})
}

func testWriterContract(t *testing.T, broker *testenv.Kafka, holdsState bool) {
	contract.Writer(t, func(t *testing.T) contract.Output {
		destination := newDestination(t, broker)
		visible := func() []int { return committedIDs(t, broker, destination.Topic(contract.Table)) }
		if holdsState {
			return contract.Output{Destination: destination, Visible: visible}
		}
		withoutHome := struct{ sink.Destination }{destination}
		return contract.Output{Destination: withoutHome, Visible: visible, MayRepeat: true}
	})
}

func committedIDs(t *testing.T, broker *testenv.Kafka, topic string) (ids []int) {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Address), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(50*time.Millisecond))
	must(t, err)
	defer client.Close()
	ends, err := kadm.NewClient(client).ListCommittedOffsets(t.Context(), topic)
	must(t, err)
	for next := int64(0); next < ends[topic][0].Offset; {
		fetches := client.PollFetches(t.Context())
		must(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			next = record.Offset + 1
			if !record.Attrs.IsControl() {
				ids = append(ids, contract.IDs(t, record.Value)...)
			}
		}
	}
	return ids
}
