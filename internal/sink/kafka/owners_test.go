package kafka

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/testenv"
)

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want an error with %q", err, part)
	}
}

// testRaceForTopics has pipelines claim the same empty topic at once.
func testRaceForTopics(t *testing.T, broker *testenv.Kafka) {
	var sinks []*Writer
	for n := range 4 {
		sinks = append(sinks, openSink(t.Context(), t, broker, fmt.Sprint("racer", n)))
	}
	for round := range 5 {
		topic, err := sinks[0].producer.Topic(fmt.Sprint("prize", round), kafka.NewTopic{Partitions: 1, Replicas: 1})
		must(t, err)
		outcomes := make([]error, len(sinks))
		var racing sync.WaitGroup
		for i, s := range sinks {
			racing.Go(func() { _, outcomes[i] = s.owners.Claim(s.owner, topic) })
		}
		racing.Wait()
		var winners []string
		for i, err := range outcomes {
			if err == nil {
				winners = append(winners, sinks[i].owner.Name)
			}
		}
		if len(winners) != 1 {
			t.Fatalf("the owners are %v: %v", winners, outcomes)
		}
		// A restart changes nothing.
		for _, s := range sinks {
			_, err := s.producer.Owners().Claim(s.owner, topic)
			if s.owner.Name == winners[0] {
				must(t, err)
			} else {
				wantError(t, err, "belongs to the pipeline "+winners[0])
			}
		}
	}
}

// testOlderPipelines has topics that were written before owners were recorded.
func testOlderPipelines(t *testing.T, broker *testenv.Kafka) {
	s := openSink(t.Context(), t, broker, "any")
	old, err := s.producer.Topic("old", kafka.NewTopic{Partitions: 1, Replicas: 1})
	must(t, err)
	must(t, s.producer.Begin())
	s.producer.Produce(&kgo.Record{Topic: old.Name}, s.producer.Settle)
	must(t, s.producer.Commit())
	recent, err := s.producer.Topic("recent", kafka.NewTopic{Partitions: 1, Replicas: 1})
	must(t, err)

	start := func(name string, hasRun bool, topic *kafka.Topic) error {
		owners, w := s.producer.Owners(), kafka.Writer{Name: name, Pipeline: name, HasRun: hasRun}
		must(t, owners.Enroll(w))
		_, err := owners.Claim(w, topic)
		return err
	}
	must(t, start("new", false, recent))
	// To have run does not make a pipeline older than the records of owners.
	wantError(t, start("new", true, old), "holds records that this pipeline did not write")
	for range 2 {
		must(t, start("older", true, old))
		must(t, start("also older", true, old))
	}
	wantError(t, start("new", true, old), "belongs to the pipeline older")
	wantError(t, start("older", true, recent), "belongs to the pipeline new")
}
