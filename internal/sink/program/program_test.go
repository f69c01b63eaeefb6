package program

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var (
	users = &change.Table{Database: "db", Name: "users", Key: []int{0}, Columns: []change.Column{
		{Name: "id", Type: change.Type{Kind: change.Int, Precision: 32}},
		{Name: "name", Type: change.Type{Kind: change.Text}},
	}}
	options   = Options{Log: slog.New(slog.DiscardHandler)}
	errBroken = errors.New("broken")
)

func user(op change.Op, id int64, name []byte) change.Change {
	return change.Change{Op: op, Table: users, Row: []change.Value{{Int: id}, {Bytes: name}}, Origin: new(change.Origin)}
}

func encode(changes ...change.Change) sink.Payload {
	into := new(payload)
	_ = newChangeMaker(users, options).Encode(into, new(change.Batch), changes) // it never fails
	return into
}

func noFlush() error { return nil }

// serve has a function stand in for the pipeline.
func serve(t *testing.T, p *Program, pipeline func(ctx context.Context, w sink.Writer) error) error {
	w, err := Destination{Program: p}.Open(t.Context(), nil)
	must(t, err)
	return p.Serve(t.Context(), func(ctx context.Context) error { return pipeline(ctx, w) })
}

func TestAChangeBorrowsNothingFromItsBatch(t *testing.T) {
	name := []byte("Ada")
	update := user(change.Update, 1, name)
	update.Before = user(change.Update, 1, []byte("Eve")).Row
	update.Row[1].Reread = true
	changes := encode(update, user(change.Delete, 2, name)).(*payload).changes
	copy(name, "xxx")

	updated, deleted := changes[0].change, changes[1].change
	for want, row := range map[string]*Row{
		`{"id":1,"name":"Ada","reread_columns":["name"]}`: updated.After,
		`{"id":1,"name":"Eve"}`:                           updated.Before,
		`{"id":1}`:                                        updated.Key,
		`{"id":2,"name":"Ada"}`:                           deleted.Before,
	} {
		if got, err := row.JSON(); err != nil || string(got) != want {
			t.Errorf("got %s, want %s: %v", got, want, err)
		}
	}
	if deleted.After != nil || !slices.Equal(updated.Reread, []string{"name"}) || updated.Table == users {
		t.Errorf("got %+v and %+v", updated, deleted)
	}
}

func TestTheVariableStandsAtTheCheckpoint(t *testing.T) {
	var flushed, held, handled int
	handle := func(Change) error {
		held++
		handled++
		return nil
	}
	flush := func() error {
		flushed += held
		held = 0
		return nil
	}
	p, err := New(handle, flush, &flushed)
	must(t, err)
	certain, tentative := user(change.Create, 1, nil), user(change.Delete, 2, nil)
	tentative.Tentative = true

	var share json.RawMessage
	must(t, serve(t, p, func(ctx context.Context, w sink.Writer) error {
		restored := w.Restore(ctx, []byte(`{"value":10}`))
		written := w.Write(ctx, encode(certain, tentative, certain))
		var prepared error
		share, prepared = w.Prepare(ctx)
		return errors.Join(restored, written, prepared, w.Write(ctx, encode(certain)), w.Restore(ctx, share))
	}))
	if string(share) != `{"value":12}` || handled != 4 || held != 0 {
		t.Errorf("the checkpoint has %s, after %d changes of which %d are not flushed", share, handled, held)
	}
	p.RollBack()
	if flushed != 12 {
		t.Errorf("the variable is rolled back to %d", flushed)
	}
}

func TestAStoredVariableMustFitTheProgram(t *testing.T) {
	for want, variable := range map[string]any{"call WithState": nil, "does not fit": new(struct{ Other int })} {
		p, err := New(nil, nil, variable)
		must(t, err)
		err = p.variable.restore([]byte(`{"value":{"Count":1}}`))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%T gives %v", variable, err)
		}
	}
}

func TestAVariableMustSurviveJSON(t *testing.T) {
	type Inner struct{ N int }
	type List struct{ Next *List }
	for _, c := range []struct {
		variable any
		refusal  string
	}{
		{new(map[string][]time.Time), ""},
		{new(List), ""},
		{new(struct{ sync.Mutex }), ""},
		{0, "needs a pointer"},
		{new([]any), "does not come back"},
		{new(map[string]Row), "does not come back"},
		{&struct{ hidden int }{1}, "would lose the field hidden"},
		{new(struct {
			Inner
			N int
		}), "whose name another has too"},
		{new(struct {
			time.Time
			N int
		}), "but the embedded time.Time"},
		{&map[string]int{"\xff": 1}, "not UTF-8"},
	} {
		_, err := New(nil, nil, c.variable)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%T gives %v", c.variable, err)
		}
	}
}

func TestNothingOfTheProgramRunsAfterItsError(t *testing.T) {
	calls := 0
	fail := func() error {
		calls++
		return errBroken
	}
	p, err := New(func(Change) error { return fail() }, fail, nil)
	must(t, err)
	err = serve(t, p, func(ctx context.Context, w sink.Writer) error {
		if w.Write(ctx, encode(user(change.Create, 1, nil), user(change.Create, 2, nil))) == nil {
			return nil
		}
		_, err := w.Prepare(ctx)
		return err
	})
	if !errors.Is(err, errBroken) || calls != 1 {
		t.Errorf("after %d calls: %v", calls, err)
	}
}

func TestAPanicReachesTheCallerOnceThePipelineHasEnded(t *testing.T) {
	p, err := New(func(Change) error { panic(errBroken) }, noFlush, nil)
	must(t, err)
	var written error
	defer func() {
		if value := recover(); value == nil || !errors.Is(written, errAbandoned) {
			t.Errorf("the panic is %v, and the write gave %v", value, written)
		}
	}()
	must(t, serve(t, p, func(ctx context.Context, w sink.Writer) error {
		written = w.Write(ctx, encode(user(change.Create, 1, nil)))
		return written
	}))
}

func TestHandlersKeepEachKeyInOrder(t *testing.T) {
	const keys, changes = 7, 1000
	var seen [keys][]int
	total := 0
	handlers, err := NewHandlers(4, nil, func(n int) error {
		if n >= 0 {
			seen[n%keys] = append(seen[n%keys], n)
			return nil
		}
		total = len(slices.Concat(seen[:]...))
		return nil
	})
	must(t, err)
	handlers.Start()
	defer handlers.Stop()
	maker := newChangeMaker(users, options)
	for n := range changes {
		c := maker.change(nil, new(user(change.Update, int64(n%keys), nil)))
		must(t, handlers.Handle(&c, n))
	}
	must(t, handlers.Handle(&Change{Op: change.Truncate}, -1))
	if total != changes {
		t.Errorf("a t record came after only %d changes", total)
	}
	for key, numbers := range seen {
		if !slices.IsSorted(numbers) {
			t.Errorf("key %d had %v", key, numbers)
		}
	}
}

func TestAHandlersErrorEndsTheOthers(t *testing.T) {
	calls := 0
	handlers, err := NewHandlers(2, func(int) string { return "one key" }, func(int) error {
		calls++
		return errBroken
	})
	must(t, err)
	handlers.Start()
	defer handlers.Stop()
	for n := range 4 * queuedPerHandler {
		_ = handlers.Handle(&Change{Op: change.Create}, n) // it fails from some point on
	}
	if err := handlers.Wait(); !errors.Is(err, errBroken) || calls != 1 {
		t.Errorf("after %d calls: %v", calls, err)
	}
}
