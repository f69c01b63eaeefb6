package test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

func TestOracleCheckAndVerify(t *testing.T) {
	d, folder := anyOracle(t, simulator.Settings{}, `t\d+`), t.TempDir()
	var rows int64
	for i, declaration := range slices.Sorted(maps.Keys(oracleTypes)) {
		d.create(fmt.Sprint("t", i), "id NUMBER(9) PRIMARY KEY, v "+declaration)
		for pair := range slices.Chunk(oracleTypes[declaration], 2) {
			rows++
			d.exec(fmt.Sprintf("INSERT INTO t%d VALUES (%d, %s)", i, rows, pair[0]))
		}
	}
	flags := toEveryFormat(folder)
	config := plainrow.Config{Source: d.url, Tables: []string{d.tables}, State: d.state}
	for _, format := range everyFormat {
		config.To = append(config.To, format+"="+filepath.Join(folder, format))
	}
	report, err := plainrow.Check(t.Context(), config)
	must(t, err)
	if c := (checked{*report, t}).expect("failure").expect("warning", "not exact in debezium", "not exact in debezium"); !strings.Contains(c.String(), "NUMBER(10,2)") {
		t.Errorf("got %s", &c)
	}

	d.catchUp(flags...).expect()
	verify := func(format string) (counted int64, report *plainrow.VerifyReport) {
		report, err := plainrow.Verify(t.Context(), config, plainrow.VerifyOptions{Output: filepath.Join(folder, format), Wait: 2 * time.Minute})
		must(t, err)
		for _, table := range report.Tables {
			counted += table.Rows
		}
		return counted, report
	}
	for _, format := range everyFormat {
		if counted, report := verify(format); counted != rows || report.Err() != nil {
			t.Errorf("%s: %s", format, report)
		}
	}
	lost, err := filepath.Glob(filepath.Join(folder, "csv", "*.T0"))
	must(t, err)
	must(t, os.RemoveAll(lost[0]))
	p := d.prepare(append(flags, "--state", d.state)...).start()
	// The state says that the pipeline runs only once its first checkpoint is stored.
	var verdict string
	p.await(func() bool {
		_, report := verify("csv")
		verdict = report.String()
		return !strings.Contains(verdict, "the pipeline is stopped")
	})
	if !strings.HasPrefix(verdict, "DIFFERS") {
		t.Errorf("got %s", verdict)
	}
	p.signal(os.Interrupt).expect()
}
