//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/testenv"
)

func (d *database) backlogIntoLake(work string, events int) contender {
	return contender{work: work, tool: "plainrow, into iceberg", events: events, prepare: func() func() sample {
		folder := d.newFolder()
		// The lake is checked before its pipeline is dropped.
		flags := []string{"--to", "iceberg=" + folder, "--until", "caught-up", "--start", "latest"}
		output(d.plainrow(flags...))
		return func() sample {
			s := d.checkLake(folder, events, timed(d.plainrow(flags...)))
			d.dropPipeline(flags...)
			must(os.RemoveAll(folder))
			return s
		}
	}}
}

func (d *database) snapshotIntoLake(work string, events int) contender {
	return contender{work: work, tool: "plainrow, into iceberg", events: events, prepare: func() func() sample {
		return func() sample {
			folder := d.newFolder()
			s := d.checkLake(folder, events, timed(d.plainrow("--start", "snapshot", "--to", "iceberg="+folder)))
			must(os.RemoveAll(folder))
			return s
		}
	}}
}

// checkLake has PyIceberg read what a run has left, and completes the run's sample.
func (d *database) checkLake(folder string, events int, s sample) sample {
	namespace := d.name
	if d.isPostgres() {
		namespace = "public"
	}
	table := filepath.Join(folder, namespace, "orders")
	reader := exec.Command(get(testenv.PyIceberg()), "bench/totals.py", table, totalsQuery)
	got := strings.Fields(string(output(reader)))
	if want := d.totals(); !slices.Equal(got, want) {
		must(fmt.Errorf("the totals of the lake are %v, want %v", got, want))
	}
	s.events = events
	must(filepath.WalkDir(table, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			s.bytes += int(get(entry.Info()).Size())
		}
		return err
	}))
	return s
}
