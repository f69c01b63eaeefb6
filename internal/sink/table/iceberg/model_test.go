package iceberg

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table"
)

var (
	seeds = flag.Int("seeds", 1, "how many seeds each model test runs")
	story = flag.Bool("story", false, "log what the model test does")
)

// ladder has types of which each holds all whole numbers of the one before.
var ladder = []change.Type{
	{Kind: change.Int, Precision: 16},
	{Kind: change.Int, Precision: 64},
	{Kind: change.Decimal, Precision: 20},
	{Kind: change.Decimal, Precision: 30},
	{Kind: change.Decimal, Precision: 34, Scale: 2},
	{Kind: change.Decimal, Precision: 50, Scale: 3},
	{Kind: change.Decimal, Precision: 60, Scale: 5},
}

// cells is a row of whole numbers by column name. NULL is left out, and "bad" is a raw value.
type cells map[string]string

// sourceTable is the model of one table of the source, and of what its copy must hold.
type sourceTable struct {
	layout *change.Table
	rows   []cells
	marked []cells
	lastID int
}

func (s *sourceTable) clone() *sourceTable {
	clone := &sourceTable{layout: s.layout, lastID: s.lastID}
	for _, row := range s.rows {
		clone.rows = append(clone.rows, maps.Clone(row))
	}
	for _, row := range s.marked {
		clone.marked = append(clone.marked, maps.Clone(row))
	}
	return clone
}

func cloneAll(tables []*sourceTable) (clones []*sourceTable) {
	for _, s := range tables {
		clones = append(clones, s.clone())
	}
	return clones
}

func valueOf(text string, t change.Type) change.Value {
	switch {
	case text == "":
		return change.Value{State: change.Null}
	case text == "bad":
		return change.Value{State: change.Raw, Bytes: []byte(text)}
	case t.Kind == change.Int:
		n, _ := strconv.ParseInt(text, 10, 64)
		return change.Value{Int: n}
	case t.Scale > 0:
		text += "." + strings.Repeat("0", t.Scale)
	}
	return change.Value{Bytes: []byte(text)}
}

func (s *sourceTable) values(row cells, missing ...string) (values []change.Value) {
	for _, column := range s.layout.Columns {
		v := valueOf(row[column.Name], column.Type)
		if slices.Contains(missing, column.Name) {
			v = change.Value{State: change.Missing}
		}
		values = append(values, v)
	}
	return values
}

// dataColumns has the places of those that are neither id nor the shard's.
func (s *sourceTable) dataColumns() (places []int) {
	for i, column := range s.layout.Columns {
		if column.Name != "id" && column.Name != change.ShardColumn {
			places = append(places, i)
		}
	}
	return places
}

type variant struct {
	isKeyless, isMerged, keepsDeleted bool
	partitionBy                       string
}

type trial struct {
	*driver
	variant
	random *rand.Rand
	// committed is as of the stored position.
	tables, committed []*sourceTable
	names             int
}

func (x *trial) log(format string, arguments ...any) {
	if *story {
		x.t.Logf(format, arguments...)
	}
}

func (x *trial) newTable(name string) *sourceTable {
	layout := &change.Table{Database: "db", Name: name, Columns: []change.Column{
		{ID: 1, Name: "id", Type: ladder[0]}, {ID: 2, Name: "p", Type: ladder[0]}, {ID: 3, Name: "v", Type: ladder[1]},
	}}
	if !x.isKeyless {
		layout.Key = []int{0}
	}
	if x.isMerged {
		layout.Target = &change.Target{Namespace: "db", Name: "t", Shard: "s/" + name}
		layout.Columns = slices.Insert(layout.Columns, 1, change.Column{Name: change.ShardColumn, Type: change.Type{Kind: change.Text}})
		if !x.isKeyless {
			layout.Key = []int{1, 0}
		}
	}
	return &sourceTable{layout: layout, lastID: 3}
}

func (x *trial) number(below int) string {
	switch x.random.IntN(40) {
	case 0:
		return "bad"
	case 1, 2:
		return ""
	}
	return strconv.Itoa(x.random.IntN(below) - 1)
}

