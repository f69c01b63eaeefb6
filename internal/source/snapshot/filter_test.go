package snapshot

import (
	"testing"

	"github.com/plainrow/plainrow/internal/source"
)

func TestRangesWithNoRowsStayShort(t *testing.T) {
	m := &Machine[string, string, *blindProgress]{Options: &source.Options{Parallelism: 1}}
	scan := &Scan{step: FirstStep}
	for range 10 {
		m.resize(scan, []*Range[string]{{}})
	}
	if scan.step != longestBlindStep {
		t.Errorf("a range has %d rows", scan.step)
	}
}

type blindProgress struct{}

func (*blindProgress) Progress() Progress[string] { return Progress[string]{} }
