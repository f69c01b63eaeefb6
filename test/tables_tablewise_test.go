//go:build linux

package test

import (
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// tablewiseStorm is a storm whose destination commits one table at a time.
type tablewiseStorm struct {
	*bankStorm
	follower *follower
	// readTable is called by the auditor, beside the test's goroutine.
	readTable func(name string) ([]textRow, error)
	// freezeAmidCommit stops the run when a commit is decided, and is not yet in all tables.
	freezeAmidCommit func()

	// auditPause keeps the auditor out while the server is down, or the test removes files.
	auditPause sync.RWMutex
	// transfers is the most that the auditor has seen.
	transfers atomic.Int64
}

// deal strikes with the named faults, in a random order.
func (s *tablewiseStorm) deal(kinds map[string]func(), order []string) {
	// A commit costs by the tables that it changes, so these writers leave some of them out of each.
	s.writers = startWriters(s.source, s.tables, stormRows, 150*time.Millisecond)
	s.begin()
	s.killSoon()
	s.begin("--until", "caught-up")
	s.process.wait().expect()

	s.bank.start(s.writers)
	stopAudit := repeatUntilStopped(s.source, 300*time.Millisecond, s.audit)
	s.begin()
	for n := range max(*tableFaults, len(order)) {
		if n%len(order) == 0 {
			s.rng.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		}
		s.awaitTransfers()
		name, began := order[n%len(order)], time.Now()
		kinds[name]()
		s.t.Logf("%s: %.1f s", name, time.Since(began).Seconds())
	}
	s.awaitTransfers()
	s.bank.stop()
	s.writers.stop()
	s.process.signal(os.Interrupt).expect()
	s.begin("--until", "caught-up")
	s.process.wait().expect()
	stopAudit()
	s.follower.requireEqual()
}

// audit fails the test if it sees a part of a transfer, a key twice, a transfer that goes away, or a broken table.
func (s *tablewiseStorm) audit() {
	s.auditPause.RLock()
	defer s.auditPause.RUnlock()
	if s.t.Failed() {
		return
	}
	content := map[string][]textRow{}
	for _, table := range []string{"vault", "journal"} {
		rows, err := s.readTable(table)
		if err != nil {
			s.t.Error(err)
			return
		}
		content[table] = rows
	}
	if problem := imbalance(content["vault"], "balance", vaults); problem != "" {
		s.t.Errorf("a reader sees %s", problem)
	}
	transfers := int64(len(content["journal"]))
	if before := s.transfers.Swap(transfers); transfers < before {
		s.t.Errorf("a reader sees %d transfers after %d", transfers, before)
	}
}

// awaitTransfers returns once the destination shows a transfer that the source has yet to make.
func (s *tablewiseStorm) awaitTransfers() {
	made := s.bank.transfers.Load()
	s.process.await(func() bool { return s.transfers.Load() > made+1 || s.t.Failed() })
	if s.t.Failed() {
		s.t.Fatalf("plainrow said:\n%s", s.process.stderr.String())
	}
}

func (s *tablewiseStorm) pause() { time.Sleep(time.Duration(s.rng.IntN(300)) * time.Millisecond) }

func (s *tablewiseStorm) killSoon() {
	s.pause()
	s.killRun()
}

func (s *tablewiseStorm) kill() {
	for range 2 {
		s.killSoon()
		s.begin()
	}
}

func (s *tablewiseStorm) interrupt() {
	s.process.signal(os.Interrupt).expect()
	s.begin()
}

func (s *tablewiseStorm) compare() {
	s.writers.pause.Lock()
	defer s.writers.pause.Unlock()
	s.follower.awaitEqual(s.process, "texts", "keyless")
}

func (s *tablewiseStorm) takeOver() {
	fenced := s.process
	s.begin()
	fenced.await(func() bool { return !fenced.running() })
	fenced.wait().fails(1, "taken", "over")
}

func (s *tablewiseStorm) killAmidCommit() {
	s.freezeAmidCommit()
	s.killRun()
}

func (s *tablewiseStorm) restartAmidCommit() {
	s.killAmidCommit()
	s.begin()
}

// migrate compares before and after, since reading a table again would hide what was wrong in it.
func (s *tablewiseStorm) migrate() {
	for range kindsOfMigration {
		s.compare()
		s.migrateSource()
		s.killAmidCommit()
		s.begin()
	}
	s.compare()
}

// takeOverFrozen wakes a run that has a commit to finish, long after the next run has finished it.
func (s *tablewiseStorm) takeOverFrozen() {
	frozen := s.process
	s.freezeAmidCommit()
	s.begin()
	s.awaitTransfers()
	must(s.t, frozen.Process.Signal(syscall.SIGCONT))
	frozen.await(func() bool { return !frozen.running() })
	frozen.wait().fails(1, "taken", "over")
}
