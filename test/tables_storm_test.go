//go:build linux

package test

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// bankStorm is one pipeline into tables, under writes and faults. No process has a local state.
type bankStorm struct {
	t       *testing.T
	rng     *rand.Rand
	source  *database
	tables  []ledger
	writers *writers
	bank    *bank
	// outputs are the flags that name them, in their order.
	outputs     []string
	environment []string
	process     *process
	// migrations counts those that the source has had.
	migrations int
}

const stormRows = 1000

func newBankStorm(t *testing.T, source testenv.Kind) *bankStorm {
	s := &bankStorm{t: t, rng: random(0), source: newDatabase(t, servers.Borrow(t, source)), tables: ledgers(source)}
	for _, l := range s.tables {
		l.create(s.source, stormRows)
	}
	s.bank = newBank(s.source)
	return s
}

func (s *bankStorm) prepare(flags ...string) *process {
	p := prepare(s.t, slices.Concat([]string{"run", s.source.url(), "--timeout", "2s"}, s.outputs, flags)...)
	p.Dir = s.t.TempDir()
	p.Env = append(p.Env, s.environment...)
	return p
}

func (s *bankStorm) begin(flags ...string) {
	s.process = startWithShortTimeout(func() *process { return s.prepare(flags...) })
	s.process.awaitLog("msg=started")
}

func (s *bankStorm) killRun() {
	s.process.signal(os.Kill)
	s.process = nil
}

const kindsOfMigration = 5

// migration adds two columns, renames one, swaps their names, changes their types, or drops them.
func (s *bankStorm) migration(table string) string {
	alter := "ALTER TABLE " + table + " "
	steps := []string{
		alter + "ADD a INT DEFAULT 7, ADD b INT; UPDATE " + table + " SET b = n WHERE n < 300",
		alter + "CHANGE a c INT",
		alter + "CHANGE b c INT, CHANGE c b INT",
		alter + "MODIFY b SMALLINT, MODIFY c VARCHAR(20)",
		alter + "DROP b, DROP c",
	}
	if s.source.server.Kind.IsPostgres() {
		steps[1] = alter + "RENAME a TO c"
		steps[2] = alter + "RENAME b TO spare; " + alter + "RENAME c TO b; " + alter + "RENAME spare TO c"
		steps[3] = alter + "ALTER b TYPE SMALLINT USING b + 1, ALTER c TYPE VARCHAR(20)"
	}
	return steps[s.migrations%kindsOfMigration]
}

func (s *bankStorm) migrateSource() {
	s.writers.pause.Lock()
	defer s.writers.pause.Unlock()
	for _, table := range []string{"texts", "keyless"} {
		s.source.exec(s.migration(table))
	}
	s.migrations++
}

// requireDirectory judges a further output.
func (s *bankStorm) requireDirectory(folder string) {
	records := parseRecords(s.t, readDirectory(s.t, folder))
	s.requireEachTransferOnce(records)
	replayed, _ := replay(s.t, slices.DeleteFunc(records, func(r record) bool { return slices.Contains(bankTables, r.text("source_table")) }), false)
	replayed.mustEqual(s.source, s.tables)
}

// requireTopics judges a further output.
func (s *bankStorm) requireTopics(broker *testenv.Kafka) {
	var records []record
	for _, message := range committed(s.t, broker, s.source.name+".") {
		records = append(records, parseRecords(s.t, string(message.Value))...)
	}
	s.requireEachTransferOnce(records)
}

func (s *bankStorm) requireEachTransferOnce(records []record) {
	entries := 0
	for _, r := range records {
		if r.text("source_table") == "journal" && r.text("op") != "t" {
			entries++
		}
	}
	if want := len(s.source.rows("SELECT 1 FROM journal")); entries != want {
		s.t.Errorf("%d records for the journal's %d rows", entries, want)
	}
}
