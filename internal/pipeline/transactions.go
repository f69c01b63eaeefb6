package pipeline

import (
	"bytes"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink"
)

// An output that asks for it has its records numbered within their transactions. Its invariants:
//
//  1. Records are numbered after queries and routes. So the numbers have no gaps, and the last one is a record
//     that the output gets.
//  2. A transaction is over at a checkpoint, at a row of a snapshot, or at a record of another transaction.
//  3. If a job ends inside a transaction, its latest record may or may not be the last. It is encoded both ways,
//     and withheld with all that follows it. The first job that can tell has the right one written.
//  4. So nothing is withheld at a checkpoint, and a restart counts from the start of a transaction.
//  5. Which rows a snapshot stands in for differs from reading to reading. So a transaction that is
//     change.Origin.Partial at its first record gets no numbers. One that has got a number also gets its end.

// counter is how far one output's transactions have come. Jobs use it in their order.
type counter struct {
	// transaction is empty between two of them.
	transaction []byte
	isPartial   bool
	rows        uint32
	withheld    *withheld
}

// withheld is a record that may be the last of its transaction. The jobs that fill its payloads are done
// before the writer comes to the job that releases them.
type withheld struct {
	asLast, asOther sink.Payload
	// after has the records that follow it and have no number.
	after []sink.Payload
}

// numberer gathers one output's records of a job, numbers them, and then encodes them. It is for one worker.
type numberer struct {
	output   int
	encoding sink.Encoding
	counter  *counter

	changes []change.Change
	pieces  []piece
	// released is what earlier jobs have withheld, and goes before the changes.
	released []sink.Payload
	// free counts the changes that can be written. The next one is withheld in held, unless that is nil,
	// and the rest go into after.
	free  int
	held  *withheld
	after sink.Payload
}

// piece is the changes of one encoder, up to an end.
type piece struct {
	encoder sink.Encoder
	end     int
}

// add copies the changes, whose rows must stay as they are until encode.
func (n *numberer) add(encoder sink.Encoder, changes []change.Change) {
	n.changes = append(n.changes, changes...)
	n.pieces = append(n.pieces, piece{encoder, len(n.changes)})
}

// reset also lets go of the layouts.
func (n *numberer) reset() {
	clear(n.changes)
	clear(n.pieces)
	n.changes, n.pieces = n.changes[:0], n.pieces[:0]
	n.released, n.held, n.after = nil, nil, nil
}

// number must be called in the order of the jobs.
func (n *numberer) number(atCheckpoint bool) {
	t := n.counter
	// latest is the place of the open transaction's latest record, if this job has one.
	latest := -1
	for i := range n.changes {
		c := &n.changes[i]
		id := c.Origin.Transaction
		if c.Op == change.Define || id == nil && c.Op != change.Read {
			continue
		}
		if !bytes.Equal(id, t.transaction) {
			n.endTransaction(latest)
			latest = -1
			t.transaction = append(t.transaction, id...)
			t.isPartial = c.Origin.Partial
		}
		if id != nil && !t.isPartial {
			n.release(false)
			t.rows++
			c.TransactionRow = t.rows
			latest = i
		}
	}
	if atCheckpoint {
		n.endTransaction(latest)
		latest = -1
	}
	n.withhold(latest)
}

func (n *numberer) endTransaction(latest int) {
	if latest >= 0 {
		n.changes[latest].TransactionLast = true
	}
	n.release(true)
	*n.counter = counter{transaction: n.counter.transaction[:0]}
}

// release takes over what is withheld, if anything is.
func (n *numberer) release(isLast bool) {
	w := n.counter.withheld
	if w == nil {
		return
	}
	record := w.asOther
	if isLast {
		record = w.asLast
	}
	n.released = append([]sink.Payload{record}, w.after...)
	n.counter.withheld = nil
}

// withhold decides which of the changes have to wait.
func (n *numberer) withhold(latest int) {
	switch {
	case latest >= 0:
		n.free = latest
		n.held = &withheld{asLast: n.encoding.NewPayload(), asOther: n.encoding.NewPayload()}
		n.counter.withheld = n.held
	case n.counter.withheld != nil && len(n.changes) > 0:
		n.free = 0
	default:
		n.free = len(n.changes)
		return
	}
	n.after = n.encoding.NewPayload()
	n.counter.withheld.after = append(n.counter.withheld.after, n.after)
}

func (n *numberer) encode(into *encoded, batch *change.Batch) error {
	into.released[n.output] = n.released
	if err := n.encodeRange(into.payload(n.output), batch, 0, n.free); err != nil {
		return err
	}
	next := n.free
	if n.held != nil {
		if err := n.encodeRange(n.held.asOther, batch, next, next+1); err != nil {
			return err
		}
		n.changes[next].TransactionLast = true
		if err := n.encodeRange(n.held.asLast, batch, next, next+1); err != nil {
			return err
		}
		next++
	}
	return n.encodeRange(n.after, batch, next, len(n.changes))
}

func (n *numberer) encodeRange(into sink.Payload, batch *change.Batch, start, end int) error {
	for _, p := range n.pieces {
		stop := min(p.end, end)
		if stop <= start {
			continue
		}
		if err := p.encoder.Encode(into, batch, n.changes[start:stop]); err != nil {
			return err
		}
		start = stop
	}
	return nil
}

// numbering is what the workers of a run share.
type numbering struct {
	turns *turns
	// counters has one for each output.
	counters []counter
}

func newNumbering(outputs int) *numbering {
	return &numbering{turns: newTurns(0), counters: make([]counter, outputs)}
}

// newNumberers has an item for each output, which is nil unless that asks. It is nil if none does.
func (s *numbering) newNumberers(branches []Branch) (all []*numberer) {
	for i, branch := range branches {
		if !branch.NumbersTransactions {
			continue
		}
		if all == nil {
			all = make([]*numberer, len(branches))
		}
		all[i] = &numberer{output: i, encoding: branch.Encoding, counter: &s.counters[i]}
	}
	return all
}

// numberTransactions is a job's second turn, and the encoding that had to wait for it.
// Even a job that has failed takes the turn, since the later ones wait for it.
func (w *worker) numberTransactions(j *job, err error) error {
	w.numbering.turns.await(j)
	for _, n := range w.numberers {
		if n != nil && err == nil {
			n.number(j.Checkpoint != nil)
		}
	}
	w.numbering.turns.pass(j)

	for _, n := range w.numberers {
		if n == nil {
			continue
		}
		if j.encoded == nil && n.released != nil {
			j.encoded = w.pool.get()
		}
		if j.encoded != nil && err == nil {
			err = n.encode(j.encoded, &w.batch)
		}
		n.reset()
	}
	return err
}
