//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

// startDestination starts a second server of a source's kind, with the settings of one that takes many writes.
func startDestination(kind testenv.Kind) *testenv.Server {
	if kind.IsPostgres() {
		return get(get(testenv.Install(kind)).Start("--shared_buffers=2GB", "--max_wal_size=8GB"))
	}
	server := get(get(testenv.Install(kind)).Start("--server-id=2", "--local-infile=1", "--sync-binlog=0",
		"--innodb-buffer-pool-size=2G", "--innodb-flush-log-at-trx-commit=2", "--innodb-redo-log-capacity=2G"))
	must(server.Exec("", "GRANT ALL ON *.* TO "+testenv.User))
	return server
}

// inDestination describes a database of the destination's server, which it starts on first use.
func (d *database) inDestination(name string) *database {
	if d.destination == nil {
		d.destination = startDestination(d.server.Kind)
	}
	return &database{d.bench, d.destination, d.title, name}
}

func (b *bench) closeDestination() {
	if b.destination != nil {
		must(b.destination.Close())
		b.destination = nil
	}
}

// newCopy returns an empty database in the destination.
func (d *database) newCopy() *database {
	copied := d.inDestination(d.newName())
	must(copied.server.CreateDatabase(copied.name))
	return copied
}

func (d *database) url() string { return d.server.URL(d.name) }

// drop also frees the room that MySQL's log has taken.
func (d *database) drop() {
	if d.isPostgres() {
		must(d.server.Exec("", "DROP DATABASE "+d.name+" WITH (FORCE)"))
		return
	}
	must(d.server.Exec("", "DROP DATABASE "+d.name+
		"; FLUSH BINARY LOGS; PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY"))
}

// into names a work that ends in the tables of a second server.
func (d *database) into(work string) string { return fmt.Sprintf("%s %s into %[1]s", d.title, work) }

func (d *database) intoTables() {
	load, events := d.churn(*rows, 1000)
	left := *rows * 9 / 10
	backlog, snapshot := d.into("backlog"), d.into("snapshot")
	d.race(load,
		d.applies(backlog, events), d.nativeBacklog(backlog, events),
		d.copies(snapshot, left), d.nativeSnapshot(snapshot, left))
}

func (d *database) applies(work string, events int) contender {
	return contender{work: work, tool: "plainrow", events: events, prepare: func() func() sample {
		copied := d.newCopy()
		run := d.primed("--to", copied.url())
		return func() sample {
			defer copied.drop()
			return d.measureCopy(copied, events, run)
		}
	}}
}

func (d *database) copies(work string, events int) contender {
	return contender{work: work, tool: "plainrow", events: events, prepare: func() func() sample {
		return func() sample {
			copied := d.newCopy()
			defer copied.drop()
			return d.measureCopy(copied, events, func() sample {
				return timed(d.plainrow("--start", "snapshot", "--to", copied.url()))
			})
		}
	}}
}

// measureCopy adds the destination's CPU to a run, and checks the rows that the run has left there.
func (d *database) measureCopy(copied *database, events int, run func() sample) sample {
	before := serverCPU(copied.server)
	s := run()
	s.destinationCPU = serverCPU(copied.server) - before
	s.events = events
	if got, want := copied.totals(), d.totals(); !reflect.DeepEqual(got, want) {
		must(fmt.Errorf("the totals of the copy are %v, want %v", got, want))
	}
	return s
}

// totalsQuery shows a row that is lost, or that lacks its update.
const totalsQuery = "SELECT COUNT(*), SUM(id), SUM(amount), SUM(CASE WHEN is_paid THEN id ELSE 0 END), " +
	"SUM(CHAR_LENGTH(note)) FROM orders"

func (d *database) totals() (totals []string) {
	db := get(d.server.Open(d.name))
	defer func() { must(db.Close()) }()
	for _, total := range get(testenv.Rows(db, totalsQuery))[0] {
		if total != nil {
			totals = append(totals, *total)
		}
	}
	return totals
}

// oursIntoTables is the latency from a commit in the source until a reader of the destination sees its rows.
func (s *steady) oursIntoTables(events int) contender {
	return contender{work: s.into("latency"), tool: "plainrow", events: events, prepare: func() func() sample {
		return func() sample {
			copied := s.newCopy()
			defer copied.drop()
			defer s.dropPipeline("--to", copied.url())
			output(s.plainrow("--to", copied.url(), "--until", "caught-up"))
			command := s.plainrow("--to", copied.url())
			lines := widePipe(command)
			measured := s.measureVisible(copied, events, command.Process.Pid)
			must(errors.Join(command.Process.Signal(os.Interrupt), command.Wait(), lines.Close()))
			return measured
		}
	}}
}

// measureVisible asks the destination for new rows each millisecond.
func (s *steady) measureVisible(copied *database, events, pid int) sample {
	db := get(copied.server.Open(copied.name))
	defer func() { must(db.Close()) }()
	last := s.nextID - 1
	var waiting []int
	next := func() (id, size int) {
		if len(waiting) == 0 {
			await("new rows", time.Millisecond, func() bool {
				waiting = integers(db, fmt.Sprint("SELECT id FROM orders WHERE id > ", last, " ORDER BY id"))
				return len(waiting) > 0
			})
		}
		last = waiting[0]
		waiting = waiting[1:]
		return last, 0
	}
	before := serverCPU(copied.server)
	measured := s.measure(events, pid, next)
	measured.destinationCPU = serverCPU(copied.server) - before
	return measured
}
