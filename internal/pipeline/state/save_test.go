package state_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/testenv/contract"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// xor is a cipher whose key is one byte.
type xor byte

func (key xor) Seal(plain []byte) ([]byte, error) {
	sealed := []byte{byte(key)}
	for _, b := range plain {
		sealed = append(sealed, b^byte(key))
	}
	return sealed, nil
}

func (key xor) Open(sealed []byte) ([]byte, error) {
	if sealed[0] != byte(key) {
		return nil, errors.New("another key")
	}
	plain, err := key.Seal(sealed[1:])
	return plain[1:], err
}

// checkpoints are the states of one pipeline in their order. Its parts come, change, coincide and go.
func checkpoints() []state.State {
	next := state.State{Pipeline: "id", Source: "source"}
	all := []state.State{next}
	for n, step := range []func(){
		func() { next.Decisions = []byte(`"flags"`) },
		func() { next.Position, next.Schemas = []byte(`"secret 1"`), []byte(`"secret tables"`) },
		func() { next.Outputs = []state.Output{{ID: "a", Name: "out", Unfinished: []byte(`[1]`)}} },
		func() { next.Position, next.RecentDecisions = []byte(`"secret 2"`), []byte(`"recent"`) },
		func() { next.Schemas, next.Decisions = []byte(`"secret columns"`), next.RecentDecisions },
		func() { next.RecentDecisions = nil },
		func() { next.Stop = &state.Stop{Table: "db.t", Message: "why", PassedBy: []string{"skip"}} },
	} {
		step()
		next.Seq, next.Running = int64(n), n%2 == 0
		all = append(all, next)
	}
	return all
}

func load(files state.Files, cipher state.Cipher) (state.State, error) {
	loaded, _, err := (&state.Store{Files: files, Cipher: cipher}).Load("source")
	return loaded, err
}

func saveAll(t *testing.T, cipher state.Cipher) contract.Memory {
	files := contract.Memory{}
	store := &state.Store{Files: files, Cipher: cipher}
	for _, next := range checkpoints() {
		must(t, store.Save(next))
	}
	return files
}

func requireRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, not an error with %q", err, want)
	}
}

func TestAStateComesBackAsItWasSaved(t *testing.T) {
	for _, cipher := range []state.Cipher{nil, xor(0x55)} {
		files := contract.Memory{}
		store := &state.Store{Files: files, Cipher: cipher}
		for i, want := range checkpoints() {
			must(t, store.Save(want))
			if got, err := load(files, cipher); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("state %d comes back as %+v, %v", i, got, err)
			}
		}
		if len(files) != 3 {
			t.Errorf("%d files hold a state with two parts", len(files))
		}
		must(t, store.Discard())
		if _, found, err := store.Load("source"); len(files) > 0 || found || err != nil {
			t.Errorf("a discarded state has %d files, and is found: %t, %v", len(files), found, err)
		}
	}
}

func TestPartsThatStayAreNotWrittenAgain(t *testing.T) {
	faults := new(contract.Faults)
	store := &state.Store{Files: faults.Files(saveAll(t, xor(1))), Cipher: xor(1)}
	next, _, err := store.Load("source")
	must(t, err)
	next.Position = []byte("3")
	must(t, store.Save(next))
	if calls := fmt.Sprint(faults.Calls); calls != "[state.Write state.Commit]" {
		t.Errorf("a new position costs %s", calls)
	}
}

func TestAKeySealsAClearState(t *testing.T) {
	files := saveAll(t, nil)
	store := &state.Store{Files: files, Cipher: xor(0x55)}
	stored, _, err := store.Load("source")
	must(t, err)
	must(t, store.Save(stored))
	for name, content := range files {
		if bytes.Contains(content, []byte("secret")) {
			t.Errorf("%s holds %s", name, content)
		}
	}
	_, err = load(files, nil)
	requireRefusal(t, err, "give its --mask-key")
	_, err = load(files, xor(1))
	requireRefusal(t, err, "another --mask-key")
}

func TestAStateBelongsToItsSourceFromItsFirstPosition(t *testing.T) {
	store := &state.Store{Files: contract.Memory{}}
	must(t, store.Save(checkpoints()[1]))
	if got, _, err := store.Load("other"); err != nil || got.Source != "other" || got.Pipeline != "id" {
		t.Errorf("got %+v, %v", got, err)
	}
	must(t, store.Save(checkpoints()[2]))
	_, _, err := store.Load("other")
	requireRefusal(t, err, "reads source, not other")
}

func TestDamageIsNeverTakenForAState(t *testing.T) {
	sound := saveAll(t, nil)
	want, err := load(sound, nil)
	must(t, err)
	for name, content := range sound {
		files := maps.Clone(sound)
		delete(files, name)
		_, err := load(files, nil)
		requireRefusal(t, err, "is damaged")

		for i := range content {
			files[name] = content[:i]
			_, err := load(files, nil)
			requireRefusal(t, err, "is damaged")

			files[name] = bytes.Clone(content)
			files[name][i] ^= 1
			if got, err := load(files, nil); err == nil && !reflect.DeepEqual(got, want) {
				t.Errorf("a flipped bit at %d of %s gives %+v", i, name, got)
			}
		}
	}
	sound["state.json"] = []byte(`{"version":99}`)
	_, err = load(sound, nil)
	requireRefusal(t, err, "needs a newer plainrow")
}

func TestAFaultAtEveryFileOperation(t *testing.T) {
	for _, cipher := range []state.Cipher{nil, xor(0x55)} {
		for _, fault := range contract.AllFaults {
			at := 1
			for saveUntilFault(t, cipher, &contract.Faults{Fault: fault, At: at}) {
				at++
			}
		}
	}
}

// saveUntilFault requires the old state or the new after a fault, and that saves go on from there.
// It reports whether the saves came as far as the fault.
func saveUntilFault(t *testing.T, cipher state.Cipher, faults *contract.Faults) bool {
	all, files := checkpoints(), contract.Memory{}
	must(t, (&state.Store{Files: files}).Save(all[0]))
	store := &state.Store{Files: faults.Files(files), Cipher: cipher}
	failed := 1
	for failed < len(all) && store.Save(all[failed]) == nil {
		failed++
	}
	if faults.HasStruck() != (failed < len(all)) {
		t.Fatalf("%s call %d has gone unnoticed", faults.Name, faults.At)
	}
	if !faults.HasStruck() {
		return false
	}

	store = &state.Store{Files: files, Cipher: cipher}
	got, _, err := store.Load("source")
	if err != nil || !reflect.DeepEqual(got, all[failed-1]) && !reflect.DeepEqual(got, all[failed]) {
		t.Fatalf("%s call %d leaves %+v, %v", faults.Name, faults.At, got, err)
	}
	for _, want := range all[failed:] {
		must(t, store.Save(want))
		if got, err := load(files, cipher); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("after %s call %d, a save leaves %+v, %v", faults.Name, faults.At, got, err)
		}
	}
	return true
}

// BenchmarkSave moves the position of a state with many tables.
func BenchmarkSave(b *testing.B) {
	for name, files := range map[string]state.Files{"memory": contract.Memory{}, "folder": state.Folder{Path: b.TempDir()}} {
		b.Run(name, func(b *testing.B) {
			store, next := &state.Store{Files: files}, state.New("source")
			next.Schemas, next.Decisions = make([]byte, 1<<20), make([]byte, 100<<10)
			must(b, store.Save(next))
			b.ReportAllocs()
			for b.Loop() {
				next.Seq++
				next.Position = fmt.Append(nil, next.Seq)
				must(b, store.Save(next))
			}
		})
	}
}
