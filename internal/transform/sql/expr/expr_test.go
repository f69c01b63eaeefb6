package expr

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

var columns = map[string]struct {
	change.Type
	change.Value
}{
	"n": {intType, integer(7)}, "s": {textType, change.Value{Bytes: []byte("é1")}}, "none": {intType, null},
	"huge": {change.Type{Kind: change.Uint, Precision: 64}, integer(-1)}, "free": {numericType, change.Value{Bytes: []byte("1.50")}},
	"zero": {dateType, change.Value{State: change.Raw, Bytes: []byte("0000-00-00")}}, "lost": {intType, change.Value{State: change.Missing}},
	"two": {booleanType, change.Value{State: change.Raw, Bytes: []byte("2")}}, "any": {change.Type{Kind: change.JSON, Form: change.Untyped}, change.Value{Bytes: []byte("0.1")}},
}

var newYork, _ = time.LoadLocation("America/New_York")

// evaluate returns a result as JSON.
func evaluate(text string) (string, error) {
	n, err := syntax.ParseExpression(text)
	if err != nil {
		return "", err
	}
	r := Row{Batch: new(change.Batch)}
	e, err := Scope{Zone: newYork, Column: func(n *syntax.Node) (*Expr, error) {
		c, known := columns[n.Name]
		if !known {
			return nil, errors.New("no such column")
		}
		r.Values = append(r.Values, c.Value)
		return Column(len(r.Values)-1, change.Column{Name: n.Name, Type: c.Type}), nil
	}}.Compile(n)
	if err != nil {
		return "", err
	}
	v := e.get(&r)
	if r.Err != nil || v.State == change.Null || !Storable(e.Type) {
		return "null", r.Err
	}
	return string(jsonvalue.Style{}.Appender(e.Type)(nil, r.Batch, &v)), nil
}

// TestBeyondFlink has what Flink lacks or gets wrong. The rest is compared with Flink itself.
func TestBeyondFlink(t *testing.T) {
	for text, want := range map[string]string{
		"HOUR(TIMESTAMP '1969-12-31 00:00:00.5')":                                 "0",
		"CAST(TIMESTAMP '1969-12-31 00:00:00.5' AS DATE)":                         `"1969-12-31"`,
		"FLOOR(CAST(TIMESTAMP '2024-11-03 12:00:00' AS TIMESTAMP_LTZ(0)) TO DAY)": `"2024-11-03T04:00:00Z"`,
		"CAST(1.1 AS FLOAT) + 2.25e0":                                             "3.350000023841858",
		"CAST('-0.001' AS DECIMAL(3, 3))":                                         "-0.001",
		"LEAST(1.5, CAST(NULL AS DECIMAL))":                                       "null",
		"huge + 1":                                                                "18446744073709551616",
		"free * 123456789012345678901234567890123456789.1":                        "185185183518518518351851851835185185183.650",
		"free / 8": "0.1875",
		"CEIL(0.0001) || FLOOR(-0.0001) || ROUND(0.0009, 2) || ROUND(-0.004, 2)": `"1-10.000.00"`,
		"any + 0.2": "0.3",
		"two = 2 AND two IS NOT NULL AND zero IS NOT NULL AND TRY_CAST(zero AS DATE) IS NULL": "true",
		"lost > 1 AND n < 0":                    "false",
		"CASE WHEN n = 0 THEN 1 / 0 ELSE 2 END": "2",
		"-2147483648":                           "-2147483648",
	} {
		if got, err := evaluate(text); got != want || err != nil {
			t.Errorf("%s is %s, want %s: %v", text, got, want, err)
		}
	}
}

func TestFailures(t *testing.T) {
	for text, want := range map[string]string{
		"2147483647 + n": "does not fit INT", "9223372036854775807 * n": "does not fit BIGINT", "-9223372036854775808 - n": "does not fit BIGINT",
		"ABS(-2147483648)": "does not fit INT", "n / 0": "division by zero", "1.5 % (n - 7)": "division by zero",
		"CAST(n * 100 AS TINYINT)": "does not fit TINYINT", "CAST(n AS DECIMAL(1, 1))": "does not fit DECIMAL(1, 1)", "CAST(huge AS BIGINT)": "does not fit BIGINT",
		"CAST(s AS INT)": "does not fit INT", "CAST(1e300 AS FLOAT)": "does not fit FLOAT", "DATE '9999-12-31' + INTERVAL '1' DAY": "does not fit DATE",
		"YEAR(zero)": "raw_values", "NOT two": "raw_values", "lost IS NULL": "lacks column lost", "COALESCE(lost, 0)": "lacks column lost",
		"TRY_CAST(lost AS INT)": "lacks column lost", "lost > 1 OR none > 1": "lacks column lost",
		"n AND TRUE": "other than 0 and 1", "s = 1": "do not go together", "DATE '2024-02-30'": "not a DATE", "REPEAT(s, 2000000000)": "64 MiB",
		"UPPER()": "0 arguments", "s LIKE s": "not a literal", "1 +": "expected a value", `s = "x"`: "single quotes", "'open": "never closed",
		strings.Repeat("(", 1000) + "1": "500 levels", "1" + strings.Repeat("+1", 1000): "500 levels",
	} {
		if got, err := evaluate(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "é1") {
			t.Errorf("%.50s is %s, want an error with %q: %v", text, got, want, err)
		}
	}
}

