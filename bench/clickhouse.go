//go:build linux

package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/testenv"
)

// newClickHouseDatabase returns the name of an empty one. It starts the server on first use.
func (b *bench) newClickHouseDatabase() string {
	if b.clickHouse == nil {
		b.clickHouse = get(testenv.NewClickHouse(false))
	}
	name := b.newName()
	get(b.clickHouse.Query("", "CREATE DATABASE "+name))
	return name
}

func (b *bench) dropClickHouseDatabase(name string) {
	get(b.clickHouse.Query("", "DROP DATABASE "+name+" SYNC"))
}

func (d *database) backlogIntoClickHouse(work string, events int) contender {
	return contender{work: work, tool: "plainrow, into clickhouse", events: events, prepare: func() func() sample {
		name := d.newClickHouseDatabase()
		run := d.primed("--to", d.clickHouse.URL(name))
		return func() sample {
			defer d.dropClickHouseDatabase(name)
			return d.checkClickHouse(name, events, run())
		}
	}}
}

func (d *database) snapshotIntoClickHouse(work string, events int) contender {
	return contender{work: work, tool: "plainrow, into clickhouse", events: events, prepare: func() func() sample {
		return func() sample {
			name := d.newClickHouseDatabase()
			defer d.dropClickHouseDatabase(name)
			s := timed(d.plainrow("--start", "snapshot", "--to", d.clickHouse.URL(name)))
			return d.checkClickHouse(name, events, s)
		}
	}}
}

// checkClickHouse reads what a run has left, and completes the run's sample.
func (d *database) checkClickHouse(name string, events int, s sample) sample {
	totals := get(d.clickHouse.Query(name, totalsQuery+" SETTINGS output_format_decimal_trailing_zeros = 1"))
	if got, want := strings.Fields(totals[0]), d.totals(); !slices.Equal(got, want) {
		must(fmt.Errorf("the totals in ClickHouse are %v, want %v", got, want))
	}
	const size = "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = currentDatabase()"
	s.bytes = get(strconv.Atoi(get(d.clickHouse.Query(name, size))[0]))
	s.events = events
	return s
}
