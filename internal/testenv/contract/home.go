// Package contract holds the tests that every state.Home and every sink.Destination must pass.
// Only tests import it.
package contract

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/pipeline/state"
)

// Place is where one pipeline's state is. Each call reaches it as another process would.
type Place func() state.Home

// Home tests a kind of state.Home. newPlace returns a place that holds no state.
func Home(t *testing.T, newPlace func(t *testing.T) Place) {
	t.Run("a look leaves it empty", func(t *testing.T) { testEmptyHome(t, newPlace(t)) })
	t.Run("commits last", func(t *testing.T) { testCommits(t, newPlace(t)) })
	t.Run("a peek disturbs nobody", func(t *testing.T) { testPeek(t, newPlace(t)) })
	t.Run("take excludes or fences", func(t *testing.T) { testTake(t, newPlace(t)) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// take returns a lease, and a function that releases it before the test ends.
func take(t *testing.T, home state.Home) (lease state.Lease, release func()) {
	t.Helper()
	lease, err := home.Take(t.Context())
	must(t, err)
	release = sync.OnceFunc(lease.Release)
	t.Cleanup(release)
	return lease, release
}

func peek(t *testing.T, place Place) state.View {
	t.Helper()
	view, err := place().Peek(t.Context())
	must(t, err)
	return view
}

func commit(files state.Files, name, content string) error {
	if err := files.Write(name, []byte(content)); err != nil {
		return err
	}
	return files.Commit()
}

// requireContent takes nil for a file that must not exist.
func requireContent(t *testing.T, files state.Files, name string, want []byte) {
	t.Helper()
	names, err := files.Names()
	must(t, err)
	if slices.Contains(names, name) != (want != nil) {
		t.Fatalf("%s has the files %q", files, names)
	}
	got, err := files.Read(name)
	if want == nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("reading %s, which is not there, gave the error %v", name, err)
	}
	if !bytes.Equal(got, want) {
		t.Fatalf("%s has %d bytes, %.20q, and not %d, %.20q: %v", name, len(got), got, len(want), want, err)
	}
}

func testEmptyHome(t *testing.T, place Place) {
	must(t, place().Check(t.Context()))
	for range 2 {
		view := peek(t, place)
		names, err := view.Names()
		if err != nil || len(names) > 0 || view.IsLive() {
			t.Fatalf("it has the files %q, and is live: %t, %v", names, view.IsLive(), err)
		}
		requireContent(t, view, "a", nil)
	}
}

func testCommits(t *testing.T, place Place) {
	large := bytes.Repeat([]byte("0123456"), 300_000)
	lease, release := take(t, place())
	for _, name := range []string{"kept", "replaced", "removed"} {
		must(t, lease.Write(name, large))
	}
	must(t, lease.Commit())
	must(t, lease.Write("replaced", []byte("short")))
	must(t, lease.Remove("removed"))
	must(t, lease.Commit())
	requireAll := func(files state.Files) {
		requireContent(t, files, "kept", large)
		requireContent(t, files, "replaced", []byte("short"))
		requireContent(t, files, "removed", nil)
	}
	requireAll(lease)

	// Where rows are committed too, nothing may count before they do.
	if lease.CommitsRows() {
		must(t, lease.Write("replaced", []byte("never committed")))
		must(t, lease.Remove("kept"))
	}
	release()
	next, _ := take(t, place())
	requireAll(next)
}

func testPeek(t *testing.T, place Place) {
	lease, _ := take(t, place())
	must(t, commit(lease, "a", "1"))
	awaitContent(t, place, "a", "1")

	must(t, lease.Write("a", []byte("2")))
	must(t, place().Check(t.Context()))
	view := peek(t, place)
	if lease.CommitsRows() {
		requireContent(t, view, "a", []byte("1"))
	}
	must(t, lease.Commit())
	if lease.TakenOver() {
		t.Error("a peek has fenced the lease")
	}
	awaitContent(t, place, "a", "2")
}

// awaitContent is needed since a commit may show to other processes only a moment later.
func awaitContent(t *testing.T, place Place, name, want string) {
	t.Helper()
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(10 * time.Millisecond) {
		if got, _ := peek(t, place).Read(name); string(got) == want {
			return
		}
	}
	t.Fatalf("no peek shows that %s is %s", name, want)
}

func testTake(t *testing.T, place Place) {
	first, release := take(t, place())
	must(t, commit(first, "a", "first"))
	awaitContent(t, place, "a", "first")
	isLive := peek(t, place).IsLive()

	second, err := place().Take(t.Context())
	if err != nil {
		must(t, commit(first, "a", "still the first"))
		if first.TakenOver() {
			t.Error("a process that was refused has fenced the lease")
		}
		release()
		third, _ := take(t, place())
		requireContent(t, third, "a", []byte("still the first"))
		return
	}

	requireContent(t, second, "a", []byte("first"))
	if !isLive {
		t.Error("a peek gave no warning of the process that Take has fenced")
	}
	must(t, commit(second, "b", "second"))
	if commit(first, "a", "fenced") == nil || !first.TakenOver() || second.TakenOver() {
		t.Error("the first process is not fenced, or does not know it")
	}
	release()
	must(t, commit(second, "b", "still the second"))
	second.Release()
	third, _ := take(t, place())
	requireContent(t, third, "a", []byte("first"))
	requireContent(t, third, "b", []byte("still the second"))
}
