package table

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
)

// storedRow has the two values of a row, after its key.
type storedRow struct {
	values    [2]int64
	isDeleted bool
}

type model map[int64]storedRow

// history makes random changes, with the values that a log may leave out left out.
type history struct {
	random  *rand.Rand
	rows    model
	changes []change.Change
	serial  int64
}

func (h *history) emit(op change.Op, key int64, values [2]int64, isKnown [2]bool) {
	row := []change.Value{{Int: key}, {Int: values[0]}, {Int: values[1]}}
	for i := range isKnown {
		if !isKnown[i] {
			row[i+1] = change.Value{State: change.Missing}
		}
	}
	h.changes = append(h.changes, change.Change{Op: op, Row: row, Origin: &change.Origin{}})
}

func (h *history) step() {
	const keys = 6
	key, other := h.random.Int64N(keys), h.random.Int64N(keys)
	row, exists := h.rows[key]
	_, isTaken := h.rows[other]
	old := row.values
	isKnown := [2]bool{h.random.IntN(2) == 0 || !exists, h.random.IntN(2) == 0 || !exists}
	for i := range isKnown {
		if isKnown[i] {
			h.serial++
			row.values[i] = h.serial
		}
	}
	wasKnown := h.random.IntN(2) == 0
	switch choice := h.random.IntN(5); {
	case !exists:
		h.emit(change.Create, key, row.values, isKnown)
		h.rows[key] = row
	case choice == 0:
		h.emit(change.Delete, key, old, [2]bool{wasKnown, wasKnown})
		delete(h.rows, key)
	case choice == 1:
		h.emit(change.Read, key, old, [2]bool{true, true})
	case choice == 2 && (!isTaken || other == key):
		h.emit(change.Delete, key, old, [2]bool{wasKnown, wasKnown})
		h.emit(change.Create, other, row.values, isKnown)
		delete(h.rows, key)
		h.rows[other] = row
	default:
		h.emit(change.Update, key, row.values, isKnown)
		h.rows[key] = row
	}
}

// apply does with the entries what a destination must.
func (m model) apply(c *Changes, keepsDeleted bool) {
	row := make([]change.Value, 3)
	keyOf := func(packed []byte) int64 {
		c.Layout.UnpackKey(row, nil, packed)
		return row[0].Int
	}
	for _, e := range c.Entries {
		if e.From != nil {
			m[keyOf(e.Key)] = m[keyOf(e.From)]
			delete(m, keyOf(e.From))
		}
	}
	for _, e := range c.Entries {
		key := keyOf(e.Key)
		if e.IsReplaced || e.IsDeleted && !keepsDeleted && !e.HasMoved {
			delete(m, key)
		}
		if e.Row == nil {
			continue
		}
		stored := m[key]
		c.Layout.UnpackRow(row, nil, e.Row)
		for i, v := range row[1:] {
			if v.State != change.Missing {
				stored.values[i] = v.Int
			}
		}
		stored.isDeleted = e.IsDeleted
		m[key] = stored
	}
}

func encode(t testing.TB, layout *Layout, keepsDeleted bool, changes []change.Change) (*Payload, error) {
	e, err := Encoding{KeepsDeleted: keepsDeleted}.Bind(layout.Table)
	if err != nil {
		t.Fatal(err)
	}
	payload := new(Payload)
	return payload, e.Encode(payload, new(change.Batch), changes)
}

// lookAhead returns the needed records in pieces, each sent when some of the later ones were noted.
func lookAhead(random *rand.Rand, l *Lookahead, layout *Layout, records []byte) (pieces [][]byte) {
	l.Reset()
	for unnoted, unsent := records, records; len(unsent) > 0; {
		var piece, one []byte
		for n := random.IntN(12); n > 0 && len(unnoted) > 0; n-- {
			one, unnoted = CutChange(unnoted)
			l.Note(layout, one)
		}
		for n := random.IntN(12); n > 0 && len(unsent) > len(unnoted); n-- {
			one, unsent = CutChange(unsent)
			piece = l.AppendNeeded(piece, one)
		}
		pieces = append(pieces, piece)
	}
	return pieces
}

func TestARowThatWaitsIsSentOnce(t *testing.T) {
	layout := newTestLayout(t, []int{0}, integer)
	payload, err := encode(t, layout, false, keyless("ccuuud", 1, 2, 1, 1, 2, 2))
	if err != nil {
		t.Fatal(err)
	}
	want, err := encode(t, layout, false, keyless("cd", 1, 2))
	if err != nil {
		t.Fatal(err)
	}
	l := NewLookahead(false)
	l.Note(layout, payload.data)
	if got := l.AppendNeeded(nil, payload.data); !bytes.Equal(got, want.data) {
		t.Errorf("%x is sent, and not %x", got, want.data)
	}
}

