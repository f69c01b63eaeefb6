package snapshot

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
)

// history is one seeded snapshot of tables that are written meanwhile.
type history struct {
	random *rand.Rand
	db     *database
	out    *outputs
}

const historyKeys = 24

func newHistory(seed uint64) *history {
	h := &history{random: rand.New(rand.NewPCG(seed, 0))}
	// A block holds three rows, so that a crash may fall inside a range.
	h.db, h.out = newWorld(historyKeys, 20<<10, "a", "b", wholeTable)
	h.out.stores = func() bool { return h.random.IntN(3) == 0 }
	// One table is read again, over rows of an earlier snapshot.
	h.out.add(record{"b", historyKeys + 1, 1, true})
	h.out.stored.exact = 1
	h.out.stored.pending["b"] = &stored{Progress[int]{OwesTruncate: true}}
	return h
}

// run starts from the stored checkpoint, and crashes after so many units unless that is negative.
func (h *history) run(units int) error {
	h.out.unitsLeft = units
	h.db.writeSome(h.random, 12, historyKeys)
	r := start(h.db, h.out, 1+h.random.IntN(3))
	for {
		if err := r.followLog(); err != nil {
			return err
		}
		names := r.Next()
		if len(names) == 0 {
			return nil
		}
		for _, name := range names {
			r.Tracker.Scan(name).step = 1 + h.random.IntN(8)
		}
		r.failEnd, r.failFetch = failIn(h.random.IntN(12)), failIn(h.random.IntN(8))
		if err := r.round(names...); err != nil {
			return err
		}
		h.db.writeSome(h.random, 2, historyKeys)
	}
}

func failIn(failing int) func(int) error {
	return func(slot int) error {
		if slot == failing {
			return errQuery
		}
		return nil
	}
}

// check fails unless both outputs add up to the database, and the exact one has read no row over another.
func (h *history) check() error {
	exact, repeating := rows{}, rows{}
	for _, r := range h.out.exact {
		if _, held := exact[r.table][r.key]; held && r.isRead {
			return fmt.Errorf("the exactly-once output repeats %v", r)
		}
		exact.apply(r)
	}
	for _, r := range h.out.repeating {
		repeating.apply(r)
	}
	if !reflect.DeepEqual(exact, h.db.rows) {
		return fmt.Errorf("the exactly-once output holds\n%v, not\n%v", exact, h.db.rows)
	}
	if !reflect.DeepEqual(repeating, h.db.rows) {
		return fmt.Errorf("the at-least-once output holds\n%v, not\n%v", repeating, h.db.rows)
	}
	return nil
}

func TestACrashBetweenAnyTwoUnitsLosesNothing(t *testing.T) {
	for seed := range uint64(8) {
		for units := 0; ; units++ {
			h := newHistory(seed)
			first := h.run(units)
			if first != nil && !errors.Is(first, errCrash) {
				t.Fatal(first)
			}
			if first != nil {
				// A second crash meets the reach that the first has left.
				if err := h.run(12 + h.random.IntN(30)); err != nil && !errors.Is(err, errCrash) {
					t.Fatal(err)
				}
				if err := h.run(-1); err != nil {
					t.Fatal(err)
				}
			}
			if err := h.check(); err != nil {
				t.Fatalf("seed %d, crash after %d units: %v", seed, units, err)
			}
			if first == nil {
				break
			}
		}
	}
}
