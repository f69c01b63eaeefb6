package catalog_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
	"github.com/plainrow/plainrow/internal/testenv"
)

func tomorrow() time.Time { return time.Now().Add(24 * time.Hour) }

func expire(t testing.TB, table *catalog.Table, before time.Time) *catalog.Table {
	t.Helper()
	next, err := table.Expire(t.Context(), before)
	must(t, err)
	return next
}

// model has the files that each kept snapshot should have.
type model struct {
	t      *testing.T
	random *rand.Rand
	lake   *catalog.Catalog
	table  *catalog.Table
	live   []catalog.File
	// versions and files go by the IDs of snapshots.
	versions map[int64]*catalog.Table
	files    map[int64][]catalog.File
	tags     map[int64]bool
	// stored has the paths of the files that should be in the store.
	stored map[string]bool
}

func (m *model) commit() {
	var change catalog.Change
	change.RemovesAll = m.random.IntN(25) == 0
	removes := m.random.IntN(4) == 0
	m.live = slices.DeleteFunc(slices.Clone(m.live), func(file catalog.File) bool {
		if removes && m.random.IntN(3) == 0 {
			change.Remove = append(change.Remove, file.Path)
			return true
		}
		return change.RemovesAll
	})
	for range m.random.IntN(3) {
		file := upload(m.t, m.table, catalog.Content(m.random.IntN(2)))
		file.Sequence = m.table.History[0].Sequence + 1
		change.Add = append(change.Add, file)
		m.stored[file.Path] = true
	}
	m.live = append(m.live, change.Add...)
	m.table = commit(m.t, m.table, change)
	m.versions[m.table.History[0].ID] = m.table
	m.files[m.table.History[0].ID] = m.live
}

func (m *model) tag() {
	id := m.table.History[m.random.IntN(len(m.table.History))].ID
	if _, isKnown := m.files[id]; !isKnown {
		return
	}
	m.tags[id] = true
	kind := []string{"tag", "branch"}[m.random.IntN(2)]
	setRef(m.t, m.lake, m.table, fmt.Sprint("ref", id), metadata.Ref{SnapshotID: id, Type: kind})
}

func (m *model) expire() {
	before := tomorrow()
	if len(m.tags) == 0 { // a branch would keep a history of its own
		before = m.table.History[m.random.IntN(len(m.table.History))].Time
	}
	wanted := maps.Clone(m.tags)
	for i, snapshot := range m.table.History {
		if i == 0 || !m.table.History[i-1].Time.Before(before) {
			wanted[snapshot.ID] = true
		}
	}
	m.table = expire(m.t, m.table, before)
	if m.random.IntN(3) == 0 {
		must(m.t, m.table.RemoveOrphans(m.t.Context(), tomorrow()))
	}
	needed := map[string]bool{}
	for id, files := range m.files {
		if !wanted[id] {
			delete(m.files, id)
			continue
		}
		wantFiles(m.t, m.versions[id], files...)
		for _, file := range files {
			needed[file.Path] = true
		}
	}
	for path := range m.stored {
		if exists(m.t, m.table, path) != needed[path] {
			m.t.Fatalf("%s is needed: %t, but the store differs", path, needed[path])
		}
	}
	m.stored = needed
}

func TestCommitsAndExpiryAgainstAModel(t *testing.T) {
	inEachCatalog(t, func(t *testing.T, lake *catalog.Catalog) {
		seeds := uint64(2)
		if lake.Directory() == "" {
			seeds = 1
		}
		for seed := range seeds {
			t.Log("seed", seed)
			m := &model{
				t: t, random: rand.New(rand.NewPCG(seed, 1)), lake: lake,
				versions: map[int64]*catalog.Table{}, files: map[int64][]catalog.File{},
				tags: map[int64]bool{}, stored: map[string]bool{},
			}
			m.table = commit(t, create(t, lake, schemaOf(long)), catalog.Change{})
			for step := range 80 {
				m.commit()
				if step > 40 && m.random.IntN(10) == 0 {
					m.tag()
				}
				if m.random.IntN(6) == 0 {
					m.expire()
				}
			}
			m.expire()
			wantFiles(t, reload(t, lake, m.table), m.live...)
			if count := countObjects(t, lake, m.table, ".metadata.json"); count != 11 {
				t.Errorf("%d metadata files are left", count)
			}
		}
	})
}

