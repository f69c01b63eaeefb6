package snapshot

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/source"
)

// The fake database has keys from 1 up, and the fake source reads it as of the end of its log.

const lastKey = math.MaxInt

var (
	errCrash = errors.New("crash")
	errQuery = errors.New("the query failed")
)

type stored struct{ p Progress[int] }

func (s *stored) Progress() Progress[int] { return s.p }

// record is a row, a change or a truncate. A value of 0 is a delete, and a key of 0 a truncate.
type record struct {
	table      string
	key, value int
	isRead     bool
}

// rows maps tables and keys to values.
type rows map[string]map[int]int

func (all rows) apply(r record) {
	if r.key == 0 || all[r.table] == nil {
		all[r.table] = map[int]int{}
	}
	if r.value == 0 {
		delete(all[r.table], r.key)
	} else {
		all[r.table][r.key] = r.value
	}
}

type database struct {
	rows rows
	log  []record
	// rowBytes is the size of every row.
	rowBytes int
}

func (d *database) write(r record) {
	d.rows.apply(r)
	d.log = append(d.log, r)
}

// between returns the keys above low and up to high, in order.
func (d *database) between(table string, low, high int) []int {
	keys := slices.Sorted(maps.Keys(d.rows[table]))
	return slices.DeleteFunc(keys, func(key int) bool { return key <= low || key > high })
}

func (d *database) query(table string, low, high int) func() ([]byte, error) {
	keys := d.between(table, low, high)
	row := make([]byte, max(16, d.rowBytes))
	return func() ([]byte, error) {
		if len(keys) == 0 {
			return nil, nil
		}
		binary.LittleEndian.PutUint64(row, uint64(keys[0]))
		binary.LittleEndian.PutUint64(row[8:], uint64(d.rows[table][keys[0]]))
		keys = keys[1:]
		return row, nil
	}
}

type checkpoint struct {
	position int
	pending  map[string]*stored
	// exact is how many records the exactly-once output holds.
	exact int
}

// outputs is all that outlives a crash.
type outputs struct {
	// exact is cut back to the stored checkpoint by a crash, while repeating keeps everything.
	exact, repeating []record
	stored           checkpoint
	// unitsLeft counts down to a crash. It is negative if none is to come.
	unitsLeft int
	// stores decides on a checkpoint that is no barrier.
	stores func() bool
}

func (o *outputs) beginUnit() error {
	if o.unitsLeft == 0 {
		return errCrash
	}
	o.unitsLeft--
	return nil
}

func (o *outputs) add(r record) {
	o.exact = append(o.exact, r)
	o.repeating = append(o.repeating, r)
}

// run is the source from one start to its end or crash.
type run struct {
	Machine[string, int, *stored]
	db       *database
	out      *outputs
	position int
	dropped  atomic.Int64

	// These hooks may be nil.
	failEnd, failFetch func(slot int) error
	// reads is what Settle was given, and steps what RangeEnd was.
	reads []Read[int]
	steps []int
}

func start(db *database, out *outputs, parallelism int) *run {
	r := &run{db: db, out: out, position: out.stored.position}
	out.exact = out.exact[:out.stored.exact]
	r.Machine = Machine[string, int, *stored]{
		Options:    &source.Options{Parallelism: parallelism, MayRepeat: true, Board: &status.Board{Watched: true}},
		Tracker:    new(Tracker[string, int, *stored]),
		Compare:    cmp.Compare[string],
		Last:       lastKey,
		IsLast:     func(key int) bool { return key == lastKey },
		Checkpoint: r.checkpoint,
		DropSlot:   func(int) { r.dropped.Add(1) },
		Label:      func(name string) string { return "db." + name },
		Estimate:   func(context.Context) map[string]int64 { return map[string]int64{"db.a": 42} },
	}
	r.Tracker.Restore(out.stored.pending)
	return r
}

func (r *run) checkpoint(barrier bool) error {
	if err := r.out.beginUnit(); err != nil {
		return err
	}
	if barrier || r.out.stores() {
		r.out.stored = checkpoint{r.position, r.Tracker.Freeze(), len(r.out.exact)}
	}
	return nil
}

