package pipeline

import (
	"sync"

	"github.com/plainrow/plainrow/internal/source"
)

// job is a unit on its way.
type job struct {
	source.Unit
	// place counts the jobs before this one.
	place   int64
	weight  int64
	lastSeq int64
	encoded *encoded
	// drops are those of Dropped that the outputs are told of.
	drops []string
	done  chan error
	// stop ends the run once the records are written.
	stop error
}

// jobPool reuses the jobs of one run, since a quiet source makes one for each row.
type jobPool struct{ free sync.Pool }

func (p *jobPool) get(unit source.Unit, place int64) *job {
	j, reused := p.free.Get().(*job)
	if !reused {
		j = &job{done: make(chan error, 1)}
	}
	j.Unit, j.place = unit, place
	return j
}

// put is for a job whose result was taken from done.
func (p *jobPool) put(j *job) {
	*j = job{done: j.done}
	p.free.Put(j)
}

// turns lets the workers do one step of their jobs in the order of the jobs.
type turns struct {
	passed *sync.Cond
	next   int64
	// seq is the last sequence number of the jobs before next.
	seq int64
}

func newTurns(seq int64) *turns { return &turns{passed: sync.NewCond(new(sync.Mutex)), seq: seq} }

// await returns the last sequence number before the job, once all earlier jobs have passed.
func (t *turns) await(j *job) int64 {
	t.passed.L.Lock()
	defer t.passed.L.Unlock()
	for t.next != j.place {
		t.passed.Wait()
	}
	return t.seq
}

func (t *turns) pass(j *job) {
	t.passed.L.Lock()
	defer t.passed.L.Unlock()
	t.next, t.seq = j.place+1, j.lastSeq
	t.passed.Broadcast()
}
