package check

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// generator makes the values that a database could hold in a type: its edges first, and then random ones.
type generator struct {
	*rand.Rand
	batch      *change.Batch
	isPostgres bool
	isMySQL    bool
}

// newGenerator has a fixed seed, so that a table always gets the same report.
func newGenerator(batch *change.Batch, system string) generator {
	return generator{
		Rand:       rand.New(rand.NewPCG(1, 1)),
		batch:      batch,
		isPostgres: system == "postgresql",
		isMySQL:    kafkaconnect.IsMySQL(system),
	}
}

// edge returns the n-th of some edges, and after them one in four times any of them.
func edge[T any](g generator, n int, edges []T, otherwise func() T) T {
	switch {
	case n < len(edges):
		return edges[n]
	case otherwise == nil || g.IntN(4) == 0:
		return edges[g.IntN(len(edges))]
	}
	return otherwise()
}

func text(s string) change.Value { return change.Value{Bytes: []byte(s)} }

// present returns a type's n-th value.
func (g generator) present(t change.Type, n int) change.Value {
	const secondsPerDay = 86400
	switch t.Kind {
	case change.Bool:
		return change.Value{Int: int64(n % 2)}
	case change.Int, change.Uint:
		return change.Value{Int: g.integer(t, n)}
	case change.Float32, change.Float64:
		f := edge(g, n, floats, func() float64 { return g.NormFloat64() * math.Pow10(g.IntN(60)-30) })
		if t.Kind == change.Float32 {
			f = float64(float32(f))
		}
		return change.FloatValue(f)
	case change.Decimal:
		return text(g.decimal(t, n))
	case change.Binary:
		return text(edge(g, n, binaries, func() string { return g.from("\x00\x7f\x80\xff\"a", g.IntN(20)) }))
	case change.JSON:
		return text(edge(g, n, documents, nil))
	case change.Date:
		return change.Value{Int: (g.moment(n)-moments[0])/secondsPerDay + moments[0]/secondsPerDay}
	case change.DateTime, change.Instant:
		return change.Value{Int: g.moment(n), Nanos: int32(g.fraction(t, n))}
	case change.Time:
		return change.Value{Int: g.time(t, n)}
	case change.Array:
		return g.array(t, n)
	default:
		return text(g.text(t, n))
	}
}

func (g generator) from(alphabet string, length int) string {
	out := make([]byte, length)
	for i := range out {
		out[i] = alphabet[g.IntN(len(alphabet))]
	}
	return string(out)
}

func (g generator) integer(t change.Type, n int) int64 {
	if t.Form == change.Year {
		return edge(g, n, []int64{0, 1901, 2155}, nil)
	}
	bits := edge(g, n, []uint64{0, math.MaxUint64, 1 << 63, 1<<63 - 1}, g.Uint64)
	if t.Kind == change.Uint {
		return int64(bits >> (64 - t.Precision))
	}
	return int64(bits) >> (64 - t.Precision)
}

func (g generator) decimal(t change.Type, n int) string {
	if t.Precision == 0 {
		t.Precision = edge(g, n, []int{1, 90, 90}, func() int { return 1 + g.IntN(50) })
		t.Scale = g.IntN(t.Precision + 1)
	}
	nines := strings.Repeat("9", t.Precision)
	digits := edge(g, n, []string{"0", nines, nines, "1", "1"}, func() string {
		return g.from("0123456789", 1+g.IntN(t.Precision))
	})
	digits = strings.TrimLeft(digits, "0")
	sign := ""
	if digits != "" && n%2 == 0 {
		sign = "-"
	}
	digits = strings.Repeat("0", max(0, t.Scale+1-len(digits))) + digits
	return strings.TrimSuffix(fmt.Sprint(sign, digits[:len(digits)-t.Scale], ".", digits[len(digits)-t.Scale:]), ".")
}

func (g generator) moment(n int) int64 {
	return edge(g, n, moments, func() int64 { return moments[0] + g.Int64N(moments[1]-moments[0]) })
}

