//go:build linux

package test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

var tableFaults = flag.Int("table-faults", 0, "the faults of each fault test of table destinations; 0 deals each kind once")

var (
	commitRequest = regexp.MustCompile(`(?i)\bCOMMIT(\x00|;|$)`)
	alterRequest  = regexp.MustCompile(`(?i)\bALTER TABLE\b`)
)

// tableStorm is a storm whose pipeline writes to databases.
type tableStorm struct {
	*bankStorm
	copies []*stormCopy
}

// stormCopy is a destination on a server of its own, which plainrow reaches through a proxy.
type stormCopy struct {
	*mirror
	proxy   *testenv.Proxy
	auditor *auditor
}

// TestTableFaults has each kind of destination meet every kind of fault, as the home of the state.
func TestTableFaults(t *testing.T) {
	t.Parallel()
	eachKind(t, anyKind, func(t *testing.T, kind testenv.Kind) {
		t.Parallel()
		source := otherFamily(kind)
		if kind == testenv.MariaDB {
			source = kind
		}
		s := newTableStorm(t, source)
		s.addCopy(kind)
		s.play("kill", "interrupt", "crash", "cut", "stall", "lose an answer", "lock", "migrate", "take over", "take over a frozen run")
	})
}

// TestTableFaultsWithThreeOutputs has one database hold the state, and another and a directory follow it.
func TestTableFaultsWithThreeOutputs(t *testing.T) {
	t.Parallel()
	s, folder := newTableStorm(t, testenv.Postgres), t.TempDir()
	s.addCopy(testenv.Postgres)
	s.addCopy(testenv.MariaDB)
	s.outputs = append(s.outputs, "--to", folder, "--file-age", "200ms", "--meta", "op,source_table,source_seq")
	s.play("kill", "interrupt", "crash", "cut", "lose an answer", "migrate", "take over")

	s.requireDirectory(folder)
}

// TestTableFaultsBesideKafka has Kafka hold the state.
func TestTableFaultsBesideKafka(t *testing.T) {
	t.Parallel()
	s, broker := newTableStorm(t, testenv.MariaDB), sharedKafka(t)
	s.addCopy(testenv.Postgres)
	s.addCopy(testenv.MariaDB)
	s.outputs = append(s.outputs, "--to", broker.URL(), "--name", s.source.name)
	s.play("kill", "crash", "cut", "lose an answer", "take over", "take over a frozen run", "migrate once")

	s.requireTopics(broker)
}

func newTableStorm(t *testing.T, source testenv.Kind) *tableStorm {
	return &tableStorm{bankStorm: newBankStorm(t, source)}
}

func (s *tableStorm) addCopy(kind testenv.Kind) {
	c := &stormCopy{mirror: newMirror(s.source, ownServer(s.t, kind))}
	var err error
	c.proxy, err = testenv.NewProxy(c.target.server.Address)
	must(s.t, err)
	s.t.Cleanup(func() { must(s.t, c.proxy.Close()) })
	url := strings.Replace(c.target.url(), c.target.server.Address, c.proxy.Address(), 1)
	if isMySQL(kind) {
		url += "?ssl-mode=disabled" // so that the proxy can read the requests
	}
	s.copies = append(s.copies, c)
	s.outputs = append(s.outputs, "--to", url)
}

func (s *tableStorm) play(order ...string) {
	kinds := map[string]func(*stormCopy){
		"kill": s.kill, "interrupt": s.interrupt, "crash": s.crash, "cut": s.cut, "stall": s.stall, "lose an answer": s.loseAnswers,
		"lock": s.lock, "migrate": s.migrateInAllWays, "migrate once": s.migrate, "take over": s.takeOver, "take over a frozen run": s.takeOverFrozen,
	}
	s.writers = startWriters(s.source, s.tables, stormRows, 20*time.Millisecond)
	s.killInSnapshot()
	s.begin("--until", "caught-up")
	s.process.wait().expect()

	s.bank.start(s.writers)
	for _, c := range s.copies {
		c.auditor = startAuditor(c.mirror)
	}
	s.begin()
	counts := map[string]int{}
	for n := range max(*tableFaults, len(order)) {
		if n%len(order) == 0 {
			s.rng.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		}
		s.awaitTransfers()
		name, c := order[n%len(order)], pick(s.rng, s.copies...)
		s.t.Logf("%s: %s", c.target.server.Kind, name)
		kinds[name](c)
		counts[name]++
	}
	s.awaitTransfers()
	s.bank.stop()
	s.writers.stop()
	s.process.signal(os.Interrupt).expect()
	s.begin("--until", "caught-up")
	s.process.wait().expect()
	for _, c := range s.copies {
		c.requireEqual()
		s.t.Logf("seed %d, faults %v; a reader of %s saw %d states", *seed, counts, c.target.server.Kind, c.auditor.stop())
	}
}

// awaitTransfers returns once all copies show a transfer that the source has yet to make. So it fails a run that has
// ended by itself, or has stopped working.
func (s *tableStorm) awaitTransfers() {
	made := s.bank.transfers.Load()
	for _, c := range s.copies {
		s.process.await(func() bool { return c.auditor.transfers.Load() > made+1 })
	}
}

