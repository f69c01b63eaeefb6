package clickhouse

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// trial makes random calls of a loader, and keeps the rows that they must leave in a table of id, a and b.
type trial struct {
	*site
	random *rand.Rand
	rows   map[int][2]any
}

func (r *trial) value() any {
	if r.random.IntN(4) == 0 {
		return nil
	}
	return r.random.IntN(3)
}

func (r *trial) step() {
	ctx, into := r.t.Context(), r.opened("t")
	ids := r.random.Perm(6)
	id, other := ids[0], ids[1]
	a, b := r.value(), r.value()
	stored, isStored := r.rows[id]
	switch kind := r.random.IntN(16); {
	case kind < 5:
		r.add("t", "id a b", row{id, a, b}, row{other, b, a})
		r.rows[id], r.rows[other] = [2]any{a, b}, [2]any{b, a}
	case kind < 8:
		r.must(r.Upsert(ctx, into, rowsOf(into, "id a", row{id, a}), 1))
		r.rows[id] = [2]any{a, stored[1]}
	case kind < 11:
		r.must(r.Delete(ctx, into, rowsOf(into, "id", row{id})))
		delete(r.rows, id)
	case kind < 14:
		r.must(r.Move(ctx, into, rowsOf(into, "id id b", row{id, other, b}), 1, 1))
		if isStored {
			delete(r.rows, id)
			r.rows[other] = [2]any{stored[0], b}
		}
	case kind < 15:
		r.must(r.Fill(ctx, into, "", rowsOf(into, "a", row{a})))
		for id, values := range r.rows {
			r.rows[id] = [2]any{a, values[1]}
		}
	default:
		r.must(r.Empty(ctx, into, ""))
		clear(r.rows)
	}
}

func (r *trial) spell() string {
	var lines []string
	for id, values := range r.rows {
		lines = append(lines, fmt.Sprintf("%d,%v,%v", id, values[0], values[1]))
	}
	slices.Sort(lines)
	return strings.ReplaceAll(strings.Join(lines, "|"), "<nil>", "-")
}

func TestRandomCallsLeaveTheRightRowsInAnyArrangement(t *testing.T) {
	a := table.Term{Column: "a", Transform: "identity"}
	b := table.Term{Column: "b", Transform: "bucket", Width: 2}
	id := table.Term{Column: "id", Transform: "truncate", Width: 2}
	for name, arrangement := range map[string]database.Arrangement{
		"by key":                  {},
		"in partitions of keys":   {PartitionBy: []table.Term{id}},
		"by a value":              {OrderBy: []table.Term{a}},
		"in partitions of values": {OrderBy: []table.Term{b}, PartitionBy: []table.Term{a}},
	} {
		t.Run(name, func(t *testing.T) {
			r := &trial{site: newSite(t), random: rand.New(rand.NewPCG(*seed, uint64(len(name)))), rows: map[int][2]any{}}
			r.create("t", "id", "id Int64", "a Int64", "b Int64")
			r.must(r.Arrange(t.Context(), r.nameOf("t"), arrangement))
			for range 8 {
				committed, before := maps.Clone(r.rows), r.spell()
				for range 1 + r.random.IntN(6) {
					r.step()
				}
				r.expect("SELECT * FROM t", before)
				if r.random.IntN(5) == 0 {
					r.must(r.Rollback(t.Context()))
					r.rows = committed
				}
				r.commit()
				r.expect("SELECT * FROM t", r.spell())
			}
			r.db.Query("OPTIMIZE TABLE _plainrow_rows_t FINAL CLEANUP")
			r.expect("SELECT id, a, b FROM _plainrow_rows_t", r.spell())
		})
	}
}

func TestADeleteTakesOneOfTheEqualRows(t *testing.T) {
	s := newSite(t)
	into := s.create("t", "", "a Int64", "b String")
	s.add("t", "a b", row{1, nil}, row{1, nil}, row{1, ""}, row{nil, "x"})
	s.commit()
	s.add("t", "a b", row{1, nil}, row{nil, "x"})
	gone := rowsOf(into, "a b", row{1, nil}, row{1, nil}, row{nil, "x"}, row{0, "x"})
	_, err := s.DeleteEqual(t.Context(), s.opened("t"), gone, false)
	s.must(err)
	s.commit()
	s.expect("SELECT * FROM t", "1,|1,-|-,x")
}
