// Package test runs plainrow against real servers, which are the judge of every value.
//
// A test begins with t.Parallel, unless it changes or measures this process. eachServer lends it database servers
// that nobody else uses meanwhile; one that crashes a server or needs other settings takes ownServer. All tests use
// sharedKafka at once, so each needs its own names there. Under -short, a test skips when it asks for any of these.
package test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

const usualServers = "mysql,mariadb,postgres"

var (
	serverList = flag.String("servers", usualServers, "the servers to test against")
	seed       = flag.Uint64("seed", 1, "the seed of property and fault tests")
	rounds     = flag.Int("rounds", 16, "the cases of each property test")

	// testFolder is removed once all tests have ended.
	testFolder string
	binary     string
	// userCache takes what plainrow would keep in the user's cache directory.
	userCache  string
	buildFlags = []string{"-ldflags=-w"} // it links sooner with nothing for a debugger
	servers    testenv.Pool
	databases  atomic.Int32
)

func TestMain(m *testing.M) {
	flag.Parse()
	if err := runTests(m); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// runTests leaves the tests' own result to package testing.
func runTests(m *testing.M) (err error) {
	folder, err := os.MkdirTemp("", "plainrow-test-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, servers.Close(), os.RemoveAll(folder)) }()
	defer endLakeReaders()
	testFolder = folder
	binary = filepath.Join(folder, "plainrow")
	userCache = filepath.Join(folder, "cache")
	build := slices.Concat([]string{"build", "-o", binary}, buildFlags, []string{"../cmd/plainrow"})
	if output, err := exec.Command("go", build...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	if err := raiseDefaultParallelism(); err != nil {
		return err
	}
	m.Run()
	return nil
}

// raiseDefaultParallelism runs more tests at once than there are cores, since a test mostly waits.
func raiseDefaultParallelism() error {
	const name, perCore, most = "test.parallel", 3, 12
	given := false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == name })
	if given {
		return nil
	}
	return flag.Set(name, strconv.Itoa(min(perCore*runtime.GOMAXPROCS(0), most)))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func random(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(*seed, stream)) }

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func isMySQL(kind testenv.Kind) bool { return !kind.IsPostgres() }

func anyKind(testenv.Kind) bool { return true }

// mainKinds is for a long test in which MariaDB takes the paths of MySQL. It is left to runs that choose their servers.
func mainKinds(kind testenv.Kind) bool { return kind != testenv.MariaDB || *serverList != usualServers }

// eachKind runs a subtest for each chosen server that the test is for.
func eachKind(t *testing.T, applies func(testenv.Kind) bool, test func(*testing.T, testenv.Kind)) {
	for name := range strings.SplitSeq(*serverList, ",") {
		if kind := testenv.Kind(name); applies(kind) {
			t.Run(name, func(t *testing.T) { test(t, kind) })
		}
	}
}

// eachServer is eachKind on servers with default settings, which tests use in turn.
func eachServer(t *testing.T, applies func(testenv.Kind) bool, test func(*testing.T, *testenv.Server)) {
	eachKind(t, applies, func(t *testing.T, kind testenv.Kind) { test(t, servers.Borrow(t, kind)) })
}

// ownServer is a new server that ends with the test.
func ownServer(t *testing.T, kind testenv.Kind, options ...string) *testenv.Server {
	return testenv.StartServer(t, kind, options...)
}

// sharedKafka is a broker with default settings. Pipelines on it differ by their names.
func sharedKafka(t *testing.T) *testenv.Kafka { return servers.Kafka(t) }

// database is a new database with a state of its own.
type database struct {
	t      *testing.T
	server *testenv.Server
	name   string
	state  string
}

func newDatabase(t *testing.T, server *testenv.Server) *database {
	// No name is the start of another, since tests find their topics by how the names begin.
	d := &database{t, server, fmt.Sprintf("db%04d", databases.Add(1)), t.TempDir()}
	must(t, server.CreateDatabase(d.name))
	if server.Kind.IsPostgres() {
		// A slot that is left would hold the shared server's log. One that is still in use may stay.
		t.Cleanup(func() {
			_ = server.Exec("", "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT active AND database = '"+d.name+"'")
		})
	}
	return d
}

func (d *database) url() string { return d.server.URL(d.name) }

func (d *database) exec(statements string) {
	d.t.Helper()
	if err := d.server.Exec(d.name, statements); err != nil {
		d.t.Fatalf("%.2000s: %v", statements, err)
	}
}

func (d *database) rows(query string) [][]*string {
	d.t.Helper()
	db, err := d.server.Open(d.name)
	must(d.t, err)
	rows, err := testenv.Rows(db, query)
	if err := errors.Join(err, db.Close()); err != nil {
		d.t.Fatalf("%.2000s: %v", query, err)
	}
	return rows
}

func (d *database) position() string {
	position, err := d.server.Position()
	must(d.t, err)
	return position
}

// catchUp runs with the database's state until all that was committed is delivered.
func (d *database) catchUp(flags ...string) result {
	return run(d.t, append([]string{"run", d.url(), "--state", d.state, "--until", "caught-up"}, flags...)...)
}

type result struct {
	t              *testing.T
	stdout, stderr string
	status         int
}

// process is a running plainrow.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr lockedBuffer
	exited         chan struct{}
}