// freeID returns "" if it has not hit on one.
func (x *trial) freeID(s *sourceTable) string {
	if x.isKeyless {
		return x.number(3)
	}
	id := x.number(40)
	if slices.ContainsFunc(s.rows, func(row cells) bool { return row["id"] == id }) {
		return ""
	}
	return id
}

func (x *trial) arrive(s *sourceTable, row cells) {
	if !x.isKeyless {
		s.marked = slices.DeleteFunc(s.marked, func(old cells) bool { return old["id"] == row["id"] })
	}
	s.rows = append(s.rows, row)
}

func (x *trial) leave(s *sourceTable, i int) cells {
	row := s.rows[i]
	s.rows = slices.Delete(s.rows, i, i+1)
	if x.keepsDeleted {
		s.marked = append(s.marked, maps.Clone(row))
	}
	return row
}

func (x *trial) changeRow(s *sourceTable) {
	var some []string
	for _, i := range s.dataColumns() {
		if !x.isKeyless && x.random.IntN(4) == 0 {
			some = append(some, s.layout.Columns[i].Name)
		}
	}
	renew := func(row cells, but []string) cells {
		row = maps.Clone(row)
		for _, i := range s.dataColumns() {
			if name := s.layout.Columns[i].Name; !slices.Contains(but, name) {
				row[name] = x.number(3)
			}
		}
		return row
	}
	id, kind := x.freeID(s), x.random.IntN(10)
	var changes []change.Change
	switch {
	case len(s.rows) == 0 || kind < 4:
		if id == "" {
			return
		}
		row := renew(cells{"id": id, change.ShardColumn: s.layout.Destination().Shard}, nil)
		x.arrive(s, row)
		changes = []change.Change{{Op: change.Create, Row: s.values(row)}}
	case kind < 6:
		changes = []change.Change{{Op: change.Delete, Row: s.values(x.leave(s, x.random.IntN(len(s.rows))), some...)}}
	case kind < 7 || x.isKeyless:
		if id == "" {
			return
		}
		old := x.leave(s, x.random.IntN(len(s.rows)))
		row := renew(old, some)
		row["id"] = id
		x.arrive(s, row)
		changes = []change.Change{{Op: change.Delete, Row: s.values(old, some...)}, {Op: change.Create, Row: s.values(row, some...)}}
	default:
		i := x.random.IntN(len(s.rows))
		s.rows[i] = renew(s.rows[i], some)
		changes = []change.Change{{Op: change.Update, Row: s.values(s.rows[i], some...)}}
	}
	for _, c := range changes {
		x.log("%s %c %v", s.layout.Name, c.Op, c.Row)
	}
	x.write(s.layout, new(change.Batch), changes...)
}

func (x *trial) changeLayout(s *sourceTable) {
	next := *s.layout
	next.Columns = slices.Clone(next.Columns)
	for i := range next.Columns {
		next.Columns[i].Initial = nil
	}
	data := s.dataColumns()
	last := data[len(data)-1]
	all := slices.Concat(s.rows, s.marked)
	x.names++
	name := "c" + strconv.Itoa(x.names)
	if x.isMerged {
		name = "c" + strconv.Itoa(x.random.IntN(3))
	}
	isFree := !slices.ContainsFunc(next.Columns, func(c change.Column) bool { return c.Name == name })

	switch kind := x.random.IntN(5); {
	case kind < 2 && isFree && len(data) < 5:
		s.lastID++
		column := change.Column{ID: s.lastID, Name: name, Type: ladder[x.random.IntN(len(ladder))]}
		initial := x.number(3)
		if kind == 0 {
			initial = ""
		} else {
			column.Initial = new(valueOf(initial, column.Type))
		}
		next.Columns = append(next.Columns, column)
		for _, row := range all {
			row[name] = initial
		}
	case kind == 2 && len(data) > 1 && !x.keepsDeleted:
		for _, row := range all {
			delete(row, next.Columns[last].Name)
		}
		next.Columns = slices.Delete(next.Columns, last, last+1)
	case kind == 3 && !x.isMerged:
		column := &next.Columns[data[x.random.IntN(len(data))]]
		for _, row := range all {
			row[name] = row[column.Name]
			delete(row, column.Name)
		}
		column.Name = name
	default:
		column := &next.Columns[append(data, 0)[x.random.IntN(len(data)+1)]]
		step := slices.IndexFunc(ladder, func(t change.Type) bool { return t.Precision == column.Type.Precision })
		column.Type = ladder[min(step+1, len(ladder)-1)]
	}
	x.log("%s becomes %+v", next.Name, next.Columns)
	s.layout = &next
	x.alter(s.layout)
}

