//go:build linux

package test

import (
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// These are the steps of a commit, in their order.
var (
	stagedRows   = regexp.MustCompile(`INSERT\+INTO\+%60_plainrow_stage_\w+_rows_`)
	commitRecord = regexp.MustCompile(`INSERT\+INTO\+%60_plainrow_stage_\w+_state_`)
	vaultAttach  = regexp.MustCompile("_plainrow_rows_vault` ATTACH")
	ledgerAttach = regexp.MustCompile("_plainrow_state` ATTACH")
)

// clickHouseStorm is a storm whose pipeline reaches a ClickHouse of its own through a proxy.
type clickHouseStorm struct {
	*tablewiseStorm
	mirror clickHouseMirror
	proxy  *testenv.Proxy
}

// TestClickHouseFaults deals the slower faults only with -table-faults. PostgreSQL then also holds the state once.
func TestClickHouseFaults(t *testing.T) {
	t.Parallel()
	eachKind(t, isFirstSource, func(t *testing.T, source testenv.Kind) {
		order := []string{"kill amid a commit", "crash", "fail late", "take over", "take over a frozen run"}
		if *tableFaults == 0 {
			newClickHouseStorm(t, source).play(order)
			return
		}
		order = append(order, "kill", "interrupt", "stall", "lose an answer", "migrate")
		t.Run("with the state", func(t *testing.T) { newClickHouseStorm(t, source).play(order) })
		t.Run("beside the state", func(t *testing.T) {
			s := newClickHouseStorm(t, source)
			home := newMirror(s.source, servers.Borrow(t, testenv.Postgres))
			s.outputs = append([]string{"--to", home.address()}, s.outputs...)
			s.play(order)
			home.requireEqual()
		})
	})
}

func newClickHouseStorm(t *testing.T, source testenv.Kind) *clickHouseStorm {
	s := &clickHouseStorm{tablewiseStorm: &tablewiseStorm{bankStorm: newBankStorm(t, source)}}
	s.mirror = newClickHouseMirrorOn(s.source, testenv.StartClickHouse(t))
	s.follower, s.readTable, s.freezeAmidCommit = s.mirror.follower, s.readBankTable, s.freezeBeforeVault
	// Each transfer moves the vault's rows, often in both partitions.
	s.mirror.useSettings("per-table: [{tables: vault, order-by: balance, partition-by: 'bucket(2, id)'}]")
	var address string
	s.proxy, address = s.mirror.addProxy()
	s.outputs = append([]string{"--to", address, "--commit-every", "300ms"}, s.mirror.flags...)
	return s
}

func (s *clickHouseStorm) play(order []string) {
	s.deal(map[string]func(){
		"kill": s.kill, "interrupt": s.interrupt, "kill amid a commit": s.restartAmidCommit, "migrate": s.migrate,
		"take over": s.takeOver, "take over a frozen run": s.takeOverFrozen,
		"crash": s.crash, "stall": s.stall, "lose an answer": s.loseAnswers, "fail late": s.failLate,
	}, order)
	s.mirror.requireNoStages()
}

func (s *clickHouseStorm) readBankTable(name string) ([]textRow, error) {
	columns := []servedColumn{{name: "id"}, {name: "balance"}}
	if name == "journal" {
		columns = []servedColumn{{name: "amount"}}
	}
	return s.mirror.read(servedTable{name: name, columns: columns})
}

func (s *clickHouseStorm) spring(trap *testenv.Trap) {
	s.proxy.SetTrap(trap)
	s.process.await(trap.HasSprung)
}

func (s *clickHouseStorm) freezeBeforeVault() {
	s.spring(&testenv.Trap{Request: vaultAttach})
	must(s.t, s.process.Process.Signal(syscall.SIGSTOP))
}

// crash ends the server amid a commit.
func (s *clickHouseStorm) crash() {
	s.auditPause.Lock()
	defer s.auditPause.Unlock()
	s.spring(&testenv.Trap{Request: pick(s.rng, commitRecord, vaultAttach), Delivers: true})
	s.mirror.target.Server.Kill()
	s.proxy.Cut()
	must(s.t, s.mirror.target.Server.Restart())
}

func (s *clickHouseStorm) stall() { s.spring(&testenv.Trap{Request: stagedRows}) }

// loseAnswers leaves the run to find out whether each step of a commit took effect.
func (s *clickHouseStorm) loseAnswers() {
	for _, request := range []*regexp.Regexp{stagedRows, commitRecord, vaultAttach, ledgerAttach} {
		for _, delivers := range []bool{true, false} {
			s.spring(&testenv.Trap{Request: request, Delivers: delivers})
			s.proxy.Cut()
			s.awaitTransfers()
		}
	}
}

// failLate has a write and a step of a commit fail behind a status of 200. A run that took either for done would
// lose transfers.
func (s *clickHouseStorm) failLate() {
	for _, statement := range []string{`INSERT INTO ._plainrow_stage_\w+_rows_`, `_plainrow_rows_journal. ATTACH`} {
		const failure = "MEMORY_LIMIT_EXCEEDED"
		failures := strings.Count(s.process.stderr.String(), failure)
		s.mirror.target.Server.FailLate(s.t, statement)
		s.process.await(func() bool { return strings.Count(s.process.stderr.String(), failure) > failures })
		s.awaitTransfers()
	}
}
