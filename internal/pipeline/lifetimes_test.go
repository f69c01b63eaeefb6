package pipeline

import (
	"fmt"
	"maps"
	"testing"

	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

func TestDroppedTablesAreForgotten(t *testing.T) {
	const tables = 2000
	decisions, board := new(decisions.Store), new(status.Board)
	if err := decisions.Load(nil); err != nil {
		t.Fatal(err)
	}
	l := newLifetimes(decisions, board)
	write := func(table string) *lifetime {
		decisions.SetTableMasks(table, []byte("{}"))
		board.Add(board.Table(table), [len(status.Ops)]int64{1}, 0)
		return l.begin(table)
	}
	former := write("db.back")
	l.end("db.back", 0)
	l.settle(0)
	if again := write("db.back"); !former.ended || again.ended {
		t.Error("a table that came back shares the plans of the one before")
	}
	for n := range int64(tables) {
		write(fmt.Sprint("db.t", n))
		l.end(fmt.Sprint("db.t", n), n+1)
	}

	l.settle(1)
	if kept := len(decisions.Masks()); kept != tables+1 {
		t.Errorf("only %d tables have their masks, though a crash would bring their rows again", kept)
	}
	l.settle(tables)
	masks, counts := decisions.Masks(), maps.Collect(board.Tables)
	if len(masks) > 300 || len(counts) > 300 || len(l.present)+len(l.gone) != 1 {
		t.Errorf("%d tables have decisions, and %d have counts", len(masks), len(counts))
	}
	if masks["db.back"] == nil || counts["db.back"] == nil || masks[fmt.Sprint("db.t", tables-1)] == nil {
		t.Error("a table that is there, or has only just gone, is forgotten")
	}
	if total := board.Totals().Records; total != tables+2 {
		t.Errorf("the total is %d", total)
	}
}
