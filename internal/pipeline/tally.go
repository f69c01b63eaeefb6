package pipeline

import (
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/observe/status"
)

// tally is what a run of changes adds to the board once it is written.
type tally struct {
	table        *status.Table
	records      [len(status.Ops)]int64
	rawValues    int64
	sourceMillis int64
}

func count(table *status.Table, changes []change.Change) tally {
	t := tally{table: table}
	for i := range changes {
		c := &changes[i]
		t.records[slices.Index(status.Ops[:], c.Op)]++
		if c.Op != change.Read {
			t.sourceMillis = max(t.sourceMillis, c.Origin.Millis)
		}
		for i := range c.Row {
			if c.Row[i].State == change.Raw {
				t.rawValues++
			}
		}
	}
	return t
}

func post(board *status.Board, tallies []tally) {
	var newest int64
	for _, t := range tallies {
		board.Add(t.table, t.records, t.rawValues)
		newest = max(newest, t.sourceMillis)
	}
	if newest > 0 {
		board.Through(newest)
	}
}
