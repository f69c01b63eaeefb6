//go:build linux

package test

import (
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

var (
	ledgerCommit = regexp.MustCompile(`^POST \S+/namespaces/_?plainrow\w*/tables/`)
	vaultCommit  = regexp.MustCompile(`^POST \S+/tables/vault `)
	fileUpload   = regexp.MustCompile(`^PUT \S+\.parquet`)
)

// lakeStorm is a storm whose pipeline writes to a lake.
type lakeStorm struct {
	*tablewiseStorm
	mirror lakeMirror
	// These are nil for a folder.
	catalog, files *testenv.Proxy
}

func TestLakeFaultsInFolder(t *testing.T) {
	t.Parallel()
	s := newLakeStorm(t, testenv.MySQL, inFolder)
	s.play("kill", "interrupt", "kill amid a commit", "lose the index", "compact", "compact amid a commit", "migrate",
		"take over", "take over a frozen run")
}

func TestLakeFaultsInCatalog(t *testing.T) {
	t.Parallel()
	s := newLakeStorm(t, testenv.Postgres, inCatalogOf(testenv.StartSeaweed(t).WithAtomicCommits(t)))
	faults := []string{"kill amid a commit", "compact amid a commit", "take over a frozen run", "crash", "stall", "lose an answer"}
	if *serverList != usualServers {
		faults = append(faults, "kill", "lose the index", "compact", "take over") // every run has these in a folder
	}
	s.play(faults...)
}

// TestLakeFaultsBesideDirectory has the lake hold the state. A frozen run would keep its lock on the directory.
func TestLakeFaultsBesideDirectory(t *testing.T) {
	t.Parallel()
	s, folder := newLakeStorm(t, testenv.Postgres, inFolder), t.TempDir()
	s.outputs = append(s.outputs, "--to", folder, "--file-age", "200ms", "--meta", "op,source_table,source_seq")
	s.play("kill", "kill amid a commit", "take over")
	s.requireDirectory(folder)
}

// TestLakeFaultsBesideKafka has Kafka hold the state.
func TestLakeFaultsBesideKafka(t *testing.T) {
	t.Parallel()
	s, broker := newLakeStorm(t, testenv.MariaDB, inFolder), sharedKafka(t)
	s.outputs = append(s.outputs, "--to", broker.URL(), "--name", s.source.name)
	s.play("kill", "kill amid a commit", "take over a frozen run")
	s.requireTopics(broker)
}

func newLakeStorm(t *testing.T, source testenv.Kind, place lakePlace) *lakeStorm {
	s := &lakeStorm{tablewiseStorm: &tablewiseStorm{bankStorm: newBankStorm(t, source)}}
	s.mirror = newLakeMirror(s.source, place)
	s.follower, s.readTable, s.freezeAmidCommit = s.mirror.follower, s.readWithJava, s.freezeBeforeVault
	if s.mirror.store != nil {
		s.catalog, s.files = s.mirror.store.addProxies(t)
	}
	s.mirror.useSettings("per-table: [{tables: vault, partition-by: 'bucket(2, id)'}]")
	s.outputs = append([]string{"--to", s.mirror.address(), "--commit-every", "300ms"}, s.mirror.flags...)
	s.environment = s.mirror.environment()
	return s
}

func (s *lakeStorm) play(order ...string) {
	kinds := map[string]func(){
		"kill": s.kill, "interrupt": s.interrupt, "kill amid a commit": s.restartAmidCommit, "lose the index": s.loseIndex,
		"compact": s.compact, "compact amid a commit": s.compactAmidCommit, "migrate": s.migrate,
		"take over": s.takeOver, "take over a frozen run": s.takeOverFrozen,
		"crash": s.crash, "stall": s.stall, "lose an answer": s.loseAnswers,
	}
	s.deal(kinds, order)
}

func (s *lakeStorm) readWithJava(table string) ([]textRow, error) {
	answer, err := s.mirror.try(javaIceberg, lakeRequest{Action: "read", Table: table})
	return answer.textRows(), err
}

// freezeBeforeVault stops the run once the ledger has a commit that the vault lacks.
func (s *lakeStorm) freezeBeforeVault() {
	if s.catalog != nil {
		trap := &testenv.Trap{Request: vaultCommit}
		s.catalog.SetTrap(trap)
		s.process.await(trap.HasSprung)
		must(s.t, s.process.Process.Signal(syscall.SIGSTOP))
		return
	}
	// A folder has no requests to catch, so its files must tell.
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if !s.vaultLags("version-hint.text") { // a first look, which costs little
			continue
		}
		must(s.t, s.process.Process.Signal(syscall.SIGSTOP))
		if s.vaultLags("v*.metadata.json") {
			return
		}
		must(s.t, s.process.Process.Signal(syscall.SIGCONT))
	}
	s.t.Fatalf("the run was never amid a commit; it said:\n%s", s.process.stderr.String())
}

