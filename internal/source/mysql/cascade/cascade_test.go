package cascade

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
)

func TestACopyThatWentAnotherWayIsRefused(t *testing.T) {
	home, copied := t.TempDir(), filepath.Join(t.TempDir(), "copy")
	advance := func(index *Index, err error) Mark {
		must(t, err)
		index.Retire(index.NewGeneration())
		mark, err := index.Mark()
		must(t, errors.Join(err, index.Close()))
		return mark
	}
	shared := advance(Create(home))
	must(t, os.CopyFS(copied, os.DirFS(home)))
	here, there := advance(Open(home, shared, nil)), advance(Open(copied, shared, nil))
	if here.Batch != there.Batch {
		t.Fatalf("the copies are at %d and %d", here.Batch, there.Batch)
	}
	if _, err := Open(home, there, nil); err == nil {
		t.Error("an index was opened at the mark of its copy")
	}
	advance(Open(home, here, nil))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// plainRow is a row of the model. An empty cell is NULL.
type plainRow [3]string

func (p plainRow) cells() Row {
	row := make(Row, len(p))
	for i, text := range p {
		row[i] = change.Value{Bytes: []byte(text)}
		if text == "" {
			row[i].State = change.Null
		}
	}
	return row
}

func plainOf(row Row) (p plainRow) {
	for i, cell := range row {
		p[i] = string(cell.Bytes)
	}
	return p
}

type anyCase struct{}

func (anyCase) AppendWeights(dst, text []byte) ([]byte, error) {
	return append(dst, bytes.ToLower(text)...), nil
}

// contents counts the rows of each table.
type contents map[*Table]map[plainRow]int

func (c contents) move(t *Table, before, after *plainRow) {
	if before != nil {
		c[t][*before]--
		if c[t][*before] == 0 {
			delete(c[t], *before)
		}
	}
	if after != nil {
		c[t][*after]++
	}
}

func (c contents) clone() contents {
	copied := contents{}
	for t, rows := range c {
		copied[t] = maps.Clone(rows)
	}
	return copied
}

func (c contents) sorted(t *Table) []plainRow {
	return slices.SortedFunc(maps.Keys(c[t]), func(a, b plainRow) int { return slices.Compare(a[:], b[:]) })
}

// execute is the model of InnoDB, which looks through all rows.
func (c contents) execute(t *Table, before, after *plainRow, checks bool) {
	c.move(t, before, after)
	if before == nil || !checks {
		return
	}
	for _, link := range t.Children {
		from, to, action := link.ParentColumns[0], link.Columns[0], link.action(after == nil)
		if action == None || before[from] == "" || after != nil && after[from] == before[from] {
			continue
		}
		refers := func(child plainRow) bool {
			return strings.EqualFold(child[to], before[from]) && (after == nil || action == SetNull || child[to] != after[from])
		}
		for {
			children := c.sorted(link.Child)
			i := slices.IndexFunc(children, refers)
			if i < 0 {
				break
			}
			next := new(children[i])
			switch {
			case action == SetNull:
				next[to] = ""
			case after == nil:
				next = nil
			default:
				next[to] = after[from]
			}
			c.execute(link.Child, &children[i], next, true)
		}
	}
}

// replica is an Observer that applies what it is told.
type replica struct {
	rows   contents
	missed []*Table
	count  int
}

func (r *replica) Changed(t *Table, before, after Row) error {
	var next *plainRow
	if after != nil {
		next = new(plainOf(after))
	}
	r.rows.move(t, new(plainOf(before)), next)
	r.count++
	return nil
}

func (r *replica) Missed(t *Table, _ string) { r.missed = append(r.missed, t) }
func (r *replica) Outdated(t *Table)         { t.Generation = 0 }

func link(child *Table, column int, parent *Table, onDelete, onUpdate Action) {
	Connect(&Link{
		Parent: parent, Child: child, ParentColumns: []int{0}, Columns: []int{column},
		OnDelete: onDelete, OnUpdate: onUpdate, Collations: []Collation{anyCase{}},
	})
}

func newTable(key ...int) *Table { return &Table{Width: 3, Key: key, Whole: true} }

// newSchema has a chain, a diamond, a self-reference, a cycle, a key that moves, and a table with no key.
func newSchema() []*Table {
	top, left, right, bag, pair := newTable(0), newTable(0), newTable(0), newTable(), newTable(0, 1)
	link(left, 1, top, Cascade, Cascade)
	link(left, 2, left, SetNull, None)
	link(right, 1, top, Cascade, SetNull)
	link(right, 2, right, Cascade, None)
	link(top, 1, right, Cascade, None)
	link(bag, 1, left, Cascade, Cascade)
	link(bag, 2, right, SetNull, Cascade)
	link(pair, 1, left, Cascade, Cascade)
	tables := []*Table{top, left, right, bag, pair}
	for _, t := range tables {
		t.Plan()
	}
	return tables
}

func load(t *testing.T, index *Index, table *Table, rows map[plainRow]int) {
	loader, err := index.NewLoader()
	must(t, err)
	defer loader.Close()
	table.Generation, err = loader.Begin()
	must(t, err)
	for row, count := range rows {
		for range count {
			must(t, loader.Add(table, row.cells()))
		}
	}
	must(t, loader.Store(t.Context(), table.Generation))
}

// randomChange gives two nils if its choice would break a key.
func randomChange(rng *rand.Rand, database contents, t *Table, serial int) (before, after *plainRow) {
	value := func() string { return string("abcdefABCDEF"[rng.IntN(12)]) }
	after = &plainRow{value(), value(), value()}
	if len(t.Key) == 2 {
		after[0] = fmt.Sprint(serial)
	}
	if rows := database.sorted(t); len(rows) > 0 && rng.IntN(3) == 0 {
		before = &rows[rng.IntN(len(rows))]
	}
	if before != nil && rng.IntN(2) == 0 {
		return before, nil
	}
	for row := range database[t] {
		isOther := before == nil || row != *before
		if len(t.Key) == 1 && isOther && strings.EqualFold(row[0], after[0]) {
			return nil, nil
		}
	}
	return before, after
}

func cellsOf(p *plainRow) Row {
	if p == nil {
		return nil
	}
	return p.cells()
}

func TestFollowsAModelThroughCrashes(t *testing.T) {
	for seed := range uint64(4) {
		rng, home, tables := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), newSchema()
		index, err := Create(home)
		must(t, err)
		database := contents{}
		for _, table := range tables {
			database[table] = map[plainRow]int{}
			table.Generation = index.NewGeneration()
		}
		copied := &replica{rows: database.clone()}
		var stored Mark
		var storedRows contents
		var live []uint32
		for step := range 3000 {
			table := tables[rng.IntN(len(tables))]
			switch choice := rng.IntN(300); {
			case step == 0, choice < 3:
				stored, err = index.Mark()
				must(t, err)
				index.Trim(stored)
				storedRows, live = database.clone(), nil
				for _, table := range tables {
					live = append(live, table.Generation)
				}
			case choice < 4:
				must(t, index.Close())
				index, err = Open(home, stored, live)
				must(t, err)
				database, copied.rows = storedRows.clone(), storedRows.clone()
				for i, table := range tables {
					table.Generation = live[i]
				}
			case choice < 7:
				index.Retire(table.Generation)
				load(t, index, table, database[table])
			case choice < 40:
				_, err := index.Mark()
				must(t, err)
			default:
				before, after := randomChange(rng, database, table, step)
				checks := rng.IntN(10) > 0
				database.execute(table, before, after, checks)
				copied.rows.move(table, before, after)
				must(t, NewFollower(index, copied).Apply(table, cellsOf(before), cellsOf(after), checks))
			}
			for i, table := range tables {
				if table.Generation == 0 || !maps.Equal(database[table], copied.rows[table]) {
					t.Fatalf("seed %d, step %d, table %d: got %v, want %v", seed, step, i, copied.rows[table], database[table])
				}
			}
		}
		must(t, index.Close())
		if copied.count < 200 {
			t.Errorf("seed %d: only %d rows were changed by cascades", seed, copied.count)
		}
	}
}

