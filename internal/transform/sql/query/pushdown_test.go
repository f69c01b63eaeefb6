package query

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/base/predicate"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

var filtered = &change.Table{Database: "shop", Name: "t", Columns: []change.Column{
	{Name: "n", Type: change.Type{Kind: change.Int, Precision: 32}},
	{Name: "is_on", Type: change.Type{Kind: change.Int, Precision: 8}, MaybeFlag: true},
	{Name: "d", Type: change.Type{Kind: change.Decimal, Precision: 5, Scale: 2}},
	{Name: "s", Type: textType},
	{Name: "day", Type: change.Type{Kind: change.Date}},
	{Name: "at", Type: change.Type{Kind: change.Instant}},
	{Name: "f", Type: change.Type{Kind: change.Float64}},
}}

func parseQuery(t testing.TB, script string) *Query {
	t.Helper()
	statements, err := syntax.ParseScript(script)
	if err != nil {
		t.Fatal(err)
	}
	q := &Query{Zone: time.FixedZone("", 8*3600)}
	for _, s := range statements {
		if s.Err != nil {
			t.Fatal(script, s.Err)
		}
		if s.Table != nil {
			q.Source = s.Table
		} else {
			q.Query = *s.Query
		}
	}
	return q
}

var noFlags = Pushdown{IsFlag: func(string) bool { return false }}

func TestWhatIsPushedDown(t *testing.T) {
	const from = "SELECT * FROM t WHERE "
	for script, want := range map[string]string{
		from + "5 > n":                           "n < 5",
		from + "NOT n BETWEEN 1 AND 1 + 2":       "(n < 1) OR (n > 3)",
		from + "n = 1 AND f > 2":                 "(n = 1) OR (n IS NULL)",
		from + "n = 1 OR f > 2":                  "TRUE",
		from + "n > 1e0":                         "TRUE",
		from + "n + 1 > 2":                       "TRUE",
		from + "n IN (1, NULL)":                  "TRUE",
		from + "missing = 1 AND n = 1":           "TRUE",
		from + "is_on":                           "(is_on = 1) OR (is_on < 0) OR (is_on > 1)",
		from + "is_on = 3":                       "is_on = 3",
		from + "s LIKE 'ab_c%'":                  "(s >= ab) AND (s < ac)",
		from + "s NOT LIKE 'ab%'":                "TRUE",
		from + "at < '2024-01-02 08:00:00'":      "at < 2024-01-02 00:00:00.000000",
		from + "at < NOW()":                      "TRUE",
		from + "source_table <> 't' OR n = 1":    "n = 1",
		from + "source_table <> 'u' OR nope = 1": "TRUE",
		from + "source_table = 'u' AND nope = 1": "FALSE",
		from + "op = 'r'":                        "TRUE",

		"CREATE TABLE t (n BIGINT); " + from + "n = 1":          "n = 1",
		"CREATE TABLE t (n TINYINT); " + from + "n = 1":         "TRUE",
		"CREATE TABLE t (n STRING); " + from + "n = '1'":        "TRUE",
		"CREATE TABLE t (d INT, n AS d + 1); " + from + "n = 1": "TRUE",
	} {
		got := parseQuery(t, script).Wanted(filtered, noFlags).SQL(func(test *predicate.Predicate) string {
			if test.Op == predicate.IsRaw {
				return predicate.False
			}
			return strings.TrimSpace(fmt.Sprint(test.Column, " ", test.Op, " ", test.Value))
		})
		if bare := strings.NewReplacer("(", "", ")", ""); bare.Replace(got) != bare.Replace(want) {
			t.Errorf("%s gives %s, want %s", script, got, want)
		}
	}
	masked := Pushdown{IsFlag: noFlags.IsFlag, MasksText: true}
	if got := parseQuery(t, from+"s = 'a' OR s LIKE 'b%'").Wanted(filtered, masked); got != nil {
		t.Errorf("text that a mask may change gives %+v", got)
	}
}

// cell is a value for us, and as a server sees it.
type cell struct {
	change.Value
	text string
}

func randomRow(rng *rand.Rand) map[string]cell {
	number := func(n int64) cell { return cell{change.Value{Int: n}, fmt.Sprint(n)} }
	text := func(s string) cell { return cell{change.Value{Bytes: []byte(s)}, s} }
	day := func(n int64) cell {
		return cell{change.Value{Int: n}, time.Unix(n*86400, 0).UTC().Format(time.DateOnly)}
	}
	null, raw := cell{Value: change.Value{State: change.Null}}, cell{Value: change.Value{State: change.Raw}}
	row := map[string]cell{"at": null, "f": {Value: change.FloatValue(float64(rng.IntN(3)))}}
	row["n"] = oneOf(rng, null, number(-1), number(0), number(1), number(2))
	row["is_on"] = oneOf(rng, null, number(0), number(1), number(2), number(100))
	row["d"] = oneOf(rng, null, raw, text("0.00"), text("1.50"), text("-2.25"))
	row["s"] = oneOf(rng, null, raw, text(""), text("a"), text("a "), text("ab"), text("B"))
	row["day"] = oneOf(rng, null, raw, day(0), day(1), day(2))
	return row
}

