package miner

const (
	// A transaction goes to disk past ownMemory, and past leastSpill while all together have more than sharedMemory.
	ownMemory, leastSpill, sharedMemory = 2 << 20, 16 << 10, 16 << 20
	// partialSequence stands in for the sequence on some undo and ROLLBACK rows.
	partialSequence = 0xffffffff
)

type slot struct{ container, segment, slot int64 }

type transactionID struct {
	slot
	sequence int64
}

// Transaction is the rows that wait for a commit.
type Transaction struct {
	Buffer
	// Undoes says that some rows take back others.
	Undoes bool
	id     transactionID
	first  int64
}

// Transactions holds those that are open and have wanted rows.
type Transactions struct {
	SpillDir string

	open map[transactionID]*Transaction
	// latest is the last one in each slot, to which a partial id belongs.
	latest   map[slot]*Transaction
	inMemory int
}

func (ts *Transactions) find(r *Row) (*Transaction, transactionID) {
	id := transactionID{r.slot(), r.Sequence}
	if r.Sequence != partialSequence {
		return ts.open[id], id
	}
	// A ROLLBACK that is seen twice must not end the slot's next transaction.
	if t := ts.latest[id.slot]; t != nil && t.first <= r.SCN {
		return t, t.id
	}
	return nil, id
}

// Add keeps a row with its transaction.
func (ts *Transactions) Add(r *Row) error {
	t, id := ts.find(r)
	if t == nil {
		t = ts.begin(id, r.SCN)
	}
	ts.inMemory -= t.InMemory()
	defer func() { ts.inMemory += t.InMemory() }()
	t.first = min(t.first, r.SCN)
	t.Undoes = t.Undoes || r.Undo != 0
	t.Add(r)
	if t.InMemory() > ownMemory || t.InMemory() > leastSpill && ts.inMemory > sharedMemory {
		return t.Spill()
	}
	return nil
}

func (ts *Transactions) begin(id transactionID, scn int64) *Transaction {
	if ts.open == nil {
		ts.open, ts.latest = map[transactionID]*Transaction{}, map[slot]*Transaction{}
	}
	// An undo may come before its original, and so before the whole id is known.
	partial := transactionID{id.slot, partialSequence}
	t := ts.open[partial]
	delete(ts.open, partial)
	if t == nil {
		t = &Transaction{Buffer: NewBuffer(ts.SpillDir), first: scn}
	}
	t.id = id
	ts.open[id] = t
	ts.latest[id.slot] = t
	return t
}

// End returns the transaction of a COMMIT or ROLLBACK row, or nil if it has no wanted rows. The caller resets it.
func (ts *Transactions) End(r *Row) *Transaction {
	t, id := ts.find(r)
	if t == nil {
		// Undo rows alone, whose originals came before the mining began.
		if t = ts.open[transactionID{id.slot, partialSequence}]; t == nil || t.first > r.SCN {
			return nil
		}
	}
	delete(ts.open, t.id)
	if ts.latest[id.slot] == t {
		delete(ts.latest, id.slot)
	}
	ts.inMemory -= t.InMemory()
	return t
}

// Oldest is the lowest SCN of any row that waits, or else limit.
func (ts *Transactions) Oldest(limit int64) int64 {
	for _, t := range ts.open {
		limit = min(limit, t.first)
	}
	return limit
}

// Reset lets go of all of them.
func (ts *Transactions) Reset() {
	for _, t := range ts.open {
		t.Reset()
	}
	*ts = Transactions{SpillDir: ts.SpillDir}
}
