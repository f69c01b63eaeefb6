package kvstore

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"
)

func TestAFailureInTheBackgroundEndsTheWaitForAWrite(t *testing.T) {
	watch, stalled := newWatchdog(), make(chan struct{})
	defer close(stalled)
	err := watch.Call(func() error {
		go watch.fail(os.ErrPermission)
		<-stalled
		return nil
	})
	if !errors.Is(err, os.ErrPermission) {
		t.Errorf("got %v", err)
	}
}

func TestFatalErrorsAndPanicsAreErrors(t *testing.T) {
	for name, operation := range map[string]func(*Watchdog){
		"fatal":      func(w *Watchdog) { logger{w}.Fatalf("disk %s", "full") },
		"background": func(w *Watchdog) { go logger{w}.Fatalf("disk full"); <-t.Context().Done() },
		"panic":      func(*Watchdog) { panic(errors.New("disk full")) },
	} {
		watch := newWatchdog()
		err := watch.Call(func() error { operation(watch); return nil })
		if err == nil || err.Error() != "disk full" || watch.Err() == nil {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOnlyUnusedStoresAreRemoved(t *testing.T) {
	home := t.TempDir()
	id, err := NewFolder(home)
	if err != nil {
		t.Fatal(err)
	}
	db, _, err := Open(filepath.Join(home, id), &pebble.Options{})
	if err != nil {
		t.Fatal(err)
	}
	own := filepath.Join(home, "THE-FOLDER-OF-A-USER-WITH-A-LONG-NAME")
	if err := os.Mkdir(own, 0o700); err != nil {
		t.Fatal(err)
	}
	if RemoveUnused(home) || !slices.Equal(Folders(home), []string{filepath.Join(home, id)}) {
		t.Error("an open store is removed")
	}
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	if !RemoveUnused(home) || len(Folders(home)) > 0 {
		t.Error("a closed store is kept")
	}
	if _, err := os.Stat(own); err != nil {
		t.Error(err)
	}
}
