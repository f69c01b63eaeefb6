package postgres

import (
	"slices"
	"strings"
	"testing"
)

func TestTransactionsThatHaveArrivedShareACheckpoint(t *testing.T) {
	o := newOffline(t)
	o.read(begin(1), description(), insert(1), commit(1), begin(2), moveKey(1, 2), commit(2))
	o.mustHave("c1 d1 c2 @21")
	if at := o.server.at; at.Witness.XID != 2 || at.IdleFrom != 21 {
		t.Errorf("the position is %+v", at)
	}
}

func TestInterruptedTransactionRepeatsNoChange(t *testing.T) {
	o := newOffline(t)
	o.read(begin(1), description(), insert(1), insert(2))
	o.connect()
	o.read(begin(1), description(), insert(1))
	o.mustHave("")
	o.connect()
	o.read(begin(1), description(), insert(1), insert(2), insert(3), commit(1))
	o.mustHave("c1 c2 c3 @11")
}

func TestSessionEndsWithACheckpointOnlyIfTheOutputIsDescribed(t *testing.T) {
	for name, test := range map[string]struct {
		then func(*offline)
		want string
	}{
		"between transactions": {func(*offline) {}, "@0"},
		"in a transaction":     {func(o *offline) { must(t, o.follower.transaction.begin(origin{})) }, ""},
		"in a table's rows":    {func(o *offline) { must(t, o.outbox.beginTableRows(name{}, false, origin{})) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffline(t)
			o.outbox.noteChange()
			test.then(o)
			must(t, o.End(t.Context(), nil, true))
			o.mustHave(test.want)
		})
	}
}

func TestStreamsThatMakeNoSenseAreRefused(t *testing.T) {
	for want, messages := range map[string][][]byte{
		"outside a transaction": {description(), insert(1)},
		"did not go on":         {begin(1), begin(2)},
		"undescribed table":     {begin(1), insert(1)},
		"unknown type":          {begin(1), []byte("?")},
	} {
		o := newOffline(t)
		o.network.sent.Write(frames(messages...))
		if err := o.follower.advanceTo(t.Context(), 100); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLargeTransactionGoesOnInBlocksWithOneCheckpoint(t *testing.T) {
	const rows = 10_000
	o := newOffline(t)
	o.read(append([][]byte{begin(1), description()}, slices.Repeat([][]byte{insert(1)}, rows)...)...)
	if len(o.events) == 0 || slices.Contains(o.events, "@0") {
		t.Fatalf("%d events came before the commit", len(o.events))
	}
	o.read(commit(1))
	o.mustHave(strings.Repeat("c1 ", rows) + "@11")
}

func TestEarlierTransactionsAreStoredBeforeATruncate(t *testing.T) {
	o := newOffline(t)
	o.read(begin(1), description(), insert(1), commit(1), begin(2), truncate(), insert(2), truncate(), commit(2))
	o.mustHave("c1 @11 t c2 t @21")
}

func TestRepeatedDescriptionCostsNoLayoutAndNoQuery(t *testing.T) {
	o := newOffline(t)
	o.read(begin(1), description(), insert(1), commit(1), begin(2), description(), insert(2), commit(2))
	if o.layouts[0] != o.layouts[1] || o.catalogQueries != 1 {
		t.Errorf("got the layouts %p and %p, with %d queries", o.layouts[0], o.layouts[1], o.catalogQueries)
	}
}

func TestTransactionsCostNoAllocation(t *testing.T) {
	o, transactions := newBenchmark(t)
	allocations := testing.AllocsPerRun(20, func() { o.replay(transactions) })
	if allocations > benchmarkTransactions/10 {
		t.Errorf("%d transactions take %v allocations", benchmarkTransactions, allocations)
	}
}
