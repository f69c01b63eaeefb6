package redo

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestUndoubledQuotes(t *testing.T) {
	const insert, update = `insert into "O"."T"("ID","LONG1","N","LONG2") values `, `update "O"."T" set `
	for _, c := range [][2]string{
		{insert + `('1','a','n','b');`, "ID=text:1;LONG1=text:a;N=text:n;LONG2=text:b;|"},
		{insert + `('1',''a'','it''s',''b'');`, "ID=text:1;LONG1=reread:;N=reread:;LONG2=reread:;|"},
		{insert + `('1','boys', girls',NULL,'a');b');`, "ID=text:1;LONG1=reread:;N=reread:;LONG2=reread:;|"},
		{`insert into "T"("LONG","ID") values ('a' || 'b','1');`, "LONG=reread:;ID=text:1;|"},
		{insert + `('1','a','b','n','c');`, "ID=text:1;LONG1=reread:;N=reread:;LONG2=reread:;|"},
		{insert + `('1',LM_EMPTY_STRING,'n','LM_EMPTY_STRING');`, "ID=text:1;LONG1=reread:;N=text:n;LONG2=reread:;|"},
		{update + `"LONG" = 'boys'', "N" = '5' where "ID" = '1';`, "LONG=reread:;N=text:5;|ID=text:1;"},
		{update + `"LONG" = 'a', b = 'c' where d' where "ID" = '1';`, "LONG=reread:;|ID=text:1;"},
		{update + `"LONG" = ''a'' where "LONG" = '''b''' and "ID" = '1';`, "LONG=reread:;|LONG=reread:;ID=text:1;"},
	} {
		s, err := Parse([]byte(c[0]), isLong)
		if got := spell(s.Set) + "|" + spell(s.Where); got != c[1] || err != nil {
			t.Errorf("%s\ngives %s, %v", c[0], got, err)
		}
	}
}

// TestUndoubledQuotesGiveNoWrongValue has every value come out right, or else be marked to be read again.
func TestUndoubledQuotesGiveNoWrongValue(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	parts := []string{"'", "'", "'", ",", ", ", ")", ";", "||", "a", "5", "NULL", " where ", " and ", " = "}
	text := func() string {
		var b strings.Builder
		for range 1 + rng.IntN(5) {
			b.WriteString(parts[rng.IntN(len(parts))])
		}
		return b.String()
	}
	double := strings.NewReplacer("'", "''").Replace
	for range 20_000 {
		values := []string{text(), text(), text(), text()}
		for _, form := range []string{
			`insert into "T"("LONG1","N","LONG2","M") values ('%s','%s','%s','%s');`,
			`update "T" set "LONG1" = '%s', "N" = '%s', "LONG2" = '%s', "M" = '%s' where "ID" = '1';`,
		} {
			statement := fmt.Sprintf(form, values[0], double(values[1]), values[2], double(values[3]))
			s, err := Parse([]byte(statement), isLong)
			if err != nil || len(s.Set) != len(values) {
				t.Fatalf("%s\ngives %s, %v", statement, spell(s.Set), err)
			}
			for i, pair := range s.Set {
				if pair.Form != Ambiguous && string(pair.Text) != values[i] {
					t.Fatalf("%s\ngives %s", statement, spell(s.Set))
				}
			}
		}
	}
}
