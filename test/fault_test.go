//go:build linux

package test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/plainrow/plainrow/internal/testenv"
)

var faults = flag.Int("faults", 12, "the faults of the fault test, on each server")

// storm is one pipeline, to a directory and to standard output, under writes and faults.
type storm struct {
	*database
	rng     *rand.Rand
	standby *testenv.Server
	proxy   *testenv.Proxy
	writers *writers
	tables  []ledger
	folder  string
	process *process

	printed     strings.Builder
	visible     map[string][sha256.Size]byte
	altered     map[string]bool
	resnapshots int
	// rewrites counts those in tables whose snapshots resume. One that meets a snapshot makes it begin again.
	rewrites int
}

// TestFaults checks each key's whole history after every kind of fault.
func TestFaults(t *testing.T) {
	t.Parallel()
	const rows = 20_000
	eachKind(t, anyKind, func(t *testing.T, kind testenv.Kind) {
		t.Parallel()
		s := &storm{rng: random(0), tables: ledgers(kind), folder: t.TempDir(), visible: map[string][sha256.Size]byte{}, altered: map[string]bool{}}
		s.database = newDatabase(t, ownServer(t, kind, kind.ReplicationOptions(1)...))
		kinds := map[string]func(){
			"kill": s.kill, "interrupt": s.interrupt, "crash the server": s.crashServer, "cut": s.cut, "stall": s.stall,
			"full disk": s.fillDisk, "DDL in mid-snapshot": s.alterInSnapshot, "kill in mid-snapshot": s.killInSnapshot,
		}
		order := []string{"kill", "cut", "kill", "DDL in mid-snapshot", "stall", "kill in mid-snapshot", "full disk", "interrupt", "crash the server"}
		if isMySQL(kind) {
			s.standby = ownServer(t, kind, kind.ReplicationOptions(2)...)
			must(t, s.standby.Follow(s.server))
			kinds["fail over"], order = s.failOver, append(order, "fail over")
		}
		for _, l := range s.tables {
			l.create(s.database, rows)
		}
		var err error
		s.proxy, err = testenv.NewProxy(s.server.Address)
		must(t, err)
		defer func() { must(t, s.proxy.Close()) }()
		s.writers = startWriters(s.database, s.tables, rows, 3*time.Millisecond)

		s.begin()
		counts := map[string]int{}
		for n := range *faults {
			if n%len(order) == 0 {
				s.rng.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			}
			time.Sleep(time.Duration(s.rng.IntN(700)) * time.Millisecond)
			if !s.process.running() {
				t.Fatalf("before fault %d, plainrow ended by itself:\n%s", n, s.process.wait().stderr)
			}
			kinds[order[n%len(order)]]()
			counts[order[n%len(order)]]++
		}
		s.writers.stop()
		s.end(os.Interrupt)
		s.begin("--until", "caught-up")
		s.collect(s.process.wait(), true)
		t.Logf("seed %d, faults %v, records %d", *seed, counts, s.verify())
	})
}

func (s *storm) begin(flags ...string) {
	url := strings.Replace(s.url(), s.server.Address, s.proxy.Address(), 1)
	arguments := append([]string{"run", url, "--to", s.folder, "--to", "-", "--timeout", "2s", "--file-age", "1s", "--file-size", "2MB",
		"--meta", "op,source_table,source_seq"}, flags...)
	s.process = startWithShortTimeout(func() *process { return prepare(s.t, arguments...) })
	s.process.awaitLog("msg=started")
}

func (s *storm) end(signal os.Signal) { s.collect(s.process.signal(signal), signal == os.Interrupt) }

func (s *storm) collect(r result, clean bool) {
	if clean && r.status != 0 {
		s.t.Fatalf("exit status %d: %s", r.status, r.stderr)
	}
	// A killed process may leave half a line.
	s.printed.WriteString(r.stdout[:strings.LastIndex(r.stdout, "\n")+1])
	names, err := filepath.Glob(filepath.Join(s.folder, "*", "part-*"))
	must(s.t, err)
	for _, name := range names {
		if _, seen := s.visible[name]; !seen {
			s.visible[name] = s.sum(name)
		}
	}
}