func TestALargeCascadeReachesEveryRowAndNoValueIsOnDisk(t *testing.T) {
	const secret, count = "confidential", 3*pageRows + 1
	parent, child, home := newTable(0), newTable(0), t.TempDir()
	link(child, 1, parent, Cascade, None)
	parent.Plan()
	child.Plan()
	copied := &replica{rows: contents{child: {}}}
	for n := range count {
		copied.rows[child][plainRow{fmt.Sprint(secret, n), secret, secret}] = 1
	}
	index, err := Create(home)
	must(t, err)
	load(t, index, child, copied.rows[child])
	must(t, NewFollower(index, copied).Apply(parent, plainRow{secret}.cells(), nil, true))
	must(t, index.Close())
	if copied.count != count || len(copied.rows[child]) > 0 {
		t.Errorf("%d rows were deleted, and %d are left", copied.count, len(copied.rows[child]))
	}
	files, _ := filepath.Glob(filepath.Join(home, "*", "*"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); bytes.Contains(data, []byte(secret)) {
			t.Errorf("%s holds a value", file)
		}
	}
}

func TestATableWithoutItsRowsIsMissedWithAllThatItReaches(t *testing.T) {
	top, middle, bottom, other := newTable(0), newTable(0), newTable(0), newTable(0)
	link(middle, 1, top, Cascade, Cascade)
	link(bottom, 1, middle, SetNull, Cascade)
	link(other, 1, bottom, Cascade, Cascade)
	for after, want := range map[*plainRow][]*Table{nil: {middle, bottom}, {"b"}: {middle}} {
		copied := &replica{}
		top.Plan()
		must(t, NewFollower(nil, copied).Apply(top, plainRow{"a"}.cells(), cellsOf(after), true))
		if !slices.Equal(copied.missed, want) {
			t.Errorf("to %v: %d tables were missed, want %d", after, len(copied.missed), len(want))
		}
	}
}

func TestCreateRemovesOnlyIndexesThatAreNotInUse(t *testing.T) {
	home := t.TempDir()
	must(t, os.Mkdir(filepath.Join(home, "other"), 0o700))
	for _, stillOpen := range []bool{false, true, true} {
		index, err := Create(home)
		must(t, err)
		t.Cleanup(func() { must(t, index.Close()) })
		if !stillOpen {
			must(t, index.Close())
		}
	}
	if left, _ := os.ReadDir(home); len(left) != 3 {
		t.Errorf("got %v, want two indexes and the other folder", left)
	}
}

func TestOpenRefusesAMarkThatItCannotReach(t *testing.T) {
	home := t.TempDir()
	index, err := Create(home)
	must(t, err)
	early, err := index.Mark()
	must(t, err)
	index.Retire(index.NewGeneration())
	late, err := index.Mark()
	must(t, err)
	index.Trim(late)
	if _, err := Open(home, late, nil); err == nil {
		t.Error("an index that is in use was opened")
	}
	must(t, index.Close())
	ahead, unknown := late, late
	ahead.Batch++
	unknown.ID = "other"
	for _, mark := range []Mark{early, ahead, unknown} {
		if _, err := Open(home, mark, nil); err == nil {
			t.Errorf("%s was opened at batch %d", mark.ID, mark.Batch)
		}
	}
}