// TestDecimalsAreExact lets package big judge.
func TestDecimalsAreExact(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	number := func() (string, *big.Rat) {
		n := big.NewRat(rng.Int64N(2e9)>>rng.IntN(31)-rng.Int64N(1e9)>>rng.IntN(31), 1e4)
		text := n.FloatString(1 + rng.IntN(4))
		n.SetString(text)
		return text, n
	}
	for range 2000 {
		a, x := number()
		b, y := number()
		wants := map[string]*big.Rat{
			a + " + " + b: new(big.Rat).Add(x, y), a + " - " + b: new(big.Rat).Sub(x, y), a + " * " + b: new(big.Rat).Mul(x, y),
			"ROUND(" + a + ", 2)": x, fmt.Sprintf("CASE WHEN %s < %s THEN -1 WHEN %[1]s = %[2]s THEN 0 ELSE 1 END", a, b): big.NewRat(int64(x.Cmp(y)), 1),
		}
		if y.Sign() != 0 {
			wants[a+" / "+b] = new(big.Rat).Quo(x, y)
		}
		for text, want := range wants {
			got, err := evaluate(text)
			_, fraction, _ := strings.Cut(got, ".")
			if rounds := strings.ContainsAny(text, "/U"); rounds {
				want, _ = new(big.Rat).SetString(want.FloatString(len(fraction)))
			}
			if exact, ok := new(big.Rat).SetString(got); err != nil || !ok || exact.Cmp(want) != 0 || exact.Sign() == 0 && got[0] == '-' {
				t.Fatalf("%s is %s, want %s: %v", text, got, want.FloatString(20), err)
			}
		}
	}
}

func FuzzExpression(f *testing.F) {
	for _, seed := range []string{
		"CASE n WHEN 1 THEN free / 3 ELSE ROUND(any, -1) END", "SUBSTRING(LPAD(s, n, '*') FROM -2 FOR huge) LIKE '%!_' ESCAPE '!'", "ARRAY[n, NULL][1] BETWEEN 1 AND 2e3",
		"DATE_FORMAT(TIMESTAMPADD(MONTH, n, NOW()) - INTERVAL '1.5' SECOND, 'yyyy''a''')", `JSON_VALUE('{"a":[1]}', '$.a[0]' RETURNING INT) IN (two, none)`,
		"TRY_CAST(COALESCE(NULL, any) AS TIME(3)) IS NOT DISTINCT FROM NULLIF(NULL, NULL)",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := evaluate(text); err == nil && !rawjson.Valid([]byte(got)) && strings.Count(text, "[") < rawjson.Deepest {
			t.Errorf("%s gives %q", text, got)
		}
	})
}

// TestEveryFunctionOnEveryType wants an error or valid JSON, whatever the arguments.
func TestEveryFunctionOnEveryType(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	arguments := strings.Fields("n s none huge free zero lost two any NULL TRUE -1 0 1.5 1e308 '' '%' 'yyyy' '$' x'ff' ARRAY[1] ARRAY[NULL] ARRAY[any] ARRAY[ARRAY[1]] " +
		"DATE'0001-01-01' TIME'01:02:03' NOW() INTERVAL'1'DAY INTERVAL'1'YEAR 9223372036854775807 -9223372036854775808 CAST('{}'AS/**/JSON)")
	forms := []string{
		"%s + %s", "%s * %s", "%s / %s", "%s %% %s", "%s < %s", "%s || %s", "%s IN (%s)", "%s[%s]", "-%s - %s", "%s LIKE %s", "%s OR %s",
		"TIMESTAMPADD(DAY, %s, %s)", "TIMESTAMPDIFF(MONTH, %s, %s)", "FLOOR(%s TO WEEK) = %s", "CASE %s WHEN 1 THEN %s END",
	}
	for name := range functions {
		forms = append(forms, name+"(%s%.0s)", name+"(%s, %s)", name+"(%s, %s, %[1]s)")
	}
	for name := range namedTypes {
		forms = append(forms, "CAST(%s%.0s AS "+name+")", "TRY_CAST(%s%.0s AS ARRAY<"+name+">)")
	}
	slices.Sort(forms)
	for _, form := range forms {
		for range 300 {
			text := fmt.Sprintf(form, arguments[rng.IntN(len(arguments))], arguments[rng.IntN(len(arguments))])
			func() {
				defer func() {
					if problem := recover(); problem != nil {
						t.Errorf("%s: %v", text, problem)
					}
				}()
				if got, err := evaluate(text); err == nil && !rawjson.Valid([]byte(got)) {
					t.Errorf("%s gives %q", text, got)
				}
			}()
		}
	}
}