func oneOf[T any](rng *rand.Rand, all ...T) T { return all[rng.IntN(len(all))] }

func randomCondition(rng *rand.Rand, depth int) string {
	if depth > 0 {
		form := oneOf(rng, "(%s) AND (%s)", "(%s) OR (%s)", "NOT ((%s) AND (%s))", "NOT ((%s) OR (%s))",
			"(%s) IS NOT TRUE AND (%s)", "(%s) IS FALSE OR (%s) IS NOT FALSE")
		return fmt.Sprintf(form, randomCondition(rng, rng.IntN(depth)), randomCondition(rng, rng.IntN(depth)))
	}
	constants := map[string][]string{
		"n": {"0", "1", "1.5", "TRUE", "NULL"}, "is_on": {"0", "2", "TRUE", "FALSE", "0.5"}, "d": {"0", "1.5", "-2.251"},
		"s": {"''", "'a'", "'b'"}, "day": {"'1970-01-02'", "DATE '1970-01-03'"}, "f": {"1"},
	}
	column := oneOf(rng, "n", "is_on", "d", "s", "day", "f")
	a, b := oneOf(rng, constants[column]...), oneOf(rng, constants[column]...)
	op, not := oneOf(rng, "=", "<>", "<", "<=", ">", ">="), oneOf(rng, " ", " NOT ")
	return oneOf(rng, column+op+a, a+op+column, column+not+"IN ("+a+", "+b+")", column+not+"BETWEEN "+a+" AND "+b,
		column+" IS"+not+"NULL", not+oneOf(rng, "is_on", "n", "s LIKE 'a%'", "1 / n = 1", "TRUE", "source_table = 't'"))
}

// passes is the strictest server that the contract of a predicate allows.
func passes(p *predicate.Predicate, row map[string]cell) bool {
	if p == nil {
		return true
	}
	c := row[p.Column]
	switch p.Op {
	case predicate.And:
		return !slices.ContainsFunc(p.Operands, func(p *predicate.Predicate) bool { return !passes(p, row) })
	case predicate.Or:
		return slices.ContainsFunc(p.Operands, func(p *predicate.Predicate) bool { return passes(p, row) })
	case predicate.IsNull, predicate.IsNotNull:
		return c.State == change.Null == (p.Op == predicate.IsNull)
	case predicate.IsRaw:
		return c.State == change.Raw
	}
	if c.State != change.Present {
		return false
	}
	order := cmp.Compare(c.text, p.Value)
	if p.Column != "s" && p.Column != "day" {
		order = decimal.Compare(c.text, p.Value)
	}
	sign := []string{"<", "=", ">"}[order+1]
	return strings.Contains(string(p.Op), sign)
}

// TestWantedRowsHoldAllThatPassOrFail runs each condition with is_on as an integer and as a flag.
func TestWantedRowsHoldAllThatPassOrFail(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	flagged := *filtered
	flagged.Columns = slices.Clone(filtered.Columns)
	flagged.Columns[1].Type = change.Type{Kind: change.Bool}
	leftOut, failures := 0, 0
	for range 3000 {
		where := randomCondition(rng, rng.IntN(4))
		q := parseQuery(t, "SELECT * FROM t WHERE "+where)
		wanted := q.Wanted(filtered, noFlags)
		table := oneOf(rng, filtered, &flagged)
		rewrite, err := q.Bind(table)
		if err != nil || rewrite == nil {
			continue
		}
		for range 30 {
			row := randomRow(rng)
			var values []change.Value
			for _, c := range table.Columns {
				v := row[c.Name].Value
				if c.Type.Kind == change.Bool && v.Int > 1 {
					v = change.Value{State: change.Raw, Bytes: []byte(row[c.Name].text)}
				}
				values = append(values, v)
			}
			out, err := rewrite.Append(nil, new(change.Batch), []change.Change{{Op: change.Read, Table: table, Row: values}})
			if err != nil {
				failures++
			}
			if passes(wanted, row) {
				continue
			}
			leftOut++
			if err != nil || len(out) > 0 {
				t.Fatalf("%s leaves out %+v, which gives %d rows and the error %v", where, row, len(out), err)
			}
		}
	}
	if leftOut < 10000 || failures < 1000 {
		t.Errorf("only %d rows were left out, and %d failed", leftOut, failures)
	}
}
