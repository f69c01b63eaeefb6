package query

import (
	"reflect"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/transform"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

var (
	idColumn   = change.Column{ID: 1, Name: "id", Type: change.Type{Kind: change.Int, Precision: 32}, NotNull: true, Native: "int"}
	cityColumn = change.Column{ID: 4, Name: "city", Type: textType, NotNull: true, Length: 20, Native: "varchar(20)"}
	sumColumn  = change.Column{ID: 5, Name: "total", Type: change.Type{Kind: change.Decimal, Precision: 10, Scale: 2}}

	orders = &change.Table{
		Database: "shop", Name: "orders", Columns: []change.Column{idColumn, cityColumn, sumColumn}, Key: []int{0},
	}
)

// bindOrders takes a SELECT, and perhaps the CREATE TABLE of its source before it.
func bindOrders(t testing.TB, script string) transform.Rewrite {
	t.Helper()
	statements, err := syntax.ParseScript(script)
	if err != nil {
		t.Fatal(err)
	}
	q := &Query{Zone: time.UTC}
	for _, s := range statements {
		switch {
		case s.Err != nil:
			t.Fatal(s.Err)
		case s.Table != nil:
			q.Source = s.Table
		default:
			q.Query = *s.Query
		}
	}
	rewrite, err := q.Bind(orders)
	if err != nil {
		t.Fatal(err)
	}
	return rewrite
}

func TestWhatAResultKeepsOfItsColumn(t *testing.T) {
	town, copied := cityColumn, cityColumn
	town.Name = "town"
	copied.ID = 0
	bigint := change.Type{Kind: change.Int, Precision: 64}
	for script, want := range map[string][]change.Column{
		"SELECT * FROM orders":                       orders.Columns,
		"SELECT city AS town, id, city FROM orders":  {town, idColumn, copied},
		"SELECT UPPER(city) AS city FROM orders":     {{Name: "city", Type: textType}},
		"SELECT CAST(id AS BIGINT) AS n FROM orders": {{Name: "n", Type: bigint}},

		"CREATE TABLE t (id BIGINT, city STRING); SELECT * FROM t": {{ID: 1, Name: "id", Type: bigint}, cityColumn},
	} {
		if got := bindOrders(t, script).Table().Columns; !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, want %+v", script, got, want)
		}
	}
}

func BenchmarkWhere(b *testing.B) {
	changes := make([]change.Change, 1000)
	for i := range changes {
		row := []change.Value{{Int: int64(i)}, {Bytes: []byte("London")}, {Bytes: []byte("120.50")}}
		changes[i] = change.Change{Op: change.Create, Table: orders, Row: row, Origin: new(change.Origin)}
	}
	for _, c := range []struct{ name, condition string }{
		{"integer", "id >= 500"},
		{"decimal", "total > 99.99"},
		{"several", "id BETWEEN 100 AND 900 AND (city IN ('Paris', 'London') OR total IS NULL)"},
		{"like", "city LIKE 'L%n'"},
	} {
		b.Run(c.name, func(b *testing.B) {
			rewrite := bindOrders(b, "SELECT * FROM orders WHERE "+c.condition)
			var batch change.Batch
			var results []change.Change
			b.ReportAllocs()
			for b.Loop() {
				batch.Reset()
				var err error
				if results, err = rewrite.Append(results[:0], &batch, changes); err != nil || len(results) == 0 {
					b.Fatalf("%d results: %v", len(results), err)
				}
			}
		})
	}
}
