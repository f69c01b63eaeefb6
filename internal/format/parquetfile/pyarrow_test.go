package parquetfile

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/testenv"
)

// What PyArrow writes again is what it has read, so one comparison judges both the writer and the reader.
func TestPyArrowReadsAndWritesTheSame(t *testing.T) {
	testenv.SkipIfShort(t)
	python, err := testenv.CondaProgram("python", "python=3.13", "pyarrow-core", "libparquet")
	must(t, err)
	s := newSample(7, everyField(), 2000)
	file, _ := s.write(t, Zstd)
	source, folder := filepath.Join(t.TempDir(), "source.parquet"), t.TempDir()
	must(t, os.WriteFile(source, file, 0o600))
	if said, err := exec.Command(python, "testdata/judge.py", source, folder).CombinedOutput(); err != nil {
		t.Fatalf("%v: %.3000s", err, said)
	}
	moment := &sample{
		fields: []Field{{ID: 1, Type: change.Type{Kind: change.Instant, Scale: 6}}},
		rows:   [][]change.Value{{{Int: -1, Nanos: 999e6}}},
	}
	written, err := os.ReadDir(folder)
	if err != nil || len(written) != 12 {
		t.Fatalf("%d files: %v", len(written), err)
	}
	for _, entry := range written {
		t.Run(entry.Name(), func(t *testing.T) {
			file, err := os.ReadFile(filepath.Join(folder, entry.Name()))
			must(t, err)
			if entry.Name() == "unsigned" {
				if readAll(numbered(int64Type), file, nil) == nil {
					t.Error("a uint64 was read as an int64")
				}
				return
			}
			if filepath.Ext(entry.Name()) == ".moment" {
				moment.check(t, file, 1)
				return
			}
			for _, stride := range []int{1, 7, 600} {
				s.check(t, file, stride)
			}
			readDamaged(s.fields, file, 30)
		})
	}
}
