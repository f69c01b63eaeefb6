//go:build linux

// Package bench measures plainrow on the workloads in this folder.
package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

const rows, events, rowsLeft = 500_000, 800_000, 450_000

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// measure counts the lines of a first run, and reports the median of three more whose output is discarded.
func measure(b *testing.B, name string, lines int, inputBytes int64, command ...string) {
	var counted lineCounter
	first := exec.Command(command[0], command[1:]...)
	first.Stdout = &counted
	if must(b, first.Run()); int(counted) != lines {
		b.Fatalf("%s wrote %d lines, want %d", name, counted, lines)
	}
	var seconds []float64
	var peak int64
	for range 3 {
		run, began := exec.Command(command[0], command[1:]...), time.Now()
		must(b, run.Run())
		seconds, peak = append(seconds, time.Since(began).Seconds()), max(peak, run.ProcessState.SysUsage().(*syscall.Rusage).Maxrss*1024)
	}
	slices.Sort(seconds)
	fmt.Printf("%-28s %6.2f s (%.2f to %.2f) %9.0f records/s %4d MB peak", name, seconds[1], seconds[0], seconds[2], float64(lines)/seconds[1], peak/1e6)
	if inputBytes > 0 {
		fmt.Printf(" %5.0f MB/s of %d MB", float64(inputBytes)/1e6/seconds[1], inputBytes/1e6)
	}
	fmt.Println()
}

// BenchmarkMySQL reads the workload from the server, and converts its events in Debezium's form.
func BenchmarkMySQL(b *testing.B) {
	binary, saved := filepath.Join(b.TempDir(), "plainrow"), filepath.Join(b.TempDir(), "events.jsonl")
	must(b, exec.Command("go", "build", "-o", binary, "../cmd/plainrow").Run())
	installation, err := testenv.Install(testenv.MySQL)
	must(b, err)
	server, err := installation.Start("--innodb-buffer-pool-size=2G", "--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2")
	must(b, err)
	defer func() { must(b, server.Close()) }()
	workload, err := os.ReadFile("mysql.sql")
	must(b, err)
	client := server.Command("mysql", "--no-defaults", "-uroot", "-S"+filepath.Join(server.Folder, "sock"), "--default-character-set=utf8mb4")
	client.Stdin = bytes.NewReader(workload)
	must(b, client.Run())
	start, err := server.Position()
	must(b, err)
	must(b, server.Exec("bench", fmt.Sprintf("CALL fill(%d, 1000); CALL churn(%[1]d, 1000)", rows)))

	backlog := []string{binary, "run", server.URL("bench"), "--start", "position:" + start, "--until", "caught-up"}
	measure(b, "backlog", events, 0, backlog...)
	measure(b, "snapshot", rowsLeft, 0, binary, "run", server.URL("bench"), "--start", "snapshot")

	file, err := os.Create(saved)
	must(b, err)
	record := exec.Command(binary, append(backlog[1:], "--format", "debezium", "--decimals", "precise")...)
	record.Stdout = file
	must(b, record.Run())
	info, err := file.Stat()
	must(b, err)
	must(b, file.Close())
	measure(b, "convert", events, info.Size(), binary, "convert", saved)
	measure(b, "convert --catalog", events, info.Size(), binary, "convert", saved, "--catalog", server.URL("bench"), "--decimal-handling-mode", "precise")
	measure(b, "jq", events, info.Size(), "jq", "-c", "(.after // .before) + {op, ts_ms, source_table: .source.table}", saved)
}
