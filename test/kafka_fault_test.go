//go:build linux

package test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

var kafkaFaults = flag.Int("kafka-faults", 7, "the faults of each fault test on Kafka")

func ownKafka(t *testing.T) *testenv.Kafka { return testenv.StartKafka(t, testenv.CrashSafeKafka) }

// inflict shuffles the faults and deals them out in turn.
func inflict(t *testing.T, alive func(), faults map[string]func(), order ...string) {
	rng, counts := random(0), map[string]int{}
	for n := range *kafkaFaults {
		if n%len(order) == 0 {
			rng.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		}
		time.Sleep(time.Duration(rng.IntN(900)) * time.Millisecond)
		alive()
		faults[order[n%len(order)]]()
		counts[order[n%len(order)]]++
	}
	t.Logf("seed %d, faults %v", *seed, counts)
}

func (p *process) mustRun() {
	if !p.running() {
		p.t.Fatalf("plainrow ended by itself:\n%s", p.wait().stderr)
	}
}

// TestKafkaFaults writes to Kafka alone, and to Kafka and two directories. Each process has an empty working directory, and no state but Kafka's.
func TestKafkaFaults(t *testing.T) {
	t.Parallel()
	const rows = 5000
	broker := ownKafka(t)
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		d, tables, folders := newDatabase(t, server), ledgers(server.Kind), []string{t.TempDir(), t.TempDir()}
		for _, l := range tables {
			l.create(d, rows)
		}
		outputs := [][]string{{"--name", d.name + "-alone"}, {"--name", d.name + "-mixed", "--to", folders[0], "--to", "csv=" + folders[1]}}
		running := make([]*process, len(outputs))
		begin := func(flags ...string) {
			for i, output := range outputs {
				running[i] = prepare(t, slices.Concat([]string{"run", d.url(), "--to", broker.URL(), "--file-age", "1s", "--meta", "op,source_table,source_seq"}, output, flags)...)
				running[i].Dir = t.TempDir()
				running[i].start()
			}
			for _, p := range running {
				p.awaitLog("msg=started")
			}
		}
		each := func(do func(*process)) {
			for _, p := range running {
				do(p)
			}
		}
		kill := func() { each(func(p *process) { p.signal(os.Kill) }) }
		writers := startWriters(d, tables, rows, 5*time.Millisecond)
		begin()
		inflict(t, func() { each((*process).mustRun) }, map[string]func(){
			"kill":       func() { kill(); begin() },
			"resnapshot": func() { kill(); begin("--resnapshot", "texts|keyless") },
			"interrupt":  func() { each(func(p *process) { p.signal(os.Interrupt).expect() }); begin() },
			"crash the broker": func() {
				broker.Kill()
				must(t, broker.Restart())
			},
			"take over": func() {
				fenced := slices.Clone(running)
				begin()
				for _, p := range fenced {
					p.wait().fails(1, "taken over")
				}
			},
		}, "kill", "kill", "kill", "resnapshot", "interrupt", "crash the broker", "take over")
		writers.stop()
		kill()
		begin("--until", "caught-up")
		each(func(p *process) { p.wait().expect() })

		for _, output := range outputs {
			messages := committed(t, broker, output[1]+".")
			replayTopics(t, messages).mustEqual(d, tables)
			t.Logf("%s: %d records", output[1], len(messages))
		}
		for _, records := range [][]record{parseRecords(t, readDirectory(t, folders[0])), readWithPython(t, "csv", folders[1])} {
			for _, r := range records {
				for _, name := range []string{"n", "version", "source_seq"} {
					r[name] = []byte(r.text(name))
				}
			}
			exact, _ := replay(t, records, true)
			exact.mustEqual(d, tables)
		}
		if left, _ := filepath.Glob(filepath.Join(folders[0], "*", ".part-*")); len(left) > 0 {
			t.Errorf("a clean exit left %v", left)
		}
	})
}

// TestConvertGroupFaults has three processes join, freeze and die while events arrive.
func TestConvertGroupFaults(t *testing.T) {
	t.Parallel()
	const keys = 300
	broker, rng := ownKafka(t), random(1)
	versions := 0
	feed := func() {
		var lines []string
		for range 10 {
			for n := range keys {
				lines = append(lines, event(n, versions))
			}
			versions++
		}
		produce(t, broker, "in.t", lines...)
	}
	join := func(flags ...string) *process {
		return start(t, append([]string{"convert", broker.URL() + `/in\.t`, "--to", broker.URL(), "--name", "out", "--timeout", "6s", "--meta", "op,source_table,source_seq"}, flags...)...)
	}
	feed()
	members := []*process{join(), join(), join()}
	// Each fault strikes while there is work.
	strike := func(do func(member int)) func() {
		return func() {
			member := rng.IntN(len(members))
			for _, p := range members {
				p.awaitLog("msg=started")
			}
			feed()
			time.Sleep(time.Duration(rng.IntN(20)) * time.Millisecond)
			do(member)
			feed()
		}
	}
	inflict(t, func() {
		for _, p := range members {
			p.mustRun()
		}
	}, map[string]func(){
		"kill":  strike(func(i int) { members[i].signal(os.Kill); members[i] = join() }),
		"leave": strike(func(i int) { members[i].signal(os.Interrupt).expect(); members[i] = join() }),
		"freeze": strike(func(i int) {
			must(t, members[i].Process.Signal(syscall.SIGSTOP))
			time.Sleep(8 * time.Second)
			must(t, members[i].Process.Signal(syscall.SIGCONT))
		}),
		"crash the broker": strike(func(int) { broker.Kill(); must(t, broker.Restart()) }),
		"settle":           func() { join("--until", "caught-up").wait().expect() },
	}, "kill", "kill", "leave", "freeze", "crash the broker", "settle", "leave")
	join("--until", "caught-up").wait().expect()
	for _, p := range members {
		if p.awaitLog("msg=started"); strings.Contains(p.stderr.String(), "outlasted") {
			t.Log("a member rejoined after its transaction timed out")
		}
		p.signal(os.Interrupt).expect()
	}
	messages := committed(t, broker, "out.")
	rows := replayTopics(t, messages)["t"]
	if len(messages) != keys*versions || len(rows) != keys || rows[fmt.Sprint(keys-1)] != versions-1 {
		t.Errorf("%d events became %d records of %d keys", keys*versions, len(messages), len(rows))
	}
	t.Logf("%d records", len(messages))
}
