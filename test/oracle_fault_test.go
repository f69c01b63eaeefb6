package test

import (
	"flag"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

var oracleFaults = flag.Int("oracle-faults", 9, "the faults of each of Oracle's histories")

// oracleStorm is one pipeline, to a directory and to standard output, under a history and faults.
type oracleStorm struct {
	*history
	proxy   *testenv.Proxy
	folder  string
	process *process
	printed strings.Builder
}

func (s *oracleStorm) begin(flags ...string) {
	through := *s.oracleDatabase
	timeout := "30s"
	if s.simulator != nil {
		through.url, timeout = strings.Replace(s.url, s.simulator.Address(), s.proxy.Address(), 1), "1s"
	}
	s.process = through.begun(append([]string{"--to", s.folder, "--to", "-", "--timeout", timeout, "--parallelism", "2"}, flags...)...)
	s.process.awaitLog("msg=started")
}

func (s *oracleStorm) collect(r result, clean bool) {
	if clean && r.status != 0 {
		s.t.Fatalf("exit status %d: %s", r.status, r.stderr)
	}
	s.printed.WriteString(r.stdout[:strings.LastIndex(r.stdout, "\n")+1])
}

func (s *oracleStorm) restart(signal os.Signal, flags ...string) {
	s.collect(s.process.signal(signal), signal == os.Interrupt)
	s.begin(flags...)
}

// resnapshot returns some way into a table's snapshot.
func (s *oracleStorm) resnapshot(name string) {
	s.restart(os.Kill, "--resnapshot", name)
	s.process.await(func() bool { return strings.Contains(s.process.stdout.String(), `"op":"r"`) })
}

func (s *oracleStorm) fault(n int, rng *rand.Rand) {
	switch n % 6 {
	case 0, 3:
		s.restart(os.Kill)
	case 1:
		s.restart(os.Interrupt)
	case 2:
		if s.switchLogs(); s.proxy != nil {
			s.proxy.Cut()
		}
	case 4:
		s.resnapshot(pick(rng, s.ledgers...).name)
		s.restart(os.Kill)
	case 5:
		s.resnapshot(".*")
	}
}

// TestOracleHistories checks each key's whole history through crashes, on each kind of server.
// It is not parallel, since on a live server the tests take turns.
func TestOracleHistories(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes ten seconds")
	}
	const rows = 2500
	for name, settings := range map[string]simulator.Settings{
		"alone": {Seed: 1, LogRows: 4000, FailureRate: 0.1},
		"cdb":   {Seed: 2, LogRows: 700, FailureRate: 0.1, CDB: true},
		"rac":   {Seed: 3, LogRows: 1500, FailureRate: 0.05, RAC: true},
	} {
		t.Run(name, func(t *testing.T) {
			d := anyOracle(t, settings, oracleLedgerNames)
			h := &history{oracleDatabase: d, rng: random(settings.Seed), ledgers: oracleLedgers(), committed: map[ledgerRow]int{}, rows: rows, fresh: rows}
			d.createLedgers(h.ledgers, rows)
			d.switchLogs()
			s, rng := &oracleStorm{history: h, folder: t.TempDir()}, random(settings.Seed+10)
			if d.simulator != nil {
				var err error
				s.proxy, err = testenv.NewProxy(d.simulator.Address())
				must(t, err)
				defer func() { must(t, s.proxy.Close()) }()
			}
			stop := h.start()
			time.Sleep(100 * time.Millisecond)
			s.begin()
			for n := range *oracleFaults {
				// Only some runs see their snapshot out.
				if n%3 == 0 && n > 0 {
					before := strings.Count(s.process.stdout.String(), `"op":"u"`)
					s.process.await(func() bool { return strings.Count(s.process.stdout.String(), `"op":"u"`) > before+60 })
				}
				time.Sleep(time.Duration(rng.IntN(900)) * time.Millisecond)
				s.fault(n, rng)
			}
			// A slow machine has fewer steps in that time, so the history goes on until it has had everything.
			s.process.await(func() bool { return s.lacking() == nil })
			stop()
			d.switchLogs()
			s.collect(s.process.signal(os.Interrupt), true)
			s.begin("--until", "caught-up")
			s.collect(s.process.wait(), true)
			s.verify()
		})
	}
}

func (s *oracleStorm) verify() {
	records := parseRecords(s.t, readDirectory(s.t, s.folder))
	replayed, _ := replay(s.t, records, true)
	s.mustHold(replayed, s.ledgers)
	checkOraclePads(s.t, records)
	repeated, _ := replay(s.t, parseRecords(s.t, s.printed.String()), false)
	if s.mustHold(repeated, s.ledgers); s.simulator == nil {
		return
	}
	s.t.Logf("seed %d, records %d, behaviours %v", *seed, len(records), s.simulator.Counts())
}

// lacking lists the awkward behaviours that the simulator has not shown yet.
func (s *oracleStorm) lacking() (behaviours []string) {
	if s.simulator == nil {
		return nil
	}
	counts := s.simulator.Counts()
	for _, behaviour := range []string{
		"late redo", "an operation cut by the range", "partial rollback", "partial XID",
		"undo before its original", "placeholder ROWID", "log switch",
	} {
		if counts[behaviour] == 0 {
			behaviours = append(behaviours, behaviour)
		}
	}
	return behaviours
}
