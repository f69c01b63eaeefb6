//go:build peers

package test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

func TestSparkReadsAvro(t *testing.T) { readWithSpark(t, "avro") }

func TestSparkReadsParquet(t *testing.T) { readWithSpark(t, "parquet") }

func readWithSpark(t *testing.T, format string) {
	jars, err := testenv.Jars("spark/pom.xml")
	must(t, err)
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		folder := t.TempDir()
		_, cases := writeAllTypes(t, server, []string{"--to", format + "=" + folder})
		tables, err := filepath.Glob(filepath.Join(folder, "*.t*"))
		must(t, err)
		spark := exec.Command("java", append([]string{"-XX:TieredStopAtLevel=1", "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED", "-cp", jars, "spark/Read.java", format}, tables...)...)
		spark.Env = append(spark.Environ(), "SPARK_LOCAL_IP=127.0.0.1")
		judgeValues(t, "Spark's "+format, cases, parseRecords(t, outputOf(t, spark)))
	})
}
