package redo

import (
	"fmt"
	"iter"
	"maps"
	"reflect"
	"strings"
	"testing"
)

func spell(pairs []Pair) (text string) {
	for _, p := range pairs {
		text += fmt.Sprintf("%s=%s:%s;", p.Column, [...]string{Null: "null", Text: "text", Bytes: "bytes", Moment: "moment", Interval: "interval", Empty: "empty", Unavailable: "?", Ambiguous: "reread"}[p.Form], p.Text)
	}
	return text
}

var statements = map[string]string{
	`insert into "O"."T"("A","B") values ('1',NULL);`:                                 "A=text:1;B=null:;|",
	`insert into "O"."a b"("x, y") values ('it''s, ''a'') || ')`:                      "x, y=text:it's, 'a') || ;|",
	`update "O"."T" set "A" = '', "B" = '''' where "A" = '.12' and "B" IS NULL`:       "A=text:;B=text:';|A=text:.12;B=null:;",
	`update "O"."T" a set a."A" = -1.0E+125 where a."A" = NULL and a.ROWID = 'AAAB';`: "A=text:-1.0E+125;|A=null:;",
	`update "O"."T" set "A" = /* JSON */ '{}'`:                                        "A=text:{};|",
	`update "O"."T" set "A" = Unsupported Type, "B" = Unsupported where "C" = 7`:      "A=?:;B=?:;|C=text:7;",
	`update "O"."T" set "LONG" = 'it's long' where "C" = '/* -- */'`:                  "LONG=reread:;|C=text:/* -- */;",
	`delete from "O"."T" where ROWID = 'AAAB';`:                                       "|",
	`delete from "O"."T" a where a."A" = HEXTORAW('6162') and "B" = EMPTY_BLOB()`:     "|A=bytes:ab;B=empty:;",
	`delete from "O"."T";`: "|",
	`update "O"."T" set "A" = UNISTR('\00E1\\||\D83D')||UNISTR('\DE00''') || 'é'`:         `A=text:á\||😀'é;|`,
	`update "O"."T" set "A" = UNISTR('\D83Dx')`:                                           "A=text:\xed\xa0\xbdx;|",
	`update "O"."T" set "A" = TO_DATE('2026-02-28 13:45:59', 'YYYY-MM-DD HH24:MI:SS')`:    "A=moment:2026-02-28 13:45:59;|",
	`update "O"."T" set "A" = TO_TIMESTAMP('0000-01-01 00:00:00.'), "B" = EMPTY_CLOB()`:   "A=moment:0000-01-01 00:00:00.;B=empty:;|",
	`update "O"."T" set "A" = TO_YMINTERVAL('+0012-03'), "B" = TO_DSINTERVAL('-1 0:0:0')`: "A=interval:+0012-03;B=interval:-1 0:0:0;|",
}

// isLong picks the columns that are 32K strings.
func isLong(column []byte) bool { return strings.HasPrefix(string(column), "LONG") }

func TestStatements(t *testing.T) {
	for text, want := range statements {
		if s, err := Parse([]byte(text), isLong); err != nil || spell(s.Set)+"|"+spell(s.Where) != want {
			t.Errorf("%s\ngives %s|%s, %v", text, spell(s.Set), spell(s.Where), err)
		}
	}
}