func TestCollapsedChangesEndAsSingleOnesWould(t *testing.T) {
	layout := newTestLayout(t, []int{0}, integer, integer, integer)
	lookaheads := map[bool]*Lookahead{false: NewLookahead(false), true: NewLookahead(true)}
	for seed := range uint64(2000) {
		keepsDeleted := seed%2 == 0
		h := &history{random: rand.New(rand.NewPCG(seed, 1)), rows: model{}}
		copied := model{}
		var c Changes
		lookahead := lookaheads[keepsDeleted]
		for range 6 {
			h.changes = nil
			for range 1 + h.random.IntN(30) {
				h.step()
			}
			payload, err := encode(t, layout, keepsDeleted, h.changes)
			if err != nil {
				t.Fatal(err)
			}
			for _, piece := range lookAhead(h.random, lookahead, layout, payload.data) {
				for rest := piece; len(rest) > 0; {
					c.Reset(layout, keepsDeleted)
					rest = c.Add(rest)
					copied.apply(&c, keepsDeleted)
				}
			}
			live := maps.Clone(copied)
			maps.DeleteFunc(live, func(_ int64, row storedRow) bool { return row.isDeleted })
			if !maps.Equal(live, h.rows) {
				t.Fatalf("seed %d: the copy has %v, and the source %v", seed, live, h.rows)
			}
		}
	}
}

func keyless(ops string, values ...int64) (changes []change.Change) {
	for i, op := range ops {
		row := []change.Value{{Int: values[i]}}
		if values[i] < 0 {
			row[0] = change.Value{State: change.Missing}
		}
		changes = append(changes, change.Change{Op: change.Op(op), Row: row, Origin: &change.Origin{}})
	}
	return changes
}

func TestEqualRowsAreCounted(t *testing.T) {
	layout := newTestLayout(t, nil, integer)
	payload, err := encode(t, layout, false, keyless("ccdddc", 1, 1, 1, 2, 2, -1))
	if err != nil {
		t.Fatal(err)
	}
	var c Changes
	c.Reset(layout, false)
	for run := range payload.Runs {
		c.Add(run.Records)
	}
	// The last insert takes its missing value from the delete before it.
	one, two := c.Entries[0], c.Entries[1]
	if len(c.Entries) != 2 || one.Inserts != 1 || one.Deletes != 0 || two.Inserts != 1 || two.Deletes != 2 {
		t.Errorf("the entries are %+v", c.Entries)
	}
}

func TestManyKeysAreEachFoundAgain(t *testing.T) {
	const keys = 5000
	columns := []change.Column{{Name: "id", Type: change.Type{Kind: change.Int}}}
	layout, err := NewLayout(&change.Table{Name: "t", Columns: columns, Key: []int{0}})
	if err != nil {
		t.Fatal(err)
	}
	var records []byte
	for _, a := range []action{insert, remove} {
		for key := range int64(keys) {
			records = layout.appendRecord(records, a, nil, []change.Value{{Int: key}}, true)
		}
	}
	var c Changes
	for range 2 {
		c.Reset(layout, false)
		c.Add(records)
		isWrong := func(e Entry) bool { return !e.IsNew || !e.IsDeleted }
		if len(c.Entries) != keys || slices.ContainsFunc(c.Entries, isWrong) {
			t.Errorf("%d keys have %d entries, or one lacks a change", keys, len(c.Entries))
		}
	}
}

func TestARowThatCannotBeFoundStopsTheRun(t *testing.T) {
	for want, c := range map[string]struct {
		key     []int
		changes []change.Change
	}{
		"an update does not say which row": {nil, keyless("u", 1)},
		"that row cannot be found":         {nil, keyless("d", -1)},
		"it is part of the key":            {[]int{0}, keyless("u", -1)},
	} {
		_, err := encode(t, newTestLayout(t, c.key, integer), false, c.changes)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestCollapsingAllocatesNothingForARow(t *testing.T) {
	layout := newTestLayout(t, []int{0}, integer)
	var values []int64
	for n := range int64(1000) {
		values = append(values, n)
	}
	payload, err := encode(t, layout, false, keyless(strings.Repeat("c", len(values)), values...))
	if err != nil {
		t.Fatal(err)
	}
	var c Changes
	allocations := testing.AllocsPerRun(5, func() {
		c.Reset(layout, false)
		c.Add(payload.data)
	})
	if allocations > 1 || len(c.Entries) != len(values) {
		t.Errorf("%d entries take %v allocations", len(c.Entries), allocations)
	}
}
