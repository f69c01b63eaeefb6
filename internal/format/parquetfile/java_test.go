//go:build peers

package parquetfile

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// Spark, Flink and Trino compact a table into such files.
func TestJavaReadsAndWritesTheSame(t *testing.T) {
	const spark = "../../../test/spark/"
	testenv.SkipIfShort(t)
	jars, err := testenv.Jars(spark + "pom.xml")
	must(t, err)
	s := newSample(7, everyField(), 2000)
	file, _ := s.write(t, Zstd)
	source, folder := filepath.Join(t.TempDir(), "source.parquet"), t.TempDir()
	must(t, os.WriteFile(source, file, 0o600))
	java := exec.Command("java", "-XX:TieredStopAtLevel=1", "-cp", jars, spark+"Rewrite.java", source, folder)
	if said, err := java.CombinedOutput(); err != nil {
		t.Fatalf("%v: %.3000s", err, said)
	}
	written, err := os.ReadDir(folder)
	if err != nil || len(written) != 10 {
		t.Fatalf("%d files: %v", len(written), err)
	}
	for _, entry := range written {
		t.Run(entry.Name(), func(t *testing.T) {
			file, err := os.ReadFile(filepath.Join(folder, entry.Name()))
			must(t, err)
			for _, stride := range []int{1, 7, 600} {
				s.check(t, file, stride)
			}
			readDamaged(s.fields, file, 30)
		})
	}
}