func TestRefusalsQuoteNoValue(t *testing.T) {
	for _, text := range []string{
		"", "Unsupported", "/* No SQL_REDO for temporary tables */", `insert into "O"."T"("A","B") values ('secret')`, `insert into "O"."T"("A") values ('secret','b')`,
		`update "O"."T" set "A" = 'secret`, `update "O"."T" set "A" = SECRET('a')`, `update "O"."T" set "A" = HEXTORAW('secret')`,
		`update "O"."T" set "A" = 'secrets'', "B" = '1'`, `update "O"."T" set "LONG" = 'secret`,
		`update "O"."T" set "A" = UNISTR('secret\00')`, `delete from "O"."T" where "A" = 'secret'; drop`, `delete from "O"."T" where "A" > 'secret'`,
	} {
		if _, err := Parse([]byte(text), isLong); err == nil || strings.Contains(strings.ToLower(err.Error()), "secret") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

const chooses = "DECLARE \n loc_c CLOB; \n buf_c VARCHAR2(6174); \nBEGIN\n" + ` select "C" into loc_c from "O"."T" where "ID" = '1' and "V" = 'select' for update;` + "\n"

var lobs = map[string]string{
	"":      "||[]",
	chooses: "C|ID=text:1;V=text:select;|[]",
	chooses + "buf_c := 'a''; dbms_lob.trim(';\n dbms_lob.write(loc_c, 18, 5, buf_c);\nEND;":   "C|ID=text:1;V=text:select;|[write 18 5 a'; dbms_lob.trim(]",
	" buf_b := HEXTORAW('6162'); dbms_lob.write(loc_b, 2, 1, buf_b); dbms_lob.trim(loc_b, 2);": "||[write 2 1 ab trim 2 0 ]",
	"amount := 3; dbms_lob.erase(loc_c, amount, 1);":                                           "||[other 0 0 ]",
	`XML DOC BEGIN:  select "X" from "O"."T" where "ID" = '1'`:                                 "X|ID=text:1;|[]",

	`update "O"."T" a set a."X Y" = XMLType(:1)  where a."ID" = '1' and a."V" IS NULL;`: "X Y|ID=text:1;V=null:;|[]",

	longString + `'update "O"."T" set "LONG" = :LONG where "ID" = ''it''''s'';';`:        "LONG|ID=text:it's;|[]",
	longString + `'update "O"."T" a set a."LONG" = :LONG where a."ID" = ''1'';';` + "\n": "LONG|ID=text:1;|[]",
}

const longString = "DECLARE\n TempLob CLOB;\n Stmt CLOB;\nBEGIN\n DBMS_LOB.CreateTemporary(TempLob, FALSE);\n Stmt := "

func TestLOBs(t *testing.T) {
	for text, want := range lobs {
		lob, err := ParseLOB([]byte(text), isLong)
		var edits []string
		for _, e := range lob.Edits {
			kind := map[[2]bool]string{{true, false}: "write", {false, true}: "trim", {}: "other"}[[2]bool{e.Writes, e.Trims}]
			edits = append(edits, fmt.Sprintf("%s %d %d %s", kind, e.Amount, e.Offset, e.Data.Text))
		}
		if got := fmt.Sprintf("%s|%s|%s", lob.Column, spell(lob.Where), edits); got != want || err != nil {
			t.Errorf("%s\ngives %s, %v", text, got, err)
		}
	}
}

var definitions = map[string]DDL{
	"/* why */ Truncate\ntable t;":                                  {Effect: Truncates},
	"rename a to b":                                                 {Effect: Replaces},
	`ALTER TABLE "o"."t" RENAME TO u`:                               {Effect: Replaces},
	"flashback table t to before drop":                              {Effect: Replaces},
	"alter table t rename column a to b":                            {},
	`alter table t add "DROP" varchar2(9) default 'drop partition'`: {},
	"alter table t split partition p at (5) -- drop partition":      {},
	"alter index i drop partition p":                                {},
	"alter table t drop subpartitions a, b":                         {Effect: Unlogged, Cause: "DROP SUBPARTITIONS"},
	"alter table t move including rows where a = 1":                 {Effect: Unlogged, Cause: "INCLUDING ROWS"},
	`alter table t exchange partition p with table o."u" x`:         {Unlogged, "EXCHANGE PARTITION", []string{"O", "u"}},
	"alter table t exchange partition p with table u;":              {Unlogged, "EXCHANGE PARTITION", []string{"U"}},
}

func TestDDL(t *testing.T) {
	for text, want := range definitions {
		if got := ParseDDL([]byte(text)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v", text, got)
		}
	}
}

// FuzzParse also has any text come back from between quotes.
func FuzzParse(f *testing.F) {
	for _, seeds := range []iter.Seq[string]{maps.Keys(statements), maps.Keys(lobs), maps.Keys(definitions), maps.Keys(alterations)} {
		for text := range seeds {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		borrowed := []byte(text)
		_, _ = Parse(borrowed, isLong)
		_, _ = ParseLOB(borrowed, isLong)
		ParseAlter(borrowed)
		if ParseDDL(borrowed); string(borrowed) != text {
			t.Fatal("the text was changed")
		}
		s, err := Parse([]byte(`update "T" set "A" = '`+strings.ReplaceAll(text, "'", "''")+`' where "B" = '1'`), isLong)
		if err != nil || spell(s.Set)+spell(s.Where) != "A=text:"+text+";B=text:1;" {
			t.Fatalf("got %s, %v", spell(s.Set), err)
		}
	})
}
