package catalog_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t testing.TB, address string) *catalog.Catalog {
	t.Helper()
	parsed, err := catalog.Parse(address, catalog.Options{SpillDir: t.TempDir()})
	must(t, err)
	lake, err := parsed.Connect(t.Context(), nil)
	must(t, err)
	return lake
}

// inEachCatalog runs a test against both kinds of catalog.
func inEachCatalog(t *testing.T, test func(*testing.T, *catalog.Catalog)) {
	t.Parallel()
	t.Run("folder", func(t *testing.T) { test(t, connect(t, t.TempDir())) })
	t.Run("rest", func(t *testing.T) { test(t, connect(t, restAddress(t, pool.Seaweed(t).CatalogURL()))) })
}

var pool testenv.Pool

func TestMain(m *testing.M) {
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	_ = os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	_ = os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	defer func() { _ = pool.Close() }()
	m.Run()
}

// restAddress is that of SeaweedFS's catalog, or of a server in front of it.
func restAddress(t testing.TB, server string) string {
	return server + "?" + url.Values{
		"warehouse":            {"s3://" + testenv.SeaweedWarehouse + "/"},
		"s3.endpoint":          {pool.Seaweed(t).Endpoint()},
		"s3.access-key-id":     {testenv.SeaweedKeyID},
		"s3.secret-access-key": {testenv.SeaweedSecret},
	}.Encode()
}

func schemaOf(types ...iceberg.Type) *iceberg.Schema {
	var fields []iceberg.NestedField
	for i, kind := range types {
		if kind != nil {
			fields = append(fields, iceberg.NestedField{ID: i + 1, Name: fmt.Sprint("c ", i+1), Type: kind})
		}
	}
	return iceberg.NewSchema(0, fields...)
}

var (
	integer = iceberg.PrimitiveTypes.Int32
	long    = iceberg.PrimitiveTypes.Int64
	text    = iceberg.PrimitiveTypes.String
)

func create(t testing.TB, lake *catalog.Catalog, schema *iceberg.Schema, spec ...catalog.PartitionField) *catalog.Table {
	t.Helper()
	table, err := lake.Create(t.Context(), lake.Place("shop", uuid.NewString()), schema, spec, nil)
	must(t, err)
	return table
}

func reload(t testing.TB, lake *catalog.Catalog, table *catalog.Table) *catalog.Table {
	t.Helper()
	loaded, err := lake.Load(t.Context(), table.Name)
	must(t, err)
	return loaded
}

func commit(t testing.TB, table *catalog.Table, change catalog.Change) *catalog.Table {
	t.Helper()
	next, err := table.Commit(t.Context(), change)
	must(t, err)
	return next
}

// upload writes a file whose content is its own path.
func upload(t testing.TB, table *catalog.Table, content catalog.Content) catalog.File {
	t.Helper()
	file, err := table.NewFile(".parquet")
	must(t, err)
	defer file.Abort()
	_, err = io.WriteString(file, file.Path)
	must(t, err)
	must(t, file.Finish(t.Context()))
	return catalog.File{Content: content, Path: file.Path, Size: file.Size(), Rows: 10}
}

func adding(files ...catalog.File) catalog.Change { return catalog.Change{Add: files} }

func exists(t testing.TB, table *catalog.Table, path string) bool {
	t.Helper()
	data := make([]byte, len(path))
	file, err := table.Open(t.Context(), path, int64(len(data)))
	if err == nil {
		defer func() { _ = file.Close() }()
		_, err = file.ReadAt(data, 0)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	if string(data) != path {
		t.Fatalf("%s has %q: %v", path, data, err)
	}
	return true
}

func wantFiles(t testing.TB, table *catalog.Table, want ...catalog.File) {
	t.Helper()
	got, err := table.Files(t.Context())
	must(t, err)
	byPath := func(a, b catalog.File) int { return cmp.Compare(a.Path, b.Path) }
	got = slices.SortedFunc(slices.Values(got), byPath)
	want = slices.SortedFunc(slices.Values(want), byPath)
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("the files are\n%+v, want\n%+v", got, want)
	}
}

func wantSummary(t *testing.T, table *catalog.Table, want string) {
	t.Helper()
	for pair := range strings.FieldsSeq(want) {
		key, value, _ := strings.Cut(pair, "=")
		if got := table.History[0].Summary[key]; got != value {
			t.Errorf("snapshot %d has %s=%s, want %s", table.History[0].Sequence, key, got, value)
		}
	}
}