func TestExpiryHeedsTheTablesSettings(t *testing.T) {
	inEachCatalog(t, func(t *testing.T, lake *catalog.Catalog) {
		for setting, want := range map[string]int{
			"other=1":                                     1,
			"gc.enabled=false":                            4,
			"history.expire.min-snapshots-to-keep=3":      3,
			"history.expire.max-snapshot-age-ms=86400000": 4,
		} {
			key, value, _ := strings.Cut(setting, "=")
			table := create(t, lake, schemaOf(long))
			orphan := upload(t, table, catalog.Data)
			for range 4 {
				table = commit(t, table, catalog.Change{Properties: map[string]string{key: value}})
			}
			if expire(t, table, table.History[3].Time) != table {
				t.Errorf("with %s and nothing to expire, the table is another", setting)
			}
			table = reload(t, lake, expire(t, table, tomorrow()))
			must(t, table.RemoveOrphans(t.Context(), tomorrow()))
			if len(table.History) != want || exists(t, table, orphan.Path) != (key == "gc.enabled") {
				t.Errorf("with %s, %d snapshots are left, or the wrong files", setting, len(table.History))
			}
		}
	})
}

func TestAStaleTableRemovesNothingThatIsNeeded(t *testing.T) {
	inEachCatalog(t, func(t *testing.T, lake *catalog.Catalog) {
		table := create(t, lake, schemaOf(long))
		stale := commit(t, commit(t, table, catalog.Change{}), catalog.Change{})
		file, orphan := upload(t, table, catalog.Data), upload(t, table, catalog.Data)
		keys, err := table.NewFile(".keys")
		must(t, err)
		_, err = keys.Write([]byte(keys.Path))
		must(t, err)
		must(t, keys.Finish(t.Context()))
		file.Sequence = 3
		table = commit(t, stale, adding(file))

		if expire(t, stale, tomorrow()) != stale {
			t.Error("Expire has returned a snapshot of another writer")
		}
		must(t, stale.RemoveOrphans(t.Context(), time.Now().Add(-time.Hour)))
		if !exists(t, table, orphan.Path) {
			t.Error("a young file was removed")
		}
		must(t, stale.RemoveOrphans(t.Context(), tomorrow()))
		if exists(t, table, orphan.Path) || exists(t, table, keys.Path) || !exists(t, table, file.Path) {
			t.Error("the wrong files were removed")
		}
		wantFiles(t, table, file)

		expire(t, table, tomorrow())
		if _, err := stale.Commit(t.Context(), catalog.Change{}); !errors.Is(err, catalog.ErrConflict) {
			t.Errorf("a commit on a snapshot that has expired: %v", err)
		}
	})
}

func TestAFileThatAnotherProgramBringsBackIsKept(t *testing.T) {
	t.Parallel()
	lake := connect(t, t.TempDir())
	table := create(t, lake, schemaOf(long))
	file := upload(t, table, catalog.Data)
	table = commit(t, table, adding(file))
	table = commit(t, table, catalog.Change{RemovesAll: true})
	commit(t, table, adding(file))
	editMetadata(t, lake, table, func(members map[string]any) {
		delete(members["snapshots"].([]any)[2].(map[string]any)["summary"].(map[string]any), "engine-name")
		members["properties"] = map[string]string{"history.expire.min-snapshots-to-keep": "2"}
	})
	table = expire(t, reload(t, lake, table), tomorrow())
	if len(table.History) != 2 || !exists(t, table, file.Path) {
		t.Errorf("%d snapshots are left, or the file is gone", len(table.History))
	}
}

func TestATableStaysBounded(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	lake := connect(t, t.TempDir())
	table := create(t, lake, schemaOf(long))
	for i := range 1000 {
		table = commit(t, table, adding(catalog.File{Path: fmt.Sprint(i)}))
		if i%20 == 19 {
			table = expire(t, table, tomorrow())
		}
	}
	files, err := table.Files(t.Context())
	must(t, err)
	left, err := os.ReadDir(filepath.Join(folderOf(lake, table), "metadata"))
	must(t, err)
	last, err := os.ReadFile(lastVersion(t, lake, table))
	must(t, err)
	if len(files) != 1000 || len(left) > 45 || len(last) > 5000 || !json.Valid(last) {
		t.Errorf("%d files are listed by %d others, and the metadata has %d bytes", len(files), len(left), len(last))
	}
}
