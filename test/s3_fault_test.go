//go:build linux

package test

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

var s3Rounds = flag.Int("s3-rounds", 1, "how often the fault test on S3 makes each of its faults")

// bucketStorm is one pipeline into a bucket. Each process has nothing but the bucket to go on from.
type bucketStorm struct {
	*bucketPlace
	source  string
	proxy   *testenv.Proxy
	process *process
	// visible has the ETag with which each file was first seen.
	visible map[string]string
}

// TestS3Faults checks each key's whole history after faults of the process and of the store.
func TestS3Faults(t *testing.T) {
	t.Parallel()
	const rows = 3000
	eachServer(t, isMySQL84, func(t *testing.T, server *testenv.Server) {
		d, tables, rng := newDatabase(t, server), ledgers(server.Kind), random(0)
		for _, l := range tables {
			l.create(d, rows)
		}
		store := testenv.StartSeaweed(t)
		proxy, err := testenv.NewProxy(store.Address)
		must(t, err)
		defer func() { must(t, proxy.Close()) }()
		s := &bucketStorm{bucketPlace: newBucketPlace(d, store), source: d.url(), proxy: proxy, visible: map[string]string{}}
		faults := []func(){
			s.kill, s.interrupt, s.takeOver, s.crashStore, s.stall,
			s.killAt(`PUT \S+/pieces/`), s.killAt(`PUT \S+/state-`), s.killAt(`PUT \S+/part-`), s.killAt(`DELETE \S+/pieces/`),
		}

		writers := startWriters(d, tables, rows, 10*time.Millisecond)
		s.begin()
		for range *s3Rounds {
			for _, n := range rng.Perm(len(faults)) {
				time.Sleep(time.Duration(rng.IntN(500)) * time.Millisecond)
				s.process.mustRun()
				faults[n]()
				s.watchFiles()
			}
		}
		writers.stop()
		s.process.signal(os.Kill)
		s.begin("--until", "caught-up")
		s.process.wait().expect()

		s.watchFiles()
		if left := s.list("out/.plainrow/pieces/"); left != nil {
			t.Errorf("a clean exit left %v", left)
		}
		records := parseRecords(t, readDirectory(t, s.download("out")))
		exact, _ := replay(t, records, true)
		exact.mustEqual(d, tables)
		t.Logf("seed %d, %d records in %d files", *seed, len(records), len(s.visible))
	})
}

func (s *bucketStorm) begin(flags ...string) {
	arguments := append([]string{
		"run", s.source, "--to", s.url("out") + "?endpoint=http://" + s.proxy.Address(), "--timeout", "3s",
		"--commit-every", "100ms", "--file-age", "500ms", "--meta", "op,source_table,source_seq",
	}, flags...)
	s.process = startWithShortTimeout(func() *process { return s.prepare(arguments...) })
	s.process.awaitLog("msg=started")
}

func (s *bucketStorm) watchFiles() {
	for _, object := range s.list("out/") {
		if strings.Contains(object.Key, "/.plainrow") {
			continue
		}
		if first, seen := s.visible[object.Key]; seen && first != object.ETag {
			s.t.Errorf("%s changed after it became visible", object.Key)
		}
		s.visible[object.Key] = object.ETag
	}
}

func (s *bucketStorm) kill() {
	s.process.signal(os.Kill)
	s.begin()
}

func (s *bucketStorm) interrupt() {
	s.process.signal(os.Interrupt).expect()
	s.begin()
}

// trap waits until the store has carried out a request, whose answer is lost.
func (s *bucketStorm) trap(request string) {
	trap := &testenv.Trap{Request: regexp.MustCompile(request), Delivers: true}
	s.proxy.SetTrap(trap)
	s.process.await(trap.HasSprung)
}

func (s *bucketStorm) killAt(request string) func() {
	return func() {
		s.trap(request)
		s.kill()
	}
}

// takeOver freezes a process amid its publishing, and lets it go on beside the next one.
func (s *bucketStorm) takeOver() {
	fenced := s.process
	s.trap(`PUT \S+/part-`)
	must(s.t, fenced.Process.Signal(syscall.SIGSTOP))
	s.begin()
	must(s.t, fenced.Process.Signal(syscall.SIGCONT))
	fenced.wait().fails(1, "taken over")
}

func (s *bucketStorm) countRecoveries() int {
	return strings.Count(s.process.stderr.String(), "the store answers again")
}

func (s *bucketStorm) crashStore() {
	before := s.countRecoveries()
	s.store.Kill()
	must(s.t, s.store.Restart())
	s.process.await(func() bool { return s.countRecoveries() > before })
}

func (s *bucketStorm) stall() {
	before := s.countRecoveries()
	s.trap(`PUT \S+/state-`)
	s.process.await(func() bool { return s.countRecoveries() > before })
}