func (r *run) followLog() error {
	for _, change := range r.db.log[r.position:] {
		if err := r.out.beginUnit(); err != nil {
			return err
		}
		switch p := r.Tracker.Get(change.table); {
		case p == nil, change.key <= p.p.Done:
			r.out.add(change)
		case change.key <= p.p.Reach:
			r.out.repeating = append(r.out.repeating, change)
		}
		r.position++
	}
	return nil
}

// wholeTable is the table that has no order of keys.
const wholeTable = "whole"

func (r *run) round(names ...string) error {
	if names[0] == wholeTable {
		return r.EmitWhole(&table{r, wholeTable}, func(emit EmitFunc) error {
			return StreamRows(r.db.query(wholeTable, 0, lastKey), emit)
		})
	}
	_, err := r.ReadRanges(context.Background(), r.tables(names...), func() error { return nil })
	return err
}

func (r *run) tables(names ...string) (tables []RangeTable[string, int, *stored]) {
	for _, name := range names {
		if name != wholeTable {
			tables = append(tables, &table{r, name})
		}
	}
	return tables
}

type table struct {
	run  *run
	name string
}

func (t *table) Name() string                  { return t.name }
func (t *table) Store(p Progress[int]) *stored { return &stored{p} }
func (t *table) Above(a, b int) (bool, error)  { return a > b, nil }

func (t *table) RangeEnd(_ context.Context, slot, low, count int) (int, error) {
	t.run.steps = append(t.run.steps, count)
	if t.run.failEnd != nil {
		if err := t.run.failEnd(slot); err != nil {
			return 0, err
		}
	}
	if keys := t.run.db.between(t.name, low, lastKey); len(keys) >= count {
		return keys[count-1], nil
	}
	return lastKey, nil
}

func (t *table) Fetch(_ context.Context, r *Range[int]) error {
	if err := r.Fill(t.run.db.query(t.name, r.Low, r.High)); err != nil || t.run.failFetch == nil {
		return err
	}
	return t.run.failFetch(r.Slot)
}

func (t *table) Settle(_ context.Context, read Read[int]) (bool, error) {
	t.run.reads = append(t.run.reads, read)
	if read.Empty {
		t.run.Tracker.Scan(t.name).Fail()
	}
	return true, nil
}

func (t *table) Begin(truncate bool) error {
	if err := t.run.out.beginUnit(); err != nil {
		return err
	}
	if truncate {
		t.run.out.add(record{table: t.name})
	}
	return nil
}

func (t *table) Emit(_ int, block *RowBlock) error {
	defer block.Release()
	if err := t.run.out.beginUnit(); err != nil {
		return err
	}
	for row := range block.All() {
		key, value := binary.LittleEndian.Uint64(row), binary.LittleEndian.Uint64(row[8:])
		t.run.out.add(record{t.name, int(key), int(value), true})
	}
	return nil
}

func (t *table) End(p Progress[int]) (*stored, error) {
	if p.Done == lastKey {
		return nil, nil
	}
	return &stored{p}, nil
}

// newWorld returns tables with the keys from 1 to count, all of them pending.
func newWorld(count, rowBytes int, names ...string) (*database, *outputs) {
	db := &database{rows: rows{}, rowBytes: rowBytes}
	out := &outputs{unitsLeft: -1, stores: func() bool { return true }}
	out.stored.pending = map[string]*stored{}
	for _, name := range names {
		out.stored.pending[name] = &stored{}
		for key := range count {
			db.rows.apply(record{table: name, key: key + 1, value: 1})
		}
	}
	return db, out
}

// writeSome inserts, updates and deletes rows at random.
func (d *database) writeSome(random *rand.Rand, count, keys int) {
	names := slices.Sorted(maps.Keys(d.rows))
	for range count {
		change := record{table: names[random.IntN(len(names))], key: 1 + random.IntN(keys)}
		if random.IntN(2) == 0 {
			change.value = len(d.log) + 2
		}
		d.write(change)
	}
}