func (s *storm) sum(name string) [sha256.Size]byte {
	content, err := os.ReadFile(name)
	must(s.t, err)
	return sha256.Sum256(content)
}

func (s *storm) kill() {
	s.end(os.Kill)
	s.begin()
}

func (s *storm) interrupt() {
	s.end(os.Interrupt)
	s.begin()
}

func (s *storm) cut() { s.proxy.Cut() }

func (s *storm) stall() {
	before := strings.Count(s.process.stderr.String(), "connected again")
	s.proxy.Stall()
	s.process.await(func() bool { return strings.Count(s.process.stderr.String(), "connected again") > before })
}

func (s *storm) crashServer() {
	s.server.Kill()
	must(s.t, s.server.Restart())
}

// fillDisk lets no file grow past a few bytes, which cuts a write short as a full disk does.
func (s *storm) fillDisk() {
	limit := uint64(s.rng.IntN(5000))
	must(s.t, unix.Prlimit(s.process.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: limit, Max: limit}, nil))
	r := s.process.wait()
	if r.status != 1 || !strings.Contains(r.stderr, syscall.EFBIG.Error()) {
		s.t.Fatalf("on a full disk: exit status %d: %s", r.status, r.stderr)
	}
	s.collect(r, false)
	s.begin()
}

// resnapshot starts a table's snapshot again, and returns some way into it.
func (s *storm) resnapshot() ledger {
	l := pick(s.rng, s.tables...)
	s.end(os.Kill)
	s.begin("--resnapshot", l.name)
	s.resnapshots++
	s.process.await(func() bool { return strings.Contains(s.process.stdout.String(), `"op":"r","source_table":"`+l.name) })
	return l
}

func (s *storm) killInSnapshot() {
	s.resnapshot()
	time.Sleep(time.Duration(s.rng.IntN(30)) * time.Millisecond)
	s.kill()
}

func (s *storm) alterInSnapshot() {
	l := s.resnapshot()
	name, clause := l.name, fmt.Sprint("ADD extra INT DEFAULT ", s.resnapshots)
	if isMySQL(s.server.Kind) {
		clause += " FIRST"
	}
	if s.altered[name] {
		clause = "DROP extra"
	} else if !l.restarts {
		s.rewrites++
	}
	s.altered[name] = !s.altered[name]
	s.exec("ALTER TABLE " + name + " " + clause)
}

// failOver promotes the replica while plainrow is behind, and makes the old primary follow it.
func (s *storm) failOver() {
	s.proxy.Stall()
	time.Sleep(100 * time.Millisecond)
	s.writers.pause.Lock()
	defer s.writers.pause.Unlock()
	must(s.t, s.standby.Promote(s.server))
	s.server, s.standby = s.standby, s.server
	s.proxy.Redirect(s.server.Address)
	s.writers.connect(s.database)
	must(s.t, s.standby.Follow(s.server))
}

func (s *storm) verify() (records int) {
	for name, sum := range s.visible {
		if s.sum(name) != sum {
			s.t.Errorf("%s changed after it became visible", name)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(s.folder, "*", ".part-*")); len(left) > 0 {
		s.t.Errorf("a clean exit left %v", left)
	}
	written := parseRecords(s.t, readDirectory(s.t, s.folder))
	exact, truncates := replayRules{strict: true, readsAhead: s.server.Kind.IsPostgres()}.replay(s.t, written)
	exact.mustEqual(s.database, s.tables)
	unasked := -s.resnapshots - s.rewrites
	for _, l := range s.tables {
		if !l.restarts {
			unasked += truncates[l.name]
		}
	}
	if unasked > 0 {
		s.t.Errorf("snapshots began again instead of resuming: %s", fmt.Sprint(truncates))
	}
	// Repeats of a row with no key cannot be told from new rows, so here it is replayed by its n.
	repeated, _ := replay(s.t, parseRecords(s.t, s.printed.String()), false)
	repeated.mustEqual(s.database, s.tables)
	return len(written)
}