func (g generator) fraction(t change.Type, n int) int64 {
	nanos := edge(g, n, []int64{0, 1e9 - 1, 1e8, 1e9 - 1}, func() int64 { return g.Int64N(1e9) })
	return nanos - nanos%int64(math.Pow10(9-t.Scale))
}

func (g generator) time(t change.Type, n int) int64 {
	longest := int64(24 * time.Hour)
	if g.isMySQL {
		longest = int64(839*time.Hour - time.Second)
	}
	nanos := edge(g, n, []int64{0, longest, longest}, func() int64 {
		return g.Int64N(longest/1e9)*1e9 + g.fraction(t, n)
	})
	if g.isMySQL && n%2 == 0 {
		return -nanos
	}
	return nanos
}

func (g generator) text(t change.Type, n int) string {
	switch {
	case t.Form == change.Bits && t.Precision <= 1000:
		edges := []string{strings.Repeat("0", t.Precision), strings.Repeat("1", t.Precision)}
		return edge(g, n, edges, func() string { return g.from("01", t.Precision) })
	case t.Form == change.Bits:
		return g.from("01", n%70)
	case len(t.Labels) > 0:
		return edge(g, n, t.Labels, nil)
	case textsOfForm[t.Form] != nil:
		return edge(g, n, textsOfForm[t.Form], nil)
	}
	return edge(g, n, texts, func() string { return texts[g.IntN(len(texts)-1)] + texts[g.IntN(len(texts)-1)] })
}

func (g generator) array(t change.Type, n int) change.Value {
	var items []change.Value
	for i, label := range t.Labels {
		if n == i+1 || n > len(t.Labels) && g.IntN(2) == 0 {
			items = append(items, text(label))
		}
	}
	for i := 0; t.Form != change.Set && i < n%4; i++ {
		switch isPlain := t.Form == change.Plain; {
		case isPlain && n%7 == i:
			items = append(items, change.Value{State: change.Null})
		case isPlain && n%11 == 10:
			items = append(items, g.array(t, 1))
		default:
			items = append(items, g.present(*t.Element, n/4+i))
		}
	}
	list, room := g.batch.NewList(len(items))
	copy(room, items)
	return list
}

// raw returns the text of a value that a column of this type cannot hold, if its database has any.
func (g generator) raw(t change.Type) (string, bool) {
	switch isMoment := t.Kind == change.Date || t.Kind == change.DateTime || t.Kind == change.Instant; {
	case isMoment && g.isPostgres:
		return "infinity", true
	case isMoment:
		return "0000-00-00", true
	case t.Kind == change.Decimal:
		return "NaN", g.isPostgres
	case t.Kind == change.JSON:
		return "null", true
	case t.Kind == change.Array:
		return "[0:1]={1,2}", g.isPostgres
	}
	return "2", t.Kind == change.Bool && t.Form == change.Plain
}

// events fills the batch with changes to a table. A key is never NULL.
func (g generator) events(table *change.Table, count int, origin *change.Origin) {
	ops := [...]change.Op{change.Read, change.Create, change.Update, change.Delete}
	next := make([]int, len(table.Columns))
	for n := range count {
		c := change.Change{Op: ops[n%len(ops)], Table: table, Origin: origin, Seq: int64(n + 1)}
		c.Row = g.batch.NewRow(len(table.Columns))
		for i, column := range table.Columns {
			turn := (n + 7*i) % 20
			if slices.Contains(table.Key, i) {
				turn = -1
			}
			switch raw, mayBeRaw := g.raw(column.Type); {
			case turn == 0, turn >= 0 && n == count-1:
				c.Row[i] = change.Value{State: change.Null}
			case turn == 1 && mayBeRaw:
				c.Row[i] = change.Value{State: change.Raw, Bytes: []byte(raw)}
			case turn >= 0 && turn < 6 && c.Op == change.Update:
				c.Row[i] = change.Value{State: change.Missing}
			default:
				c.Row[i] = g.present(column.Type, next[i])
				next[i]++
			}
		}
		if c.Op == change.Update {
			c.Before = g.batch.Changes[n-1].Row
		}
		g.batch.Changes = append(g.batch.Changes, c)
	}
}
