package notes

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/pipeline/state"
)

func requestFor(n int) Request {
	return Request{Tables: []pattern.Name{{Owner: "shop", Name: fmt.Sprint("t", n)}}}
}

func reaching(home state.Home) Reach {
	return func() (state.Home, func(), error) { return home, func() {}, nil }
}

// TestEachRequestIsTakenUpOnce lets commands act on states that they have read some time before.
func TestEachRequestIsTakenUpOnce(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		history := []state.State{{Pipeline: "p"}}
		var n Notes
		var asked, taken []pattern.Name
		start := func() {
			stored := history[len(history)-1]
			waiting := n.Of(stored)
			taken = append(taken, waiting.Tables(false)...)
			stored.Request = max(stored.Request, waiting.Last())
			history = append(history, stored)
		}
		for step := range 30 {
			earlier := history[rng.IntN(len(history))]
			switch rng.IntN(3) {
			case 0:
				n.Add(earlier, requestFor(step))
				asked = append(asked, requestFor(step).Tables...)
			case 1:
				n.Adopt(earlier)
			default:
				start()
			}
		}
		start()
		if !slices.Equal(taken, asked) {
			t.Fatalf("seed %d: asked for %v, took %v", seed, asked, taken)
		}
	}
}

func TestNotesOfAnEarlierStateDoNotCount(t *testing.T) {
	var n Notes
	n.Add(state.State{Pipeline: "old"}, requestFor(1))
	n.Failure.Message = "failed"
	if got := n.Of(state.State{Pipeline: "new"}); got.Requests != nil || got.Failure.Message != "" {
		t.Errorf("got %+v", got)
	}
}

func TestEditsAtOnceLoseNothing(t *testing.T) {
	home := state.Folder{Path: t.TempDir()}
	failures := make([]error, 4)
	var editing sync.WaitGroup
	for i := range failures {
		add := func(n *Notes) { n.Add(state.State{Pipeline: "p"}, requestFor(i)) }
		editing.Go(func() { failures[i] = Edit(t.Context(), reaching(home), add) })
	}
	editing.Wait()
	found, err := Peek(t.Context(), home)
	stored := slices.DeleteFunc(failures, func(err error) bool { return err != nil })
	if err != nil || len(stored) == 0 || len(found.Requests) != len(stored) || found.Last() != int64(len(stored)) {
		t.Errorf("%d edits have left %+v: %v", len(stored), found, err)
	}
}

func TestNotesThatCannotBeReadAreNotReplaced(t *testing.T) {
	for _, content := range []string{`{"version":2}`, `{"version":`} {
		home := state.Folder{Path: t.TempDir()}
		written := home.Write(fileName, []byte(content))
		edited := editOnce(t.Context(), reaching(home), func(*Notes) {})
		after, read := home.Read(fileName)
		if errors.Join(written, read) != nil || edited == nil || string(after) != content {
			t.Errorf("%s has become %s: %v", content, after, errors.Join(written, edited, read))
		}
	}
}