func (x *trial) work() {
	for range x.random.IntN(40) {
		s := x.tables[x.random.IntN(len(x.tables))]
		switch kind := x.random.IntN(150); {
		case kind == 0:
			x.log("%s is emptied", s.layout.Name)
			for len(s.rows) > 0 {
				x.leave(s, 0)
			}
			x.truncate(s.layout)
			x.alter(s.layout)
		case kind < 5:
			x.changeLayout(s)
		case kind < 12:
			// This stands for a full segment.
			must(x.t, x.writer.loader.send(x.ctx, kind%2 == 0))
		default:
			x.changeRow(s)
		}
	}
}

// check compares numbers by their values. Their digits count too, since otherwise a delete would miss its row.
func (x *trial) check() {
	x.t.Helper()
	var want []string
	for _, s := range x.committed {
		for i, row := range slices.Concat(s.rows, s.marked) {
			row = maps.Clone(row)
			maps.DeleteFunc(row, func(_, text string) bool { return text == "" })
			if x.keepsDeleted {
				row[table.DeletedColumn] = strconv.FormatBool(i >= len(s.rows))
			}
			want = append(want, spellRow(row))
		}
	}
	got := x.look("t").rows()
	for i := range got {
		got[i] = zeroFraction.ReplaceAllString(got[i], "")
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		x.t.Fatalf("the table has\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

var zeroFraction = regexp.MustCompile(`\.0+`)

func (x *trial) maybeCompact(oneIn int) {
	if x.random.IntN(oneIn) == 0 {
		x.log("another program compacts")
		x.look("t").compact()
	}
}

func (x *trial) round() {
	x.work()
	fate := x.random.IntN(16)
	x.log("fate %d", fate)
	if fate == 0 {
		must(x.t, x.writer.Restore(x.ctx, x.share()))
		x.tables = cloneAll(x.committed)
		return
	}
	if fate > 1 {
		store, err := x.prepare()
		must(x.t, err)
		x.maybeCompact(8)
		if fate > 2 {
			store()
			x.committed = cloneAll(x.tables)
		}
	}
	if fate > 4 {
		must(x.t, x.writer.Publish(x.ctx))
	}
	if fate <= 6 {
		x.crash()
		x.maybeCompact(3)
		x.tables = cloneAll(x.committed)
		must(x.t, x.open())
	}
	x.maybeCompact(20)
}

// The table must show the source as of the stored position, through crashes and another program's compactions.
func TestTheTableFollowsItsModel(t *testing.T) {
	for n := range 16 * *seeds {
		v := variant{isKeyless: n&1 != 0, isMerged: n&2 != 0, keepsDeleted: n&4 != 0}
		if n&8 != 0 {
			v.partitionBy = "p, bucket(2, id)"
		}
		t.Run(fmt.Sprintf("%d %+v", n, v), func(t *testing.T) {
			t.Parallel()
			options := sink.Options{KeepsDeleted: v.keepsDeleted, PartitionBy: func(string, string) string { return v.partitionBy }}
			x := &trial{driver: newDriver(t, t.TempDir(), options), variant: v, random: rand.New(rand.NewPCG(uint64(n), 1))}
			x.tables = []*sourceTable{x.newTable("t")}
			if v.isMerged {
				x.tables = append(x.tables, x.newTable("u"), x.newTable("w"))
			}
			must(t, x.open())
			for _, s := range x.tables {
				x.alter(s.layout)
			}
			must(t, x.commit())
			x.committed = cloneAll(x.tables)
			for range 25 {
				x.round()
				x.check()
			}
		})
	}
}