func TestCommits(t *testing.T) {
	inEachCatalog(t, func(t *testing.T, lake *catalog.Catalog) {
		if missing, err := lake.Load(t.Context(), lake.Place("none", "none")); missing != nil || err != nil {
			t.Fatalf("a missing table: %v, %v", missing, err)
		}
		table := create(t, lake, schemaOf(long))
		if _, err := lake.Create(t.Context(), table.Name, table.Schema, nil, nil); !errors.Is(err, catalog.ErrConflict) {
			t.Errorf("a second Create: %v", err)
		}
		wantFiles(t, table)

		a, b := upload(t, table, catalog.Data), upload(t, table, catalog.Data)
		deletes, merged := upload(t, table, catalog.PositionDeletes), upload(t, table, catalog.Data)
		a.Sequence, b.Sequence, deletes.Sequence, merged.Sequence = 1, 2, 2, 3
		table = commit(t, table, catalog.Change{
			Add:        []catalog.File{a},
			Properties: map[string]string{"owner": "me"},
			Summary:    map[string]string{"position": "7"},
		})
		wantSummary(t, table, "operation=append position=7 added-records=10 total-records=10 total-delete-files=0")
		table = commit(t, table, adding(b, deletes))
		wantSummary(t, table, "operation=overwrite total-records=20 total-position-deletes=10 total-data-files=2")
		wantFiles(t, reload(t, lake, table), a, b, deletes)

		table = commit(t, table, catalog.Change{
			Add: []catalog.File{merged}, Remove: []string{a.Path, deletes.Path}, KeepsRows: true,
		})
		wantSummary(t, table, "operation=replace deleted-data-files=1 removed-delete-files=1 total-position-deletes=0")
		wantFiles(t, table, b, merged)
		if _, err := table.Commit(t.Context(), catalog.Change{Remove: []string{a.Path}}); err == nil {
			t.Error("a file was removed twice")
		}
		table = commit(t, table, catalog.Change{RemovesAll: true})
		wantSummary(t, table, "operation=delete deleted-records=20 total-records=0 total-files-size=0")
		table = reload(t, lake, commit(t, table, catalog.Change{}))
		wantFiles(t, table)
		if len(table.History) != 5 || table.History[0].Parent != table.History[1].ID || table.Properties["owner"] != "me" {
			t.Errorf("the table is %+v", table)
		}

		unused := upload(t, table, catalog.Data)
		table.Discard(t.Context(), []string{unused.Path})
		if exists(t, table, unused.Path) || !exists(t, table, a.Path) {
			t.Error("Discard has not removed its file alone")
		}
	})
}

func TestStaleCommitsConflict(t *testing.T) {
	inEachCatalog(t, func(t *testing.T, lake *catalog.Catalog) {
		table := create(t, lake, schemaOf(long))
		var stale []*catalog.Table
		for range 15 { // more than the metadata files that are kept
			stale = append(stale, table)
			table = commit(t, table, catalog.Change{})
		}
		for i, old := range stale {
			if _, err := old.Commit(t.Context(), catalog.Change{}); !errors.Is(err, catalog.ErrConflict) {
				t.Errorf("on version %d: %v", i+1, err)
			}
		}
	})
}