// vaultLags reports whether the vault's last commit came before a file of its rows, and that before the ledger's.
func (s *lakeStorm) vaultLags(commitFiles string) bool {
	newest := func(path ...string) (last time.Time) {
		for _, name := range glob(s.t, s.mirror.folder, filepath.Join(path...)) {
			if info, err := os.Stat(name); err == nil && info.ModTime().After(last) {
				last = info.ModTime()
			}
		}
		return last
	}
	committed := newest(s.mirror.namespace, "vault", "metadata", commitFiles)
	written := newest(s.mirror.namespace, "vault", "data")
	return written.After(committed) && newest("_plainrow", "*", "metadata", commitFiles).After(written)
}

func (s *lakeStorm) loseIndex() {
	s.killAmidCommit()
	s.mirror.loseIndex()
	s.begin()
}

// compactAmidCommit removes the files to which the deletes of the pending commit point.
func (s *lakeStorm) compactAmidCommit() {
	s.killAmidCommit()
	s.auditPause.Lock()
	s.mirror.exec("compact vault\nexpire vault\ncompact keyless\ncompact sparse")
	s.auditPause.Unlock()
	s.begin()
}

// isLostRace matches Iceberg's refusals of a compaction whose files have changed meanwhile.
var isLostRace = regexp.MustCompile(`ValidationException|CommitFailedException`).MatchString

// compact must win against the live writer, as it can between two of its commits.
func (s *lakeStorm) compact() {
	for _, table := range []string{"vault", "keyless"} {
		tries := 0
		s.process.awaitSlowly(func() bool {
			// On a busy machine no compaction may be that quick. Any has time once the table is quiet.
			if tries++; tries > 3 {
				s.writers.pause.Lock()
				defer s.writers.pause.Unlock()
				s.mirror.awaitEqual(s.process, table)
			}
			_, err := s.mirror.try(javaIceberg, lakeRequest{Action: "compact", Table: table})
			if err != nil && !isLostRace(err.Error()) {
				s.t.Fatal(err)
			}
			return err == nil
		})
	}
}

func (s *lakeStorm) crash() {
	s.auditPause.Lock()
	defer s.auditPause.Unlock()
	s.pause()
	s.mirror.store.server.Kill()
	must(s.t, s.mirror.store.server.Restart())
}

// stall leaves an upload unanswered, and then all open connections.
func (s *lakeStorm) stall() {
	trap := &testenv.Trap{Request: fileUpload, Skip: s.rng.IntN(5)}
	s.files.SetTrap(trap)
	s.process.await(trap.HasSprung)
	s.files.Stall()
	s.catalog.Stall()
}

// loseAnswers leaves the run to find out whether a commit took effect, in the ledger and in a table.
func (s *lakeStorm) loseAnswers() {
	for _, request := range []*regexp.Regexp{ledgerCommit, vaultCommit} {
		for _, delivers := range []bool{true, false} {
			trap := &testenv.Trap{Request: request, Delivers: delivers}
			s.catalog.SetTrap(trap)
			s.process.await(trap.HasSprung)
			s.catalog.Cut()
			s.awaitTransfers()
		}
	}
}