type lockedBuffer struct {
	mutex sync.Mutex
	data  strings.Builder // whose String copies nothing, however often it is polled
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.data.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.data.String()
}

func prepare(t *testing.T, arguments ...string) *process {
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, binary, arguments...), t: t, exited: make(chan struct{})}
	// By default the race detector lets a process go on after a race, and delays every exit by a second.
	p.Env = append(os.Environ(), "TZ=America/New_York", "GORACE=halt_on_error=1 atexit_sleep_ms=0", "XDG_CACHE_HOME="+userCache)
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	return p
}

func (p *process) start() *process {
	must(p.t, p.Start())
	go func() {
		_ = p.Wait() // the status is in ProcessState
		close(p.exited)
	}()
	p.t.Cleanup(p.reportRace)
	return p
}

// reportRace also fails a test that has killed the process, has expected it to fail, or has never waited for it.
func (p *process) reportRace() {
	const raceStatus = 66
	said := p.stderr.String()
	if strings.Contains(said, "DATA RACE") || !p.running() && p.ProcessState.ExitCode() == raceStatus {
		p.t.Errorf("plainrow has a data race:\n%s", said)
	}
}

// startWithShortTimeout returns a run that has started, or has failed for a reason of its own. plainrow does not
// retry a start, so under a short --timeout a busy machine could otherwise fail it.
func startWithShortTimeout(prepare func() *process) *process {
	const attempts = 10
	for attempt := 1; ; attempt++ {
		p := prepare().start()
		hasStarted := func() bool { return strings.Contains(p.stderr.String(), "msg=started") }
		p.await(func() bool { return hasStarted() || !p.running() })
		log := p.stderr.String()
		timedOut := strings.Contains(log, "was silent") || strings.Contains(log, "i/o timeout")
		if hasStarted() || !timedOut || attempt == attempts {
			return p
		}
	}
}

func start(t *testing.T, arguments ...string) *process { return prepare(t, arguments...).start() }

func run(t *testing.T, arguments ...string) result {
	t.Helper()
	return start(t, arguments...).wait()
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) wait() result {
	p.t.Helper()
	<-p.exited
	r := result{p.t, p.stdout.String(), p.stderr.String(), p.ProcessState.ExitCode()}
	if strings.Contains(r.stdout+r.stderr, testenv.Password) || strings.Contains(r.stderr, "goroutine ") {
		p.t.Fatalf("the output has the password or a stack trace:\n%s", r.stderr)
	}
	return r
}

func (p *process) signal(signal os.Signal) result {
	p.t.Helper()
	if err := p.Process.Signal(signal); err != nil {
		p.t.Fatalf("plainrow ended by itself: %s", p.wait().stderr)
	}
	return p.wait()
}

