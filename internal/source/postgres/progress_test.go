package postgres

import (
	"reflect"
	"slices"
	"testing"
)

// fenced has read the keys up to 10, and then those up to 20 in a snapshot that sees transaction 1 alone.
func fenced() *progress {
	seen := visibility{Next: 3, Running: []uint32{2}}
	return &progress{Order: byID, Done: upTo(20), Fence: &fence{Low: upTo(10), Snapshot: seen, Until: 100}}
}

func TestFenceDiscardsWhatAReadShows(t *testing.T) {
	o := newOffline(t)
	o.tables.pending.Set(tableOID, fenced())
	o.read(begin(1), description(), insert(9), insert(10), insert(11), insert(20), insert(21), commit(1),
		begin(2), insert(11), insert(20), insert(21), moveKey(12, 100), moveKey(100, 13), commit(2),
		begin(3), insert(14), commit(3))
	o.mustHave("c9 c10 c11 c20 d12 c13 c14 @31")
}

func TestChangesWithinReachAreTentative(t *testing.T) {
	o := newOffline(t)
	p := fenced()
	p.Reach = upTo(30)
	o.tables.pending.Set(tableOID, p)
	o.read(begin(1), description(), insert(10), insert(11), insert(30), insert(31), commit(1))
	o.mustHave("c10 c11~ c30~ @11")
}

func TestRefreshDeliversEveryChangeAndAwaitsIt(t *testing.T) {
	o := newOffline(t)
	p := fenced()
	p.Refreshes = true
	p.Reach = upTo(30)
	o.tables.pending.Set(tableOID, p)
	o.tables.scans[tableOID] = new(tableScan)
	o.read(begin(1), description(), moveKey(11, 12), insert(11), insert(25), moveKey(100, 101), commit(1),
		begin(2), truncate(), commit(2))
	o.mustHave("d11 c12 c11 c25 d100 c101 @11 t @21")
	if awaited := o.tables.scans[tableOID].awaited; !slices.Equal(awaited, []uint32{1, 2}) {
		t.Errorf("it awaits %v", awaited)
	}
	if next, err := o.tables.pending.Get(tableOID).pastFence(nil); err != nil || !next.refreshes() {
		t.Errorf("past the fence, the progress is %+v, %v", next, err)
	}
}

func TestUnreadTableAwaitsItsWriters(t *testing.T) {
	o := newOffline(t)
	o.tables.pending.Set(tableOID, &progress{})
	o.tables.scans[tableOID] = new(tableScan)
	o.read(begin(1), description(), insert(1), insert(2), commit(1), begin(2), truncate(), commit(2))
	o.mustHave("@11 @21")
	if awaited := o.tables.scans[tableOID].awaited; !slices.Equal(awaited, []uint32{1, 2}) {
		t.Errorf("it awaits %v", awaited)
	}
}

func TestTruncateInMidSnapshot(t *testing.T) {
	firstRound := fenced()
	firstRound.Fence.Low = nil
	for name, test := range map[string]struct {
		before, after *progress
		xid           uint32
		events        string
	}{
		"after all reads":   {fenced(), nil, 2, "t @21"},
		"between two reads": {fenced(), &progress{OwesTruncate: true}, 1, "@11"},
		"before all reads":  {firstRound, firstRound, 1, "@11"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffline(t)
			o.tables.pending.Set(tableOID, test.before)
			o.read(begin(test.xid), description(), truncate(), commit(test.xid))
			o.mustHave(test.events)
			if after := o.tables.pending.Get(tableOID); !reflect.DeepEqual(after, test.after) {
				t.Errorf("the progress is %+v", after)
			}
		})
	}
}

func TestPassingAFenceKeepsOnlyAReachThatIsAhead(t *testing.T) {
	for _, test := range []struct {
		done, reach *bound
		want        *progress
	}{
		{upTo(20), nil, &progress{Order: byID, Done: upTo(20)}},
		{upTo(20), upTo(20), &progress{Order: byID, Done: upTo(20)}},
		{upTo(20), upTo(100), &progress{Order: byID, Done: upTo(20), Reach: upTo(100)}},
		{upTo(20), &bound{}, &progress{Order: byID, Done: upTo(20), Reach: &bound{}}},
		{&bound{}, upTo(100), nil},
	} {
		p := fenced()
		p.Done, p.Reach = test.done, test.reach
		if got, err := p.pastFence(nil); err != nil || !reflect.DeepEqual(got, test.want) {
			t.Errorf("from %+v: got %+v, %v", test, got, err)
		}
	}
}

func TestServerComparesKeysThatAreNoIntegers(t *testing.T) {
	order := keyOrder{{Column: "body", Type: textType, Cast: "text"}}
	var asked string
	server := answers(func(sql string) [][]string {
		asked = sql
		return [][]string{{"f", "t"}}
	})
	got, err := order.atMost(server, []key{{[]byte("a")}, {[]byte("it's")}}, &bound{Key: key{[]byte("B")}})
	const want = "SELECT (E'a'::text) <= (E'B'::text), (E'it''s'::text) <= (E'B'::text)"
	if err != nil || asked != want || !slices.Equal(got, []bool{false, true}) {
		t.Errorf("got %v, %v from %s", got, err, asked)
	}
}
