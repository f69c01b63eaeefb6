package lake_test

import (
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/engine/spec"
	_ "github.com/plainrow/plainrow/lake"
)

func TestTheLakeSetsThePaceOfCommits(t *testing.T) {
	for given, want := range map[time.Duration]time.Duration{0: time.Minute, time.Second: time.Second} {
		s, err := spec.Compile(spec.Request{Config: spec.Config{
			Source:      "mysql://cdc@localhost/shop",
			To:          []string{"iceberg=lake", "postgres://loader@localhost/copy", "kafka://localhost:9092", "out"},
			CommitEvery: given,
		}})
		if err != nil {
			t.Fatal(err)
		}
		if s.Needs.CommitEvery != want || !s.CommitsOnTime {
			t.Errorf("it commits every %s, and on time: %t", s.Needs.CommitEvery, s.CommitsOnTime)
		}
		for _, output := range s.Outputs {
			if s.MayHasten(output) != output.IsIceberg {
				t.Errorf("%s may hasten a commit: %t", output.Destination, !output.IsIceberg)
			}
		}
	}
}