// SeaweedFS's catalog would fail this: it checks and writes in two steps.
func TestRacingWritersLoseNothing(t *testing.T) {
	t.Parallel()
	lake := connect(t, t.TempDir())
	const writers, each = 4, 8
	table := create(t, lake, schemaOf(long))
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for done := 0; done < each; {
				latest, err := lake.Load(t.Context(), table.Name)
				if err == nil {
					_, err = latest.Commit(t.Context(), adding(catalog.File{Path: fmt.Sprint(writer, "-", done)}))
				}
				if err == nil {
					done++
				} else if !errors.Is(err, catalog.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	files, err := reload(t, lake, table).Files(t.Context())
	if err != nil || len(files) != writers*each {
		t.Errorf("%d files are left of %d: %v", len(files), writers*each, err)
	}
}

func decimal(t *testing.T, digits string, kind iceberg.Type) iceberg.Literal {
	value, err := iceberg.StringLiteral(digits).To(kind)
	must(t, err)
	return value
}

type partitionCase struct {
	kind, wider iceberg.Type
	transform   string
	values      []iceberg.Literal
}

func partitionCases(t *testing.T) []partitionCase {
	types := iceberg.PrimitiveTypes
	money := iceberg.DecimalTypeOf(9, 2)
	numbers := []iceberg.Literal{iceberg.Int32Literal(math.MinInt32), iceberg.Int32Literal(0)}
	instants := []iceberg.Literal{iceberg.TimestampLiteral(-62135596800000000), iceberg.TimestampLiteral(-1)}
	return []partitionCase{
		{integer, long, "identity", numbers},
		{integer, long, "truncate[8]", numbers},
		{long, nil, "identity", []iceberg.Literal{iceberg.Int64Literal(math.MaxInt64)}},
		{text, nil, "bucket[16]", []iceberg.Literal{iceberg.Int32Literal(15)}},
		{text, nil, "identity", []iceberg.Literal{iceberg.StringLiteral(""), iceberg.StringLiteral("null,é\x00")}},
		{types.Bool, nil, "identity", []iceberg.Literal{iceberg.BoolLiteral(true), iceberg.BoolLiteral(false)}},
		{types.Float32, types.Float64, "identity", []iceberg.Literal{
			iceberg.Float32Literal(0.1), iceberg.Float32Literal(math.NaN()), iceberg.Float32Literal(math.Inf(-1)),
		}},
		{types.Date, nil, "identity", []iceberg.Literal{iceberg.DateLiteral(-719162), iceberg.DateLiteral(2932896)}},
		{types.Time, nil, "identity", []iceberg.Literal{iceberg.TimeLiteral(86399999999)}},
		{types.Timestamp, nil, "identity", instants},
		{types.TimestampTz, nil, "identity", instants},
		{types.TimestampTz, nil, "day", []iceberg.Literal{iceberg.Int32Literal(-1), iceberg.DateLiteral(20000)}},
		{types.Timestamp, nil, "hour", numbers},
		{types.Date, nil, "month", numbers},
		{types.Date, nil, "year", numbers},
		{types.UUID, nil, "identity", []iceberg.Literal{iceberg.UUIDLiteral{1}, iceberg.UUIDLiteral{200}}},
		{types.Binary, nil, "identity", []iceberg.Literal{iceberg.BinaryLiteral{}, iceberg.BinaryLiteral{0, 255}}},
		{iceberg.FixedTypeOf(2), nil, "identity", []iceberg.Literal{iceberg.FixedLiteral{0, 255}}},
		{money, iceberg.DecimalTypeOf(38, 2), "identity", []iceberg.Literal{
			decimal(t, "-9999999.99", money), decimal(t, "1.28", money), decimal(t, "0.00", money),
		}},
		{long, nil, "void", nil},
	}
}

func TestPartitionValuesSurviveSchemaChanges(t *testing.T) {
	inEachCatalog(t, func(t *testing.T, lake *catalog.Catalog) {
		for _, c := range partitionCases(t) {
			t.Run(fmt.Sprint(c.transform, " of ", c.kind), func(t *testing.T) {
				table := create(t, lake, schemaOf(long, c.kind), catalog.PartitionField{SourceID: 2, Transform: c.transform})
				var files []catalog.File
				for i, value := range append([]iceberg.Literal{nil, nil, nil}, c.values...) {
					partition := catalog.NewPartition(table.SpecID, []iceberg.Literal{value})
					files = append(files, catalog.File{Path: fmt.Sprint(i), Partition: partition, Sequence: 1})
				}
				table = commit(t, table, adding(files...))
				wantFiles(t, table, files...)

				// Each removal rewrites the manifest.
				wider := schemaOf(long, cmp.Or(c.wider, c.kind))
				table = commit(t, table, catalog.Change{Schema: wider, Remove: []string{"0"}})
				wantFiles(t, table, files[1:]...)
				table = commit(t, table, catalog.Change{Schema: schemaOf(long), Spec: &[]catalog.PartitionField{}})
				deletes := files[len(files)-1]
				deletes.Content, deletes.Path, deletes.Sequence = catalog.PositionDeletes, "deletes", 4
				table = commit(t, table, catalog.Change{Add: []catalog.File{deletes}, Remove: []string{"1"}})
				wantFiles(t, reload(t, lake, table), append(files[2:], deletes)...)
			})
		}
	})
}

func TestTwoPartitionFieldsOfOneType(t *testing.T) {
	t.Parallel()
	lake := connect(t, t.TempDir())
	spec := []catalog.PartitionField{{SourceID: 1, Transform: "identity"}, {SourceID: 2, Transform: "identity"}}
	table := create(t, lake, schemaOf(iceberg.UUIDType{}, iceberg.UUIDType{}), spec...)
	values := []iceberg.Literal{iceberg.UUIDLiteral(uuid.New()), iceberg.UUIDLiteral(uuid.New())}
	file := catalog.File{Path: "a", Partition: catalog.NewPartition(0, values), Sequence: 1}
	table = commit(t, table, adding(file, catalog.File{Path: "b", Partition: file.Partition}))
	wantFiles(t, commit(t, table, catalog.Change{Remove: []string{"b"}}), file)

	money := iceberg.DecimalTypeOf(9, 2)
	_, err := lake.Create(t.Context(), orders, schemaOf(money, money), spec, nil)
	wantError(t, err, "only one decimal column")
}

func TestSchemasAndSpecsAreReused(t *testing.T) {
	inEachCatalog(t, func(t *testing.T, lake *catalog.Catalog) {
		table := create(t, lake, schemaOf(long))
		first := table.Schema
		spec := []catalog.PartitionField{{SourceID: 2, Transform: "bucket[4]"}}
		file := catalog.File{Path: "a", Sequence: 1}
		file.Partition = catalog.NewPartition(catalog.NewSpec, []iceberg.Literal{iceberg.Int32Literal(3)})
		table = commit(t, table, catalog.Change{Schema: schemaOf(long, text), Spec: &spec, Add: []catalog.File{file}})
		file.Partition.Spec = table.SpecID
		wantFiles(t, table, file)
		if _, err := table.Commit(t.Context(), catalog.Change{Schema: first}); err == nil {
			t.Error("the partition's column was dropped")
		}
		table = commit(t, table, catalog.Change{Schema: first, Spec: &[]catalog.PartitionField{}})
		table = reload(t, lake, table)
		if table.Schema.ID != first.ID || table.SpecID != 0 || len(table.Specs) != 2 || table.LastColumnID != 2 {
			t.Errorf("the table is %+v", table)
		}
	})
}
