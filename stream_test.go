package plainrow_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/change"
)

type numbered struct {
	ID, N int
}

const (
	manyEvents = 20_000
	manyKeys   = 97
)

// manyChanges is a file that takes many units, with a state of its own. N counts its events.
func manyChanges(t *testing.T) plainrow.Events {
	var events strings.Builder
	for n := range manyEvents {
		events.WriteString(created(fmt.Sprintf(`{"id":%d,"n":%d,"padding":"%0200d"}`, n%manyKeys, n, 0)))
	}
	path := filepath.Join(t.TempDir(), "events")
	if err := os.WriteFile(path, []byte(events.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return plainrow.Events{Input: plainrow.Input{Files: []string{path}, Key: []string{"id"}}, Config: plainrow.Config{State: t.TempDir(), Log: silent}}
}

type tally struct {
	mutex sync.Mutex
	Seen  map[int]int
}

var errHandler = errors.New("the handler fails")

type numberedStream = plainrow.Stream[plainrow.Change[numbered]]

// buffer is a sink that fails in Flush, with all that it holds.
type buffer struct {
	held   []plainrow.Change[numbered]
	handle func(plainrow.Change[numbered]) error
}

func (b *buffer) Write(c plainrow.Change[numbered]) error {
	b.held = append(b.held, c)
	return nil
}

func (b *buffer) Flush() error {
	for ; len(b.held) > 0; b.held = b.held[1:] {
		if err := b.handle(b.held[0]); err != nil {
			return err
		}
	}
	return nil
}

var runners = map[string]func(context.Context, numberedStream, func(plainrow.Change[numbered]) error) error{
	"loop": func(ctx context.Context, s numberedStream, handle func(plainrow.Change[numbered]) error) error {
		for c, err := range s.All(ctx) {
			if err != nil {
				return err
			}
			if err := handle(c); err != nil {
				return err
			}
		}
		return nil
	},
	"by key": func(ctx context.Context, s numberedStream, handle func(plainrow.Change[numbered]) error) error {
		return s.ByKey(ctx, 5, nil, handle)
	},
	"sink": func(ctx context.Context, s numberedStream, handle func(plainrow.Change[numbered]) error) error {
		return s.To(ctx, &buffer{handle: handle})
	},
}

// outcome tells how f ended, even if it panicked or ended its goroutine.
func outcome(f func() error) string {
	ended := make(chan string)
	go func() {
		how := "goroutine ended"
		defer func() {
			if value := recover(); value != nil {
				how = fmt.Sprint("panic: ", value)
			}
			ended <- how
		}()
		how = fmt.Sprint(f())
	}()
	return <-ended
}

func TestThePositionNeverPassesAChangeThatWasNotHandled(t *testing.T) {
	const slowAt, failsAt = 100, 15_000
	for how, end := range map[string]func() error{
		"the handler fails": func() error { return errHandler },
		"panic: on purpose": func() error { panic("on purpose") },
		"ended":             func() error { runtime.Goexit(); return nil },
	} {
		for name, runner := range runners {
			t.Run(name+"/"+how, func(t *testing.T) {
				t.Parallel()
				source, state := manyChanges(t), tally{Seen: map[int]int{}}
				var handled [manyEvents]int
				attempt := func(fails bool) string {
					stream := plainrow.Read[numbered](source).WithState(&state).Filter(func(c plainrow.Change[numbered]) bool {
						if fails && c.After.N == slowAt {
							time.Sleep(600 * time.Millisecond) // so that a position is stored on the way
						}
						return true
					})
					return outcome(func() error {
						return runner(t.Context(), stream, func(c plainrow.Change[numbered]) error {
							state.mutex.Lock()
							defer state.mutex.Unlock()
							if state.Seen[c.Key.ID]++; fails && c.After.N == failsAt {
								return end()
							}
							if handled[c.After.N]++; state.Seen[c.Key.ID] != c.After.N/manyKeys+1 {
								return fmt.Errorf("change %d is number %d of its key", c.After.N, state.Seen[c.Key.ID])
							}
							return nil
						})
					})
				}
				if got := attempt(true); !strings.Contains(got, how) {
					t.Fatalf("the first run: %s", got)
				}
				if got := attempt(false); got != "<nil>" {
					t.Fatalf("the second run: %s", got)
				}
				for n, times := range handled {
					if times == 0 || n <= slowAt && times > 1 {
						t.Fatalf("change %d was handled %d times", n, times)
					}
				}
			})
		}
	}
}

func TestNothingComesAgainAfterTheContextEnds(t *testing.T) {
	for name, runner := range runners {
		source := manyChanges(t)
		var handled atomic.Int64
		var counts []int64
		for range 2 {
			ctx, cancel := context.WithCancel(t.Context())
			stream := plainrow.Read[numbered](source).Filter(func(c plainrow.Change[numbered]) bool {
				if c.After.N == 0 {
					time.Sleep(200 * time.Millisecond) // so that all is read ahead
					cancel()
				}
				return true
			})
			err := runner(ctx, stream, func(plainrow.Change[numbered]) error {
				handled.Add(1)
				return nil
			})
			if cancel(); err != nil {
				t.Fatal(name, err)
			}
			counts = append(counts, handled.Load())
		}
		if counts[0] > manyEvents/2 || counts[1] != manyEvents {
			t.Errorf("%s: the runs ended after %v changes", name, counts)
		}
	}
}

func TestARunThatKeepsNothingStillFlushes(t *testing.T) {
	for name, runner := range runners {
		source := manyChanges(t)
		source.Config.State = ""
		err := runner(t.Context(), plainrow.Read[numbered](source), func(c plainrow.Change[numbered]) error {
			if c.After.N == manyEvents-1 {
				return errHandler
			}
			return nil
		})
		if !errors.Is(err, errHandler) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestValuesAreTheProgramsToKeep(t *testing.T) {
	var kept []plainrow.Change[plainrow.Row]
	for c, err := range plainrow.Changes[plainrow.Row](t.Context(), manyChanges(t)) {
		if err != nil {
			t.Fatal(err)
		}
		text, _ := plainrow.Get[[]byte](c.After, "padding")
		clear(text)
		kept = append(kept, c)
	}
	for n := range manyEvents {
		if text, err := kept[n].After.MarshalJSON(); string(text) != fmt.Sprintf(`{"id":%d,"n":%d,"padding":"%0200d"}`, n%manyKeys, n, 0) {
			t.Fatalf("change %d has become %s: %v", n, text, err)
		}
	}
}

func TestByKeyRunsKeysTogetherAndATruncateAlone(t *testing.T) {
	var events strings.Builder
	for range 2 {
		for n := range 100 {
			events.WriteString(created(fmt.Sprintf(`{"id":0,"n":%d}`, n)))
		}
		events.WriteString(`{"op":"t","source":{"db":"d","table":"t"}}` + "\n")
	}
	source := plainrow.Events{Input: plainrow.Input{Stdin: strings.NewReader(events.String())}, Config: plainrow.Config{Log: silent}}
	var running, done, truncates atomic.Int64
	var overlapped atomic.Bool
	key := func(c plainrow.Change[numbered]) string { return fmt.Sprint(c.After.N) }
	err := plainrow.Read[numbered](source).ByKey(t.Context(), 8, key, func(c plainrow.Change[numbered]) error {
		others := running.Add(1) - 1
		defer running.Add(-1)
		if time.Sleep(time.Millisecond); c.Op != change.Truncate {
			overlapped.CompareAndSwap(false, others > 0)
			done.Add(1)
		} else if want := 100 * truncates.Add(1); others > 0 || done.Load() != want {
			return fmt.Errorf("a truncate came after %d changes, not %d", done.Load(), want)
		}
		return nil
	})
	if err != nil || !overlapped.Load() || truncates.Load() != 2 {
		t.Fatal(err, overlapped.Load(), truncates.Load())
	}
}

type careless struct{}

func (careless) Deserialize(_ plainrow.Change[plainrow.Row], emit func(int) error) error {
	_, _ = emit(1), emit(2)
	return nil
}

func TestADeserializerCannotDropAFailure(t *testing.T) {
	calls := 0
	err := plainrow.Deserialize(shop(), careless{}).Each(t.Context(), func(int) error {
		calls++
		return errHandler
	})
	if !errors.Is(err, errHandler) || calls != 1 {
		t.Fatal(err, calls)
	}
}

func TestAStateThatWouldBeLostIsRefused(t *testing.T) {
	source := shop()
	run := func(state any) error {
		stream := plainrow.Read[Order](source)
		if state != nil {
			stream = stream.WithState(state)
		}
		return stream.Each(t.Context(), func(plainrow.Change[Order]) error { return nil })
	}
	expect := func(state any, words string) {
		t.Helper()
		if err := run(state); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%T: got %v, want %q", state, err, words)
		}
	}
	expect(new(int), "Config.State")
	source.Config.State, source.Config.Log = t.TempDir(), silent
	expect(1, "pointer")
	expect(new(struct{ count int }), "field count")
	expect(new(struct{ Counts sync.Map }), "JSON would lose")
	expect(new(map[string]any), "does not come back")
	expect(new(map[string]big.Int), "use a pointer")
	expect(new(chan int), "cannot store")
	type Orders struct{ N int }
	type Refunds struct{ N int }
	expect(new(struct {
		Orders
		*Refunds
	}), "field N")
	expect(new([]struct {
		Orders
		M int `json:"N"`
	}), "field M")
	expect(new(struct {
		time.Time
		N int
	}), "but the embedded time.Time")
	expect(&map[string]int{"\xff": 1, "\xfe": 2}, "not UTF-8")
	expect(&struct{ Last []*string }{[]*string{nil, new("a\xff")}}, "not UTF-8")
	sound := struct {
		Orders
		Refunds `json:"refunds"`
		At      struct{ time.Time }
		Text    string
		Raw     json.RawMessage
	}{Text: `\ufffd` + "\ufffd", Raw: json.RawMessage(`"\ufffd"`)}
	if err := run(&sound); err != nil {
		t.Error(err)
	}
	source.Config.State = t.TempDir()
	if err := run(&struct{ Count big.Int }{}); err != nil {
		t.Fatal(err)
	}
	expect(nil, "call WithState")
	expect(new(struct{ Renamed big.Int }), "Count")
}

func TestTheProgramsStoredStateStillOpens(t *testing.T) {
	source, state := shop(), tally{}
	source.Config.State, source.Config.Log = t.TempDir(), silent
	if err := os.CopyFS(source.Config.State, os.DirFS("internal/testenv/statetest/testdata/format1/program")); err != nil {
		t.Fatal(err)
	}
	err := plainrow.Read[Order](source).WithState(&state).Each(t.Context(), func(c plainrow.Change[Order]) error {
		state.Seen[int(c.Key.ID)]++
		return nil
	})
	if got := fmt.Sprint(state.Seen); err != nil || got != "map[1:4 2:4]" {
		t.Fatal(got, err)
	}
}

// numbers is a format that ignores dst, and fails at one change.
type numbers struct {
	extension string
	failsAt   int
}

func (f numbers) Extension() string { return f.extension }

func (f numbers) Append(_ []byte, c plainrow.Change[plainrow.Row]) ([]byte, error) {
	n, err := plainrow.Get[int](c.After, "n")
	if n == f.failsAt {
		err = errHandler
	}
	return fmt.Appendln(nil, n), err
}

func TestAProgramsFormatIsExactlyOnceInADirectory(t *testing.T) {
	source, own, flat := manyChanges(t), t.TempDir(), t.TempDir()
	source.Config.To = []string{own, "flat=" + flat}
	if _, refused := errors.AsType[*plainrow.ConfigError](plainrow.RunWithFormat(t.Context(), source, numbers{"/../x", -1})); !refused {
		t.Error("an extension may leave its folder")
	}
	if err := plainrow.RunWithFormat(t.Context(), source, numbers{".txt", manyEvents / 2}); !errors.Is(err, errHandler) {
		t.Fatal(err)
	}
	if err := plainrow.RunWithFormat(t.Context(), source, numbers{".txt", -1}); err != nil {
		t.Fatal(err)
	}
	var got, want []byte
	names, _ := filepath.Glob(filepath.Join(own, "d.t", "*.txt"))
	for _, name := range names {
		content, _ := os.ReadFile(name)
		got = append(got, content...)
	}
	for n := range manyEvents {
		want = fmt.Appendln(want, n)
	}
	if others, _ := filepath.Glob(filepath.Join(flat, "d.t", "*.jsonl")); string(got) != string(want) || others == nil {
		t.Errorf("%v have %d bytes, not %d; the flat files are %v", names, len(got), len(want), others)
	}
}

func TestAStreamHasMasks(t *testing.T) {
	source := shop()
	source.Config.Mask, source.Config.Log = []string{"note=redact"}, silent
	source.Config.MaskKey = filepath.Join(t.TempDir(), "key")
	if err := plainrow.GenerateKey(source.Config.MaskKey); err != nil {
		t.Fatal(err)
	}
	updates := 0
	for c, err := range plainrow.Changes[Order](t.Context(), source) {
		if err != nil || c.After != nil && strings.Contains(c.After.Note.V, "fragile") {
			t.Fatal(c.After, err)
		}
		if c.Op == change.Update && c.After.Note.Valid {
			updates++
		}
	}
	if updates != 1 {
		t.Errorf("%d updates have a note", updates)
	}
}

func TestAStreamHasTheQuery(t *testing.T) {
	source := shop()
	source.Config.Where, source.Config.Columns, source.Config.Log = "total < 50", "id, total * 2 AS twice", silent
	type doubled struct {
		ID    int
		Twice string
	}
	var got []string
	for c, err := range plainrow.Changes[doubled](t.Context(), source) {
		got = append(got, fmt.Sprint(c.Op, " ", c.Key, c.Before, c.After, err))
	}
	if want := "[c &{1 } <nil> &{1 24.60} <nil> u &{1 } &{1 24.60} &{1 24.60} <nil>]"; fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}
