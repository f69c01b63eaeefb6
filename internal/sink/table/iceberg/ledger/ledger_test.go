package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/testenv/contract"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open reaches a lake's ledger as another process would.
func open(t *testing.T, lakeDir string) *Ledger {
	t.Helper()
	return openNamed(t, lakeDir, "my pipeline")
}

func openNamed(t *testing.T, where, pipeline string) *Ledger {
	t.Helper()
	address, err := catalog.Parse(where, catalog.Options{Timeout: time.Minute})
	must(t, err)
	lake, err := address.Connect(t.Context(), slog.New(slog.DiscardHandler))
	must(t, err)
	l := New(t.Context(), lake, pipeline)
	t.Cleanup(l.Close)
	return l
}

// openWithoutLocks gives a ledger that shows its presence as it would behind a REST catalog.
func openWithoutLocks(t *testing.T, lakeDir string) *Ledger {
	t.Helper()
	l := open(t, lakeDir)
	l.presence.lakeDir = ""
	return l
}

func take(t *testing.T, l *Ledger) *Ledger {
	t.Helper()
	must(t, l.Take(t.Context()))
	return l
}

func commit(t *testing.T, l *Ledger, name, data string) {
	t.Helper()
	l.Set(name, []byte(data))
	must(t, l.Commit(t.Context()))
}

func requireEntries(t *testing.T, lakeDir string, want Entries) {
	t.Helper()
	got, err := open(t, lakeDir).Peek(t.Context())
	if err != nil || !maps.EqualFunc(got, want, bytes.Equal) {
		t.Fatalf("the entries are %q, and not %q: %v", got, want, err)
	}
}

func latest(t *testing.T, l *Ledger) *catalog.Table {
	t.Helper()
	table, err := l.lake.Load(t.Context(), l.name)
	must(t, err)
	return table
}

func isLive(t *testing.T, lakeDir string) bool {
	t.Helper()
	view, err := open(t, lakeDir).Home().Peek(t.Context())
	must(t, err)
	return view.IsLive()
}

func countFiles(t *testing.T, lakeDir string) (count int) {
	t.Helper()
	must(t, filepath.WalkDir(lakeDir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			count++
		}
		return err
	}))
	return count
}

// kill ends what a process does in the background, and commits nothing.
func kill(l *Ledger) {
	l.stopWatch()
	if l.presence.isLocked() {
		_ = l.presence.held.Unlock()
	}
	l.table = nil
}

func TestHome(t *testing.T) {
	for name, open := range map[string]func(*testing.T, string) *Ledger{"locks": open, "times": openWithoutLocks} {
		t.Run(name, func(t *testing.T) {
			contract.Home(t, func(t *testing.T) contract.Place {
				lakeDir := t.TempDir()
				return func() state.Home { return open(t, lakeDir).Home() }
			})
		})
	}
}

func TestLooksChangeNothing(t *testing.T) {
	lakeDir := t.TempDir()
	l := open(t, lakeDir)
	must(t, l.Home().Check(t.Context()))
	requireEntries(t, lakeDir, Entries{})
	l.Close()
	if left, _ := os.ReadDir(lakeDir); len(left) > 0 {
		t.Errorf("the lake has %v", left)
	}
}

func TestAnEmptyEntryIsNotARemovedOne(t *testing.T) {
	lakeDir := t.TempDir()
	l := take(t, open(t, lakeDir))
	commit(t, l, "a", "")
	requireEntries(t, lakeDir, Entries{"a": {}})
	l.Set("a", nil)
	must(t, l.Commit(t.Context()))
	requireEntries(t, lakeDir, Entries{})
}

func TestOnlyChangesAndTakeoversCostCommits(t *testing.T) {
	lakeDir := t.TempDir()
	l := take(t, take(t, open(t, lakeDir)))
	commit(t, l, "a", "1")
	commit(t, l, "a", "1")
	l.Set("a", []byte("never committed"))
	l.Close()
	take(t, open(t, lakeDir)).Close()
	if got := len(latest(t, l).History); got != 2 {
		t.Errorf("there are %d snapshots", got)
	}
	requireEntries(t, lakeDir, Entries{"a": []byte("1")})
}

func TestAnotherProgramsCompactionDoesNotFence(t *testing.T) {
	lakeDir := t.TempDir()
	l := take(t, open(t, lakeDir))
	commit(t, l, "a", "1")
	table := latest(t, l)
	files, err := writeEntries(t.Context(), table, l.Entries())
	must(t, err)
	_, err = table.Commit(t.Context(), catalog.Change{Add: files, RemovesAll: true, KeepsRows: true})
	must(t, err)
	commit(t, l, "b", "2")
	requireEntries(t, lakeDir, Entries{"a": []byte("1"), "b": []byte("2")})
}

func TestATakeoverBeforeTheFirstCommitFences(t *testing.T) {
	lakeDir := t.TempDir()
	first := take(t, openWithoutLocks(t, lakeDir))
	take(t, openWithoutLocks(t, lakeDir))
	first.Set("a", []byte("1"))
	if err := first.Commit(t.Context()); !errors.Is(err, ErrFenced) || !first.IsFenced() {
		t.Errorf("got %v", err)
	}
	requireEntries(t, lakeDir, Entries{})
}