// await polls for a condition, and fails if the process ends first.
func (p *process) await(condition func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if !p.running() && !condition() || time.Now().After(deadline) {
			_ = p.Process.Signal(syscall.SIGQUIT) // if it still runs, it then says where it waits
			<-p.exited
			p.t.Fatalf("waited in vain; plainrow said:\n%s", p.stderr.String())
		}
	}
}

func (p *process) awaitRecords(n int) {
	p.t.Helper()
	p.await(func() bool { return strings.Count(p.stdout.String(), "\n") >= n })
}

func (p *process) awaitLog(text string) {
	p.t.Helper()
	p.await(func() bool { return strings.Contains(p.stderr.String(), text) })
}

// record keeps each field's spelling.
type record map[string]json.RawMessage

func (r record) field(name string) string { return cmp.Or(string(r[name]), `"<absent>"`) }

func (r record) text(name string) string { return strings.Trim(string(r[name]), `"`) }

func parseRecords(t *testing.T, text string) (records []record) {
	t.Helper()
	for line := range strings.Lines(text) {
		var r record
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatalf("%.500q: %v", line, err)
		}
		records = append(records, r)
	}
	return records
}

func (r result) records() []record {
	r.t.Helper()
	if r.status != 0 {
		r.t.Fatalf("exit status %d: %s", r.status, r.stderr)
	}
	return parseRecords(r.t, r.stdout)
}

// splitReads parts the r records from the others, for a test of both a refresh and the changes beside it.
func (r result) splitReads() (reads, others result) {
	r.t.Helper()
	var readLines, otherLines strings.Builder
	records, lines := r.records(), strings.SplitAfter(r.stdout, "\n")
	for i, parsed := range records {
		if parsed.text("op") == "r" {
			readLines.WriteString(lines[i])
		} else {
			otherLines.WriteString(lines[i])
		}
	}
	reads, others = r, r
	reads.stdout, others.stdout = readLines.String(), otherLines.String()
	return reads, others
}

// difference names the first field of want that r spells otherwise. Side fields must be absent unless wanted.
func (r record) difference(want record) string {
	names := []string{"raw_values", "missing_columns", "reread_columns"}
	for name := range want {
		names = append(names, name)
	}
	for _, name := range names {
		if r.field(name) != want.field(name) {
			return fmt.Sprintf("%s is %.300s, want %.300s", name, r.field(name), want.field(name))
		}
	}
	return ""
}

// expect compares the records with lines that give the fields that matter.
func (r result) expect(lines ...string) {
	r.t.Helper()
	got, want := r.records(), parseRecords(r.t, strings.Join(lines, "\n"))
	if len(got) != len(want) {
		r.t.Fatalf("got %d records, want %d:\n%.3000s\n%s", len(got), len(want), r.stdout, r.stderr)
	}
	for i := range got {
		if difference := got[i].difference(want[i]); difference != "" {
			r.t.Fatalf("record %d: %s", i+1, difference)
		}
	}
}

// fails checks the exit status, that no record was written, and that the message has the words.
func (r result) fails(status int, words ...string) {
	r.t.Helper()
	_, message, _ := strings.Cut(r.stderr, "plainrow: ")
	for _, word := range words {
		if !strings.Contains(strings.ToLower(message), strings.ToLower(word)) {
			r.t.Fatalf("the message lacks %q; status %d: %s", word, r.status, r.stderr)
		}
	}
	if r.status != status || r.stdout != "" {
		r.t.Fatalf("status %d, want %d; wrote %.300q; said %s", r.status, status, r.stdout, r.stderr)
	}
}

// readDirectory joins the visible files of an output, in order.
func readDirectory(t *testing.T, folder string) string {
	names, err := filepath.Glob(filepath.Join(folder, "*", "part-*"))
	must(t, err)
	var all strings.Builder
	for _, name := range names {
		content, err := os.ReadFile(name)
		must(t, err)
		all.Write(content)
	}
	return all.String()
}
