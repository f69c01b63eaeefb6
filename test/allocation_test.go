package test

import (
	"fmt"
	"log/slog"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/testenv"
)

// byTheClock matches the functions that run more often on a slower machine: checkpoints
// are made whenever the source would wait, and stored twice a second.
var byTheClock = regexp.MustCompile(`\(\*checkpointer\)\.commitAs$|` +
	`mysql\.newCheckpoint$|\(\*roundComparer\)\.compareBatch$|` +
	`\(\*outbox\)\.newCheckpoint$|\(\*surveyor\)\.survey$|` +
	`\(\*stream\)\.sendStatus$|semaphore\.\(\*Weighted\)\.Acquire$`)

// allocationsSoFar counts those of the whole process, but for what the clock causes.
func allocationsSoFar() (count int64) {
	runtime.GC()
	runtime.GC() // the profile is two collections behind
	size, _ := runtime.MemProfile(nil, true)
	sites := make([]runtime.MemProfileRecord, size+1000)
	size, _ = runtime.MemProfile(sites, true)
	for _, site := range sites[:size] {
		if !hasCaller(site.Stack(), byTheClock) && !hasCaller(site.Stack(), counting) {
			count += site.AllocObjects
		}
	}
	return count
}

var counting = regexp.MustCompile(`\.allocationsSoFar$`)

func hasCaller(stack []uintptr, name *regexp.Regexp) bool {
	frames := runtime.CallersFrames(stack)
	for more := len(stack) > 0; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if name.MatchString(frame.Function) {
			return true
		}
	}
	return false
}

// TestRowsCostNoAllocation runs the benchmark's table through all formats at once.
// It counts the allocations of the whole process, so it runs alone.
func TestRowsCostNoAllocation(t *testing.T) {
	const rows, mostPerRow = 20_000, 0.5
	eachServer(t, func(kind testenv.Kind) bool { return kind == testenv.MySQL || kind == testenv.Postgres }, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), t.TempDir()
		if server.Kind.IsPostgres() {
			d.exec(contents(t, "../bench/postgres.sql")[0])
		} else {
			_, script, _ := strings.Cut(contents(t, "../bench/mysql.sql")[0], "USE bench;")
			d.exec(strings.NewReplacer("DELIMITER //", "", "DELIMITER ;", "", "END//", "END;").Replace(script))
		}
		config := plainrow.Config{Source: d.url(), Until: "caught-up", Log: slog.New(slog.DiscardHandler)}
		for _, format := range []string{"flat", "avro", "protobuf", "csv", "parquet"} {
			config.To = append(config.To, format+"="+folder+"/"+format)
		}
		allocations := func(statement string) float64 {
			d.exec(statement)
			before := allocationsSoFar()
			usual := runtime.MemProfileRate
			runtime.MemProfileRate = 1
			err := plainrow.Run(t.Context(), config)
			runtime.MemProfileRate = usual
			must(t, err)
			return float64(allocationsSoFar() - before)
		}
		if allocations("CALL fill(1, 1)") < 1000 {
			t.Fatal("the profile misses even what a start allocates")
		}
		config.Resnapshot = []string{"orders"}
		fixedForSnapshot := allocations("SELECT 1")
		config.Resnapshot = nil
		fixed := allocations("DELETE FROM orders")
		perRow := map[string]float64{"inserts": (allocations(fmt.Sprintf("CALL fill(%d, 1000)", rows)) - fixed) / rows}
		perRow["single-row transactions"] = (allocations(fmt.Sprintf("CALL churn(%d, 1)", rows)) - fixed) / (rows * 0.6)
		config.Resnapshot = []string{"orders"}
		perRow["the snapshot"] = (allocations("SELECT 1") - fixedForSnapshot) / rows
		for work, n := range perRow {
			t.Logf("%s: %.2f", work, n)
			if n > mostPerRow {
				t.Errorf("%s cost %.2f allocations for each row", work, n)
			}
		}
	})
}
