package kafka

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

var (
	crashes = flag.Int("crashes", 1, "the crashes of the broker amid takeovers")
	release = flag.String("release", string(testenv.CrashSafeKafka), "the version of the broker that crashes")
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startCluster(t *testing.T, release testenv.KafkaRelease, timeout time.Duration, settings ...string) (*testenv.Kafka, *Cluster) {
	broker := testenv.StartKafka(t, release, settings...)
	destination, err := ParseDestination(broker.URL(), "")
	must(t, err)
	cluster, err := Connect(t.Context(), destination.Address, timeout, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(cluster.Close)
	return broker, cluster
}

func take(cluster *Cluster, name string) (*Home, error) {
	h := &Home{ledger: ledger{cluster: cluster, topic: StateTopic(name)}}
	return h, h.Take()
}

// counter is a run that commits a rising number as fast as it can.
type counter struct {
	home *Home
	stop atomic.Bool
	// committed is the last number whose commit was answered.
	committed int
	ended     chan struct{}
}

func startCounter(cluster *Cluster, name string) (c *counter, found int, err error) {
	home, err := take(cluster, name)
	if err != nil {
		return nil, 0, err
	}
	text, err := home.Read("count")
	if err == nil {
		found, err = strconv.Atoi(string(text))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, 0, err
	}
	c = &counter{home: home, committed: found, ended: make(chan struct{})}
	go func() {
		defer close(c.ended)
		defer home.Producer.Close()
		for !c.stop.Load() && home.Write("count", []byte(strconv.Itoa(c.committed+1))) == nil && home.Commit() == nil {
			c.committed++
		}
	}()
	return c, found, nil
}

// handOver starts one counter after another, each while the last may still run.
func handOver(cluster *Cluster, name string, rng *rand.Rand, enough *atomic.Bool, takeovers *atomic.Int64) error {
	last, _, err := startCounter(cluster, name)
	for ; err == nil && !enough.Load(); takeovers.Add(1) {
		time.Sleep(time.Duration(rng.IntN(30_000)) * time.Microsecond)
		if err := cluster.CheckTransactions(name); err != nil {
			return err
		}
		last.stop.Store(rng.IntN(3) == 0)
		next, found, err := startCounter(cluster, name)
		if err != nil {
			return err
		}
		// A commit may have succeeded with no answer.
		if <-last.ended; found != last.committed && found != last.committed+1 {
			return fmt.Errorf("%s had committed %d, and its successor found %d", name, last.committed, found)
		}
		last = next
	}
	if err == nil {
		last.stop.Store(true)
		<-last.ended
	}
	return err
}

func TestSuccessorFindsEveryCommit(t *testing.T) {
	t.Parallel()
	const pipelines = 16
	broker, cluster := startCluster(t, testenv.KafkaRelease(*release), time.Minute)
	var running sync.WaitGroup
	var enough atomic.Bool
	var total atomic.Int64
	for n := range pipelines {
		running.Go(func() {
			rng := rand.New(rand.NewPCG(1, uint64(n)))
			if err := handOver(cluster, fmt.Sprint("p", n), rng, &enough, &total); err != nil {
				t.Error(err)
			}
		})
	}
	calm := func() {
		goal := total.Load() + 8*pipelines
		await(t, func() bool { return total.Load() >= goal || t.Failed() })
	}
	calm()
	for range *crashes {
		broker.Kill()
		must(t, broker.Restart())
		calm()
	}
	enough.Store(true)
	running.Wait()
	t.Logf("%d takeovers", total.Load())
}
