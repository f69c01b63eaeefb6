//go:build linux

package main

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

// client prepares one of the server's own programs, over TCP as plainrow's user.
func (d *database) client(program string, arguments ...string) *exec.Cmd {
	if d.isPostgres() {
		return d.server.Command(program, append([]string{"-XAt", d.server.URL(d.name)}, arguments...)...)
	}
	host, port, _ := net.SplitHostPort(d.server.Address)
	login := []string{"--no-defaults", "-u" + testenv.User, "-p" + testenv.Password, "-h" + host, "-P" + port}
	return d.server.Command(program, append(login, arguments...)...)
}

// newSlot makes a slot, and the publication of all tables if there is none.
func (d *database) newSlot() string {
	slot := d.newName()
	admin := get(d.server.OpenAs("postgres", d.name))
	_, _ = admin.Exec("CREATE PUBLICATION peers FOR ALL TABLES") // it may exist
	get(admin.Exec("SELECT pg_create_logical_replication_slot('" + slot + "', 'pgoutput')"))
	must(admin.Close())
	return slot
}

// logLimit is the least work that gets the log off the server. It makes no records, so only its time counts.
func (d *database) logLimit(work string, events int) contender {
	if d.isPostgres() {
		return contender{work: work, tool: "the server's own decoding", events: events, prepare: func() func() sample {
			query := "SELECT count(*) FILTER (WHERE get_byte(data, 0) IN (68, 73, 85)) " +
				"FROM pg_logical_slot_peek_binary_changes('" + d.newSlot() + "', " +
				"NULL, NULL, 'proto_version', '1', 'publication_names', 'peers')"
			return func() sample {
				began := time.Now()
				counted := get(strconv.Atoi(strings.TrimSpace(string(output(d.client("psql", "-c", query))))))
				return sample{events: counted, seconds: time.Since(began).Seconds()}
			}
		}}
	}
	file, offset, _ := strings.Cut(get(d.server.Position()), ":")
	return contender{work: work, tool: "mysqlbinlog --raw", events: events, prepare: func() func() sample {
		return func() sample {
			folder := get(os.MkdirTemp("/dev/shm", "plainrow-bench-"))
			defer func() { must(os.RemoveAll(folder)) }()
			flags := []string{"-R", "--raw", "--to-last-log", "--start-position=" + offset, "-r", folder + "/", file}
			s := timed(d.client("mysqlbinlog", flags...))
			for _, path := range get(filepath.Glob(folder + "/*")) {
				s.events = events
				s.bytes += int(get(os.Stat(path)).Size())
			}
			return s
		}
	}}
}

func (d *database) tableLimit(work string, events int) contender {
	if d.isPostgres() {
		return contender{work: work, tool: "COPY", events: events, prepare: func() func() sample {
			return func() sample { return timed(d.client("psql", "-c", "COPY orders TO STDOUT")) }
		}}
	}
	return contender{work: work, tool: "mysqldump", events: events, prepare: func() func() sample {
		return func() sample {
			flags := []string{"--skip-lock-tables", "--no-tablespaces", "--skip-triggers", d.name, "orders"}
			s := timed(d.client("mysqldump", flags...))
			s.events = events // its lines hold many rows each
			return s
		}
	}}
}
