//go:build linux

package test

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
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

func TestClickHouseFaults(t *testing.T) {
	t.Parallel()
	eachKind(t, isFirstSource, func(t *testing.T, source testenv.Kind) {
		order := []string{"kill amid a commit", "crash", "fail late", "take over", "take over a frozen run"}
		if *tableFaults > 0 {
			order = append(order, "kill", "interrupt", "stall", "lose an answer", "migrate")
		}
		newClickHouseStorm(t, source).play(order)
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

// addProxy also returns what --to takes to go through it.
func (m clickHouseMirror) addProxy() (*testenv.Proxy, string) {
	proxy, err := testenv.NewProxy(m.target.Server.Address)
	must(m.t, err)
	m.t.Cleanup(func() { must(m.t, proxy.Close()) })
	return proxy, strings.Replace(m.address(), m.target.Server.Address, proxy.Address(), 1)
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

var writingStatement = regexp.MustCompile(`INSERT|ALTER|RENAME|CREATE|DROP|EXCHANGE|TRUNCATE`)

// TestClickHouseFencesLateStatements holds back one statement of a run until its successor has written newer rows.
// By default those are the ones that publish. With -table-faults N, they are the first N that write.
func TestClickHouseFencesLateStatements(t *testing.T) {
	t.Parallel()
	withClickHouse(t, func(t *testing.T, m clickHouseMirror) {
		m.source.exec("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES " + numberedRows(3, "%d, 0") +
			"; CREATE TABLE bag (v INT); CREATE TABLE emptied (id INT PRIMARY KEY); INSERT INTO emptied VALUES (-1)")
		m.source.logWholeRows("bag")
		m.sync()
		traps := []*testenv.Trap{{Request: regexp.MustCompile("EXCHANGE")}, {Request: ledgerAttach, Skip: 1}}
		for n := range *tableFaults {
			traps = append(traps, &testenv.Trap{Request: writingStatement, Skip: n})
		}
		for n, trap := range traps {
			if !m.overtake(trap, 2*n) {
				t.Logf("a run has only %d statements that write", trap.Skip)
				break
			}
		}
		m.follow()
	})
}

// overtake reports whether the run got as far as the trap.
func (m clickHouseMirror) overtake(trap *testenv.Trap, round int) bool {
	change := func(n int) {
		m.source.exec(fmt.Sprintf(`UPDATE t SET v = %d; DELETE FROM t WHERE id > 2; INSERT INTO t VALUES (%[1]d + 3, 0);
			DELETE FROM bag WHERE v < %[1]d - 1; INSERT INTO bag VALUES (%[1]d), (%[1]d);
			TRUNCATE emptied; INSERT INTO emptied VALUES (%[1]d)`, n))
	}
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	trap.Release = released
	proxy, address := m.addProxy()
	proxy.SetTrap(trap)

	change(round)
	late := start(m.t, "run", m.source.url(), "--to", address, "--until", "caught-up")
	late.await(func() bool { return trap.HasSprung() || trap.Request == writingStatement && !late.running() })
	change(round + 1)
	m.t.Logf("late: match %d of %s", trap.Skip+1, trap.Request)
	m.follow()
	release()
	if r := late.wait(); r.status != 0 {
		r.fails(1, "taken", "over")
	}
	m.requireEqual()
	return trap.HasSprung()
}
