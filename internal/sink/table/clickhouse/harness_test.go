package clickhouse

import (
	"flag"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table/database"
	"github.com/plainrow/plainrow/internal/testenv"
)

var (
	seed = flag.Uint64("seed", 1, "the seed of the random tests")
	pool testenv.Pool
)

func TestMain(m *testing.M) {
	status := m.Run()
	if err := pool.Close(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

// site is a session that has claimed a pipeline in a database.
type site struct {
	*conn
	t  *testing.T
	db *testenv.ClickHouseDatabase
}

func newSite(t *testing.T) *site {
	t.Helper()
	return claimIn(t, pool.ClickHouse(t).NewDatabase(t), "p")
}

func claimIn(t *testing.T, db *testenv.ClickHouseDatabase, pipeline string) *site {
	t.Helper()
	s := &site{t: t, db: db}
	u, err := url.Parse(db.URL)
	s.must(err)
	server, err := ParseURL(u)
	s.must(err)
	dialed, err := server.Dial(t.Context())
	s.must(err)
	t.Cleanup(dialed.Close)
	s.conn = dialed.(*conn)
	s.must(s.MakeLedger(t.Context()))
	s.must(s.Claim(t.Context(), pipeline))
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) commit() {
	s.t.Helper()
	s.must(s.Commit(s.t.Context()))
}

// ask spells the sorted rows as a,b|c,d, with - for NULL.
func (s *site) ask(query string) string {
	s.t.Helper()
	lines := s.db.Query(query)
	slices.Sort(lines)
	return strings.NewReplacer("\t", ",", `\N`, "-").Replace(strings.Join(lines, "|"))
}

func (s *site) expect(query, want string) {
	s.t.Helper()
	if got := s.ask(query); got != want {
		s.t.Fatalf("%s\n got %q\nwant %q", query, got, want)
	}
}

func (s *site) nameOf(table string) database.Name { return s.Place("", table) }

func (s *site) opened(name string) *database.Table {
	s.t.Helper()
	table, err := s.Open(s.t.Context(), s.nameOf(name))
	s.must(err)
	if table == nil {
		s.t.Fatalf("there is no table %s", name)
	}
	return table
}

// columnsOf reads columns such as "id Int64".
func columnsOf(declarations ...string) (columns []database.Column) {
	for _, declaration := range declarations {
		name, typeName, _ := strings.Cut(declaration, " ")
		columns = append(columns, database.Column{Name: name, Type: typeName})
	}
	return columns
}

// create makes a table with no key if key is empty.
func (s *site) create(name, key string, columns ...string) *database.Table {
	s.t.Helper()
	table := &database.Table{Name: s.nameOf(name), Key: strings.Fields(key), Columns: columnsOf(columns...)}
	table.Identity = database.ByKey
	if key == "" {
		table.Identity = database.ByContent
	}
	s.must(s.Create(s.t.Context(), table))
	s.commit()
	return s.opened(name)
}

func (s *site) alter(name string, alteration database.Alteration) {
	s.t.Helper()
	s.must(s.Alter(s.t.Context(), s.opened(name), alteration))
	s.commit()
}

// row has int, string or nil.
type row = []any

// rowsOf takes the names of some columns, which hold integers or text.
func rowsOf(table *database.Table, names string, rows ...row) database.Rows {
	result := database.Rows{Count: len(rows), Batch: new(change.Batch)}
	for name := range strings.FieldsSeq(names) {
		field := database.Field{Column: *table.Column(name)}
		field.From.Type = change.Type{Kind: change.Int, Precision: 64}
		if field.Type == "String" {
			field.From.Type = change.Type{Kind: change.Text}
		}
		result.Fields = append(result.Fields, field)
	}
	result.At = func(i int) (values []change.Value) {
		for _, cell := range rows[i] {
			switch cell := cell.(type) {
			case int:
				values = append(values, change.Value{Int: int64(cell)})
			case string:
				values = append(values, change.Value{Bytes: []byte(cell)})
			default:
				values = append(values, change.Value{State: change.Null})
			}
		}
		return values
	}
	return result
}

func (s *site) add(name, columns string, rows ...row) {
	s.t.Helper()
	table := s.opened(name)
	s.must(s.Insert(s.t.Context(), table, rowsOf(table, columns, rows...)))
}