// killAt ends a run with a request or its answer held up, and starts none.
func (s *tableStorm) killAt(c *stormCopy, trap *testenv.Trap) {
	c.proxy.SetTrap(trap)
	if s.process == nil {
		s.process = s.prepare().start()
	}
	s.process.await(func() bool {
		said := s.process.stderr.String()
		hasTimedOut := !strings.Contains(said, "msg=started") && (strings.Contains(said, "was silent") || strings.Contains(said, "i/o timeout"))
		if hasTimedOut && !s.process.running() {
			s.process = s.prepare().start() // plainrow does not retry a start
		}
		return trap.HasSprung()
	})
	s.killRun()
}

func (s *tableStorm) atCommit(mostSkipped int) *testenv.Trap {
	return &testenv.Trap{Request: commitRequest, Skip: s.rng.IntN(mostSkipped + 1), Delivers: s.rng.IntN(3) > 0}
}

func (s *tableStorm) killInSnapshot() {
	for range 3 {
		s.killAt(pick(s.rng, s.copies...), s.atCommit(6))
	}
}

// kill strikes at any time, and then at a commit of each destination.
func (s *tableStorm) kill(*stormCopy) {
	time.Sleep(time.Duration(s.rng.IntN(100)) * time.Millisecond)
	s.killRun()
	for _, c := range s.copies {
		s.killAt(c, s.atCommit(8))
	}
	s.begin()
}

func (s *tableStorm) interrupt(*stormCopy) {
	s.process.signal(os.Interrupt).expect()
	s.begin()
}

func (s *tableStorm) crash(c *stormCopy) {
	c.target.server.Kill()
	must(s.t, c.target.server.Restart())
}

func (s *tableStorm) cut(c *stormCopy) {
	for range 4 {
		c.proxy.Cut()
		time.Sleep(time.Duration(s.rng.IntN(150)) * time.Millisecond)
	}
}

func (s *tableStorm) stall(c *stormCopy) { c.proxy.Stall() }

// loseAnswers leaves the run to find out whether a commit took effect: one that did, and one that did not.
func (s *tableStorm) loseAnswers(*stormCopy) {
	for _, c := range s.copies {
		for _, delivers := range []bool{true, false} {
			trap := &testenv.Trap{Request: commitRequest, Skip: s.rng.IntN(2), Delivers: delivers}
			c.proxy.SetTrap(trap)
			s.process.await(trap.HasSprung)
			c.proxy.Cut()
			s.awaitTransfers()
		}
	}
}

// lock outlasts the run's timeout. Meanwhile the source must take transfers, and DDL on the same table.
func (s *tableStorm) lock(c *stormCopy) {
	const warning = "a lock holds it up"
	warnings, made := strings.Count(s.process.stderr.String(), warning), s.bank.transfers.Load()
	unlock := c.lock("payee")
	defer unlock()
	s.process.awaitSlowly(c.isWaiting)
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	_, err := s.writers.db.ExecContext(ctx, fmt.Sprintf("ALTER TABLE payee ADD note%d INT", made))
	must(s.t, err)
	s.process.await(func() bool { return strings.Count(s.process.stderr.String(), warning) > warnings })
	s.process.await(func() bool { return s.bank.transfers.Load() > made+10 })
}

func (s *tableStorm) takeOver(*stormCopy) {
	fenced := s.process
	s.begin()
	fenced.wait().fails(1, "taken", "over")
}

// takeOverFrozen stops a run amid a transaction, whose locks the next run needs.
func (s *tableStorm) takeOverFrozen(c *stormCopy) {
	frozen := s.process
	unlock := c.lock("payee")
	frozen.awaitSlowly(c.isWaiting)
	must(s.t, frozen.Process.Signal(syscall.SIGSTOP))
	unlock()
	s.begin()
	s.awaitTransfers()
	must(s.t, frozen.Process.Signal(syscall.SIGCONT))
	frozen.wait().fails(1, "taken", "over")
}

func (s *tableStorm) migrateInAllWays(c *stormCopy) {
	for range kindsOfMigration {
		s.migrate(c)
	}
}

// migrate kills the run at the destination's ALTER and at a commit soon after. It compares before and after,
// since reading a table again would hide what was wrong in it.
func (s *tableStorm) migrate(c *stormCopy) {
	s.compare()
	trap := &testenv.Trap{Request: alterRequest, Delivers: s.rng.IntN(3) > 0}
	c.proxy.SetTrap(trap)
	s.migrateSource()
	s.process.await(trap.HasSprung)
	s.killRun()
	s.killAt(c, s.atCommit(5))
	s.begin()
	s.compare()
}

func (s *tableStorm) compare() {
	s.writers.pause.Lock()
	defer s.writers.pause.Unlock()
	for _, c := range s.copies {
		c.awaitEqual(s.process, "texts", "keyless", "journal")
	}
}
