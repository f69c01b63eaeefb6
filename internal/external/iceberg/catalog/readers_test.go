package catalog_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/testenv"
)

func output(t *testing.T, program string, arguments ...string) []string {
	t.Helper()
	var complaints bytes.Buffer
	command := exec.CommandContext(t.Context(), program, arguments...)
	command.Stderr = &complaints
	printed, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &complaints)
	}
	return strings.Split(strings.TrimSpace(string(printed)), "\n")
}

// partitionedTable has a file of rows for each value, one of deletes for the last, and a spare one.
func partitionedTable(t *testing.T, lake *catalog.Catalog, name string, c partitionCase) (*catalog.Table, []catalog.File) {
	spec := []catalog.PartitionField{{SourceID: 2, Transform: c.transform}}
	table, err := lake.Create(t.Context(), lake.Place("shop", name), schemaOf(long, c.kind), spec, nil)
	must(t, err)
	var files []catalog.File
	for i, value := range append([]iceberg.Literal{nil, nil}, c.values...) {
		partition := catalog.NewPartition(table.SpecID, []iceberg.Literal{value})
		files = append(files, catalog.File{Path: fmt.Sprintf("/%d.parquet", i), Rows: 1, Partition: partition, Sequence: 1})
	}
	files[0].Path = spare
	added := slices.Clone(files)
	for i := range added {
		added[i].Columns = []catalog.ColumnMetrics{{ID: 1, Values: 1, Nulls: 1}}
	}
	deletes := files[len(files)-1]
	deletes.Content, deletes.Path, deletes.Sequence = catalog.PositionDeletes, "/deletes.parquet", 2
	return commit(t, commit(t, table, adding(added...)), adding(deletes)), append(files, deletes)
}

const spare = "/spare.parquet"

func TestJavaAndPlainrowTakeTurns(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	jars, err := testenv.Jars("../../../../test/iceberg/pom.xml")
	must(t, err)
	lake := connect(t, filepath.Join(t.TempDir(), "a b#c%41"))
	arguments := []string{"-XX:TieredStopAtLevel=1", "-cp", jars, "testdata/Rewrite.java", lake.Directory()}
	files := map[*catalog.Table][]catalog.File{}
	for i, c := range partitionCases(t) {
		if _, isFixed := c.kind.(iceberg.FixedType); isFixed {
			continue // Java's reader of manifests takes Avro's fixed for bytes with a length
		}
		table, added := partitionedTable(t, lake, fmt.Sprint("t", i), c)
		files[table] = added
		arguments = append(arguments, table.Name.Table)
	}
	before := output(t, "java", arguments...)
	for _, line := range []string{
		"/2.parquet t0 c_x202_1000=-2147483648 1 {1=1} 0",
		"/3.parquet t9 c_x202_1000=1969-12-31T23%3A59%3A59.999999 1 {1=1} 1",
		"/2.parquet t11 c_x202_day_1000=1969-12-31 1 {1=1} 0",
		"/2.parquet t18 c_x202_1000=-9999999.99 1 {1=1} 0",
	} {
		if !slices.Contains(before, line) {
			t.Errorf("Java does not see %s in\n%s", line, strings.Join(before, "\n"))
		}
	}
	for old, added := range files {
		table := reload(t, lake, old)
		wantFiles(t, table, added...)
		expire(t, commit(t, table, catalog.Change{Remove: []string{spare}}), tomorrow())
	}
	before = slices.DeleteFunc(before, func(line string) bool { return strings.HasPrefix(line, spare) })
	if after := output(t, "java", arguments...); !slices.Equal(after, before) {
		t.Errorf("Java sees\n%s\nwhere it saw\n%s", strings.Join(after, "\n"), strings.Join(before, "\n"))
	}
}

func TestPyIcebergReadsTheMetadata(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	python, err := testenv.PyIceberg()
	must(t, err)
	const script = `import sys
from pyiceberg.expressions import EqualTo
from pyiceberg.table import StaticTable
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import StringType
for folder in sys.argv[1:]:
    table = StaticTable.from_metadata(folder)
    tasks = list(table.scan().plan_files())
    if table.schema().find_type(2) == StringType() and table.spec().fields[0].transform == IdentityTransform():
        assert len(list(table.scan(EqualTo("c 2", "")).plan_files())) == 1
    print(len(table.snapshots()), len(tasks), sum(len(task.delete_files) for task in tasks))`
	arguments := []string{"-c", script}
	var want []string
	root := t.TempDir()
	for i, c := range partitionCases(t) {
		lake := connect(t, filepath.Join(root, []string{"plain", "湖:é", "a b#c?d%41;"}[i%3]))
		table, files := partitionedTable(t, lake, fmt.Sprint("表", i), c)
		change := catalog.Change{Remove: []string{spare}}
		if c.wider != nil {
			change.Schema = schemaOf(long, c.wider)
		}
		table = expire(t, commit(t, table, change), tomorrow())
		arguments = append(arguments, folderOf(lake, table))
		want = append(want, fmt.Sprint(1, len(files)-2, 1))
	}
	if got := output(t, python, arguments...); !slices.Equal(got, want) {
		t.Errorf("PyIceberg sees %q, want %q", got, want)
	}
}
