//go:build linux

// Command bench runs plainrow and its peers in turn on the workloads in this folder, and prints one table.
// Run it from the root of the project, on a quiet machine.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/plainrow/plainrow/internal/testenv"
)

var (
	rows  = flag.Int("rows", 500_000, "the rows of the main workload, a multiple of 10,000")
	runs  = flag.Int("runs", 3, "the measured runs of each case, after one that warms it up")
	only  = flag.String("only", "", "run the cases whose work and tool match this regular expression")
	chart = flag.String("chart", "", "draw a chart into this SVG file")
)

// bench is the shared set-up, and the results so far.
type bench struct {
	folder, binary string
	chosen         *regexp.Regexp
	broker         *testenv.Kafka
	clickHouse     *testenv.ClickHouse
	// destination is nil until a case writes to tables.
	destination *testenv.Server
	names       int
	results     []result
}

// failure ends the benchmark through its deferred clean-up.
type failure struct{ error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}

func main() {
	flag.Parse()
	defer func() {
		if cause := recover(); cause != nil {
			if _, known := cause.(failure); !known {
				panic(cause)
			}
			fmt.Fprintln(os.Stderr, "bench:", cause)
			os.Exit(1)
		}
	}()
	b := &bench{folder: get(os.MkdirTemp("", "plainrow-bench-")), chosen: get(regexp.Compile(*only))}
	defer b.close()
	b.binary = filepath.Join(b.folder, "plainrow")
	output(exec.Command("go", "build", "-trimpath", "-o", b.binary, "./cmd/plainrow"))
	for _, kind := range []testenv.Kind{testenv.MySQL, testenv.Postgres} {
		b.onServer(kind)
	}
	b.print(os.Stdout)
	if *chart != "" {
		must(os.WriteFile(*chart, b.draw(), 0o644))
	}
}

func (b *bench) close() {
	if b.broker != nil {
		must(b.broker.Close())
	}
	if b.clickHouse != nil {
		must(b.clickHouse.Close())
	}
	must(os.RemoveAll(b.folder))
}

// newName is unused so far, and serves for a folder, a slot or a pipeline.
func (b *bench) newName() string {
	b.names++
	return fmt.Sprintf("run%04d", b.names)
}

func (b *bench) kafka() *testenv.Kafka {
	if b.broker == nil {
		b.broker = get(testenv.NewestKafka.Start())
		b.broker.Kill()
		b.broker.JavaOptions = nil
		must(b.broker.Restart())
	}
	return b.broker
}
