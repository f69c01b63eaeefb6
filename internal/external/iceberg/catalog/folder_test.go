package catalog_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
)

func folderOf(lake *catalog.Catalog, table *catalog.Table) string {
	return filepath.Join(lake.Directory(), table.Name.Namespace, table.Name.Table)
}

func hintOf(lake *catalog.Catalog, table *catalog.Table) string {
	return filepath.Join(folderOf(lake, table), "metadata", "version-hint.text")
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func write(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func lastVersion(t testing.TB, lake *catalog.Catalog, table *catalog.Table) string {
	return filepath.Join(folderOf(lake, table), "metadata", "v"+read(t, hintOf(lake, table))+".metadata.json")
}

// editMetadata commits a version as another program would.
func editMetadata(t testing.TB, lake *catalog.Catalog, table *catalog.Table, edit func(map[string]any)) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(read(t, lastVersion(t, lake, table))))
	decoder.UseNumber()
	var members map[string]any
	must(t, decoder.Decode(&members))
	edit(members)
	data, err := json.Marshal(members)
	must(t, err)
	number, err := strconv.Atoi(read(t, hintOf(lake, table)))
	must(t, err)
	write(t, hintOf(lake, table), strconv.Itoa(number+1))
	write(t, lastVersion(t, lake, table), string(data))
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func TestOnlyAWriterRepairsTheHint(t *testing.T) {
	t.Parallel()
	lake := connect(t, t.TempDir())
	table := commit(t, create(t, lake, schemaOf(long)), catalog.Change{})
	hint := hintOf(lake, table)
	for _, left := range []string{"1", "", "7"} {
		write(t, hint, left)
		if len(reload(t, lake, table).History) != 1 || read(t, hint) != left {
			t.Errorf("with the hint %q, a reader has missed the commit or changed the hint", left)
		}
		writer := connect(t, lake.Directory())
		writer.RepairOnLoad()
		if reload(t, writer, table); read(t, hint) != "2" {
			t.Errorf("the hint %q has become %q", left, read(t, hint))
		}
	}
}

func TestWhatOthersHaveWrittenIsKept(t *testing.T) {
	t.Parallel()
	lake := connect(t, t.TempDir())
	table := commit(t, create(t, lake, schemaOf(long, text)), catalog.Change{})
	editMetadata(t, lake, table, func(members map[string]any) {
		members["statistics"] = json.RawMessage(`[{"snapshot-id":9007199254740993}]`)
		members["snapshots"].([]any)[0].(map[string]any)["key-id"] = "k"
		members["refs"].(map[string]any)["main"].(map[string]any)["min-snapshots-to-keep"] = 5
		members["sort-orders"] = json.RawMessage(`[{"order-id":1,"fields":[` +
			`{"source-id":2,"transform":"identity","direction":"asc","null-order":"nulls-first"}]}]`)
		members["default-sort-order-id"] = 1
	})
	table = commit(t, table, catalog.Change{})
	written := read(t, lastVersion(t, lake, table))
	for _, part := range []string{
		`9007199254740993`, `"key-id":"k"`, `"min-snapshots-to-keep":5`, `nulls-first`, `"default-sort-order-id":1`,
	} {
		if !strings.Contains(written, part) {
			t.Errorf("%s is missing from %s", part, written)
		}
	}
	commit(t, table, catalog.Change{Schema: schemaOf(long)})
	if !strings.Contains(read(t, lastVersion(t, lake, table)), `"default-sort-order-id":0`) {
		t.Error("the table is sorted by a column that it does not have")
	}
}

func TestACompressedVersionIsRead(t *testing.T) {
	t.Parallel()
	lake := connect(t, t.TempDir())
	table := create(t, lake, schemaOf(long))
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(read(t, lastVersion(t, lake, table))))
	must(t, errors.Join(err, writer.Close()))
	write(t, filepath.Join(folderOf(lake, table), "metadata", "v2.gz.metadata.json"), packed.String())
	if commit(t, table, catalog.Change{}); read(t, hintOf(lake, table)) != "3" {
		t.Errorf("the hint is %s", read(t, hintOf(lake, table)))
	}
}

