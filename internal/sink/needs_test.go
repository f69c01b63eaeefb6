package sink

import (
	"testing"
	"time"
)

func TestUnionServesAllOutputs(t *testing.T) {
	rare := Needs{OldRows: true, TableNames: true, EarlyStop: true, CommitEvery: time.Minute, HoldsTables: true, ReadAhead: 9}
	if got := Union(rare); got != rare {
		t.Errorf("one output gives %+v", got)
	}
	want := Needs{
		OldRows: true, Details: true, Definitions: true, Layouts: true, TableNames: true, FixedColumns: true,
		CommitEvery: UsualCommitEvery, ReadAhead: 9, EarlyStop: true,
	}
	if got := Union(rare, Needs{Details: true, Definitions: true, Layouts: true, FixedColumns: true}); got != want {
		t.Errorf("two give %+v", got)
	}
}

func TestCostlyCommitsSetThePace(t *testing.T) {
	lake := Needs{CostlyCommits: true, CommitEvery: time.Minute}
	bucket := Needs{CostlyCommits: true, CommitEvery: 10 * time.Second}
	got := Union(Needs{}, bucket, lake, Needs{CommitEvery: time.Hour})
	if !got.CostlyCommits || got.CommitEvery != time.Minute {
		t.Errorf("the union is %+v", got)
	}
}

func TestCommitsOnTimeSetThePace(t *testing.T) {
	onTime := Needs{CommitsOnTime: true, CommitEvery: time.Second}
	if got := Union(Needs{}, onTime); got != onTime {
		t.Errorf("beside an output with cheap commits, the union is %+v", got)
	}
	if got := Union(onTime, Needs{CostlyCommits: true, CommitEvery: time.Minute}); got.CommitEvery != time.Minute {
		t.Errorf("beside a lake, the union is %+v", got)
	}
}
