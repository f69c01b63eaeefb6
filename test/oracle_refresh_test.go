package test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

// TestOracleRefreshThroughCrashes renames a column while plainrow is stopped, and kills the refresh amid writes.
func TestOracleRefreshThroughCrashes(t *testing.T) {
	const rows = 2100
	d := simulatedOracle(t, simulator.Settings{Seed: 4, LogRows: 1500, FailureRate: 0.05}, "texts|lobs|keyless")
	h := &history{
		oracleDatabase: d, rng: random(4), ledgers: oracleLedgers(), committed: map[ledgerRow]int{}, rows: rows, fresh: rows,
	}
	h.ledgers = slices.DeleteFunc(h.ledgers, func(l ledger) bool {
		return !slices.Contains([]string{"texts", "lobs", "keyless"}, l.name)
	})
	d.createLedgers(h.ledgers, rows)
	proxy, err := testenv.NewProxy(d.simulator.Address())
	must(t, err)
	defer func() { must(t, proxy.Close()) }()
	s := &oracleStorm{history: h, folder: t.TempDir(), proxy: proxy}
	catchUp := func() {
		s.begin("--until", "caught-up")
		s.collect(s.process.wait(), true)
	}
	catchUp()

	for _, l := range h.ledgers {
		d.exec(`ALTER TABLE "` + l.name + `" RENAME COLUMN "pad" TO "other"`)
		d.exec(`ALTER TABLE "` + l.name + `" RENAME COLUMN "other" TO "pad"`)
	}
	hasUpdates := func() bool { return strings.Count(s.process.stdout.String(), `"op":"u"`) > 60 }
	stop := h.start()
	s.begin()
	for range 2 {
		s.process.await(func() bool { return strings.Contains(s.process.stdout.String(), `"op":"r"`) || hasUpdates() })
		s.restart(os.Kill)
	}
	s.process.await(hasUpdates)
	stop()
	d.switchLogs()
	s.collect(s.process.signal(os.Kill), false)
	catchUp()

	for _, text := range []string{readDirectory(t, s.folder), s.printed.String()} {
		records := parseRecords(t, text)
		replayed, truncates := replay(t, records, false)
		d.mustHold(replayed, h.ledgers)
		reads := map[string]int{}
		for _, r := range records {
			if r.text("op") == "r" {
				reads[r.text("source_table")]++
			}
		}
		for _, l := range h.ledgers {
			hasTruncate := truncates[l.name] > 0
			if hasTruncate != (l.keyNames == "") || reads[l.name] < rows*3/2 {
				t.Errorf("%s has %d t records and %d r records", l.name, truncates[l.name], reads[l.name])
			}
		}
	}
}
