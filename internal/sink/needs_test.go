package sink

import (
	"testing"
	"time"
)

func TestUnionServesAllOutputs(t *testing.T) {
	rare := Needs{OldRows: true, TableNames: true, EarlyStop: true, CommitEvery: time.Minute}
	if got := Union(rare); got != rare {
		t.Errorf("one output gives %+v", got)
	}
	want := Needs{true, true, true, true, true, true, UsualCommitEvery, true}
	if got := Union(rare, Needs{Details: true, Definitions: true, Layouts: true, FixedColumns: true}); got != want {
		t.Errorf("two give %+v", got)
	}
}