func TestAVersionThatJavaReplacesIsAConflict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake := connect(t, t.TempDir())
		table := create(t, lake, schemaOf(long))
		commit(t, table, catalog.Change{})
		// Java has found the name free, and is about to rename its file.
		second := lastVersion(t, lake, table)
		temporary := filepath.Join(filepath.Dir(second), uuid.NewString()+".metadata.json")
		must(t, os.Rename(second, temporary))
		must(t, os.Chtimes(temporary, time.Now(), time.Now()))

		outcome := make(chan error)
		go func() {
			_, err := table.Commit(t.Context(), catalog.Change{})
			outcome <- err
		}()
		synctest.Wait()
		must(t, os.Rename(temporary, second))
		if err := <-outcome; !errors.Is(err, catalog.ErrConflict) {
			t.Errorf("got %v", err)
		}
	})
}

func TestTablesThatAreNotOursToChangeAreRefused(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	lake := connect(t, filepath.Join(root, "old"))
	table := create(t, lake, schemaOf(long))
	loadFrom := func(folder string) error {
		_, err := connect(t, filepath.Join(root, folder)).Load(t.Context(), table.Name)
		return err
	}
	must(t, os.Symlink("old", filepath.Join(root, "link")))
	must(t, loadFrom("link"))
	must(t, os.CopyFS(filepath.Join(root, "copy"), os.DirFS(lake.Directory())))
	wantError(t, loadFrom("copy"), "moved or copied")

	first := lastVersion(t, lake, table)
	must(t, os.Rename(first, filepath.Join(filepath.Dir(first), "00000-"+uuid.NewString()+".metadata.json")))
	wantError(t, loadFrom("old"), "another kind of catalog")
	write(t, first, `{"format-version": 3}`)
	wantError(t, loadFrom("old"), "only with version 2")

	_, err := lake.Load(t.Context(), catalog.Name{Namespace: "..", Table: "copy"})
	wantError(t, err, "cannot be the name of a folder")
}

func TestNothingOutsideTheTableIsRemoved(t *testing.T) {
	t.Parallel()
	lake := connect(t, t.TempDir())
	table := create(t, lake, schemaOf(long))
	own := upload(t, table, catalog.Data)
	outside := filepath.Join(lake.Directory(), "outside.parquet")
	foreign := filepath.Join(folderOf(lake, table), "data", uuid.Must(uuid.NewV7()).String()+".parquet")
	write(t, outside, outside)
	write(t, foreign, foreign)

	table.Discard(t.Context(), []string{outside, folderOf(lake, table) + "/data/../../../outside.parquet"})
	table = commit(t, table, adding(catalog.File{Path: outside}))
	table = expire(t, commit(t, table, catalog.Change{RemovesAll: true}), tomorrow())
	must(t, table.RemoveOrphans(t.Context(), tomorrow()))
	if !exists(t, table, outside) || !exists(t, table, foreign) || exists(t, table, own.Path) {
		t.Error("the wrong files were removed")
	}
}

func TestAnyNameHasItsOwnPlace(t *testing.T) {
	inEachCatalog(t, func(t *testing.T, lake *catalog.Catalog) {
		if place := lake.Place("shop_1", "orders"); place.String() != "shop_1.orders" {
			t.Errorf("a plain name has become %s", place)
		}
		// Places are stored, so they must never change.
		if got := lake.Place("a", "Order Items").Table; got != "order_items_xdbc868c61e8b" {
			t.Errorf("got %s", got)
		}
		want := "_hr.EMPLOYEES"
		if lake.Directory() == "" {
			want = "hr.employees"
		}
		if got := lake.Place("_hr", "EMPLOYEES").String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		names := []string{
			"", ".", "..", "a/b", `a\b`, "a%2Fb", "a#b", "a?b", "a:b", "a b", "a.b", "A_B", "_a", "订单", "nul", "\xff\x00",
			strings.Repeat("n", 300), strings.Repeat("n", 301), lake.Place("", "a b").Table,
		}
		for i, name := range names {
			place := lake.Place(name, name)
			table, err := lake.Create(t.Context(), place, schemaOf(long), nil, map[string]string{"n": fmt.Sprint(i)})
			must(t, err)
			if file := upload(t, table, catalog.Data); !exists(t, reload(t, lake, table), file.Path) {
				t.Errorf("%q at %s has lost its file", name, place)
			}
		}
	})
}
