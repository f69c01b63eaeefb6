package files

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/record"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// watchSyncs returns the length that each file had at its last sync, which is all that a power cut would leave.
func watchSyncs(t *testing.T) *sync.Map {
	lengths := new(sync.Map)
	syncFile = func(file *os.File) error {
		info, err := file.Stat()
		if err == nil {
			lengths.Store(file.Name(), info.Size())
		}
		return err
	}
	t.Cleanup(func() { syncFile = (*os.File).Sync })
	return lengths
}

// TestManyTablesThroughCrashes writes more tables than there are open files, and crashes at random.
func TestManyTablesThroughCrashes(t *testing.T) {
	rng, synced := rand.New(rand.NewPCG(1, 2)), watchSyncs(t)
	options := Options{Path: t.TempDir(), Extension: ".txt", MaxSize: 1 << 20, MaxAge: time.Hour}
	var layouts []*record.Layout
	for n := range 4 * mostOpenFiles {
		layouts = append(layouts, &record.Layout{Table: &change.Table{Database: "d", Name: fmt.Sprint("t", n)}})
	}
	s, runs, seq := newWriter(options), 1, int64(0)
	var stored json.RawMessage
	written, committed := map[string]string{}, map[string]string{}
	checkpoint := func() {
		var err error
		stored, err = s.Prepare(t.Context())
		must(t, err)
		for _, p := range s.parts {
			if length, _ := synced.Load(s.hiddenPath(p)); length != p.Size {
				t.Fatalf("%s has %d bytes in the checkpoint, and %v are synced", p.Folder, p.Size, length)
			}
		}
		must(t, s.Publish(t.Context()))
		committed = maps.Clone(written)
	}
	crash := func() {
		must(t, s.Close())
		s, written = newWriter(options), maps.Clone(committed)
		runs++
		must(t, s.Restore(t.Context(), stored))
	}
	for range 60 {
		var set record.Set
		for range 200 {
			layout := layouts[rng.IntN(len(layouts))]
			seq++
			set.Data = fmt.Appendln(set.Data, seq)
			set.Runs = append(set.Runs, record.Run{Layout: layout, FirstSeq: seq, End: len(set.Data)})
			written[layout.Table.String()] += fmt.Sprintln(seq)
		}
		must(t, s.Write(t.Context(), &set))
		switch rng.IntN(12) {
		case 0:
			crash()
		case 1, 2, 3:
			checkpoint()
		}
		open := 0
		for _, p := range s.parts {
			if p.file != nil {
				open++
			}
		}
		if open > mostOpenFiles {
			t.Fatalf("%d files are open", open)
		}
	}
	crash()
	checkpoint()

	for _, layout := range layouts {
		table := layout.Table.String()
		files, err := filepath.Glob(filepath.Join(options.Path, table, "*"))
		must(t, err)
		got := ""
		for _, file := range files {
			content, err := os.ReadFile(file)
			must(t, err)
			got += string(content)
		}
		if got == "" || got != committed[table] || len(files) >= runs {
			t.Errorf("after %d runs, %s has %q in %d files, want %q", runs, table, got, len(files), committed[table])
		}
	}
}

func TestRecordsKeepTheirOrderPastTheBuffer(t *testing.T) {
	s := newWriter(Options{Path: t.TempDir(), Extension: ".txt", MaxSize: 1 << 30})
	write := func(table string, data []byte) {
		layout := &record.Layout{Table: &change.Table{Database: "d", Name: table}}
		must(t, s.Write(t.Context(), &record.Set{Data: data, Runs: []record.Run{{Layout: layout, End: len(data)}}}))
	}
	for n := range mostOpenFiles {
		write(fmt.Sprint(n), []byte("x"))
	}
	var want []byte
	for n, size := range []int{1, bufferBytes - 1, 1, bufferBytes + 1, 2, 3} {
		data := bytes.Repeat([]byte{byte(n)}, size)
		write("late", data)
		want = append(want, data...)
	}
	_, err := s.Prepare(t.Context())
	must(t, err)
	must(t, s.Publish(t.Context()))
	got, err := os.ReadFile(filepath.Join(s.options.Path, "d.late", "part-0000000000000000.txt"))
	if !bytes.Equal(got, want) {
		t.Errorf("the file has %d bytes that are not the %d written: %v", len(got), len(want), err)
	}
}

func TestATableThatNoLongerComesIsForgotten(t *testing.T) {
	s := newWriter(Options{Path: t.TempDir(), Extension: ".txt", MaxSize: 1 << 20})
	layout := &record.Layout{Table: &change.Table{Database: "d", Name: "t"}}
	must(t, s.Write(t.Context(), &record.Set{Data: []byte("1\n"), Runs: []record.Run{{Layout: layout, End: 2}}}))
	for range 2 {
		_, err := s.Prepare(t.Context())
		must(t, err)
		must(t, s.Publish(t.Context()))
	}
	if len(s.parts)+len(s.growing)+len(s.renamed)+s.openFiles > 0 || s.touched[:1][0] != nil {
		t.Errorf("the sink still holds %+v", s)
	}
}