func TestTheEndOfAFormerOwnerDoesNotHideTheNewOne(t *testing.T) {
	lakeDir := t.TempDir()
	first := take(t, openWithoutLocks(t, lakeDir))
	take(t, openWithoutLocks(t, lakeDir))
	first.Close()
	if !isLive(t, lakeDir) {
		t.Error("the new owner seems gone")
	}
}

func TestRivalsLoseNoCommit(t *testing.T) {
	lakeDir := t.TempDir()
	const rivals, commits = 4, 20
	committed := make([]int, rivals)
	var group sync.WaitGroup
	for rival := range rivals {
		l := open(t, lakeDir)
		group.Go(func() {
			err := l.Take(t.Context())
			for err == nil && committed[rival] < commits {
				l.Set(fmt.Sprint(rival, "/", committed[rival]), []byte{})
				if err = l.Commit(t.Context()); err == nil {
					committed[rival]++
				}
			}
			if err != nil && !errors.Is(err, ErrFenced) {
				t.Error(err)
			}
		})
	}
	group.Wait()
	want := Entries{}
	for rival, count := range committed {
		for n := range count {
			want[fmt.Sprint(rival, "/", n)] = nil
		}
	}
	requireEntries(t, lakeDir, want)
}

func TestATakeoverIsSeenWithoutACommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lakeDir := t.TempDir()
		first := take(t, open(t, lakeDir))
		second := take(t, open(t, lakeDir))
		time.Sleep(3 * time.Second)
		if !first.IsFenced() || second.IsFenced() {
			t.Errorf("fenced: %t and %t", first.IsFenced(), second.IsFenced())
		}
	})
}

func TestALockShowsAtOnceThatTheOwnerIsGone(t *testing.T) {
	lakeDir := t.TempDir()
	for _, end := range []func(*Ledger){kill, (*Ledger).Close} {
		l := take(t, open(t, lakeDir))
		if !isLive(t, lakeDir) {
			t.Error("the owner seems gone")
		}
		end(l)
		if isLive(t, lakeDir) {
			t.Error("the owner seems to run")
		}
	}
	if left, _ := filepath.Glob(filepath.Join(lakeDir, Namespace, "*.lock")); len(left) > 0 {
		t.Errorf("%q is left", left)
	}
}

func TestAnIdleOwnerGivesSignsOfLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lakeDir := t.TempDir()
		l := take(t, openWithoutLocks(t, lakeDir))
		time.Sleep(2*mostSnapshots*signInterval + time.Second)
		if !isLive(t, lakeDir) || len(latest(t, l).History) > mostSnapshots {
			t.Errorf("the owner seems gone, or keeps its %d snapshots", len(latest(t, l).History))
		}
		commit(t, l, "a", "1")
		kill(l)
		time.Sleep(signLifetime)
		if isLive(t, lakeDir) {
			t.Error("a killed owner seems to run")
		}
		take(t, openWithoutLocks(t, lakeDir)).Close()
		if isLive(t, lakeDir) {
			t.Error("a closed owner seems to run")
		}
		requireEntries(t, lakeDir, Entries{"a": []byte("1")})
	})
}

func TestFilesStayFewAndPeeksSurviveExpiry(t *testing.T) {
	lakeDir := t.TempDir()
	l := take(t, open(t, lakeDir))
	commit(t, l, "n", "0")
	const commits = 80
	reader := open(t, lakeDir)
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() {
		for last := 0; last < commits && !t.Failed(); {
			entries, err := reader.Peek(t.Context())
			n, _ := strconv.Atoi(string(entries["n"]))
			if err != nil || n < last {
				t.Errorf("after %d a peek gives %d, %v", last, n, err)
			}
			last = n
		}
	})
	for n := range commits {
		commit(t, l, "n", strconv.Itoa(n+1))
	}
	if got := countFiles(t, lakeDir); got > 120 {
		t.Errorf("there are %d files", got)
	}
}

func TestOldOrphansAreRemoved(t *testing.T) {
	l := take(t, open(t, t.TempDir()))
	files, err := writeEntries(t.Context(), l.table, Entries{"a": {}})
	must(t, err)
	path := strings.TrimPrefix(files[0].Path, "file://")
	longAgo := time.Now().Add(-2 * orphanAge)
	must(t, os.Chtimes(path, longAgo, longAgo))
	for n := range mostSnapshots {
		commit(t, l, "n", strconv.Itoa(n))
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the orphan is kept: %v", err)
	}
}

func TestOtherFormatsAreRefused(t *testing.T) {
	for found, want := range map[string]string{"2": "use a newer plainrow", "": "holds no state"} {
		l := open(t, t.TempDir())
		_, err := l.lake.Create(t.Context(), l.name, newSchema(), nil, map[string]string{formatProperty: found})
		must(t, err)
		_, peekErr := l.Peek(t.Context())
		for _, err := range []error{peekErr, l.Home().Check(t.Context()), l.Take(t.Context())} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("format %q gives %v", found, err)
			}
		}
	}
}
