package schema

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const createT = "CREATE TABLE t (a INT, b INT)"

func described(t *testing.T, columns string) *Table {
	t.Helper()
	table, err := ParseDefinition("CREATE TABLE t ("+columns+") CHARSET utf8mb4", testDialect)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// ancestry names, for each column of after, the column of before with its id, or else says new or none.
func ancestry(before, after *Table) string {
	var names []string
	for _, c := range after.Columns {
		i := slices.IndexFunc(before.Columns, func(old *Column) bool { return before.ID(old) == after.ID(c) })
		switch {
		case after.ID(c) == 0:
			names = append(names, "none")
		case i < 0:
			names = append(names, "new")
		default:
			names = append(names, before.Columns[i].Name)
		}
	}
	return strings.Join(names, " ")
}

func TestIDs(t *testing.T) {
	for _, c := range []struct {
		// shown is what the server is then found to have, if it is asked.
		logged, shown, want string
	}{
		{"ALTER TABLE t RENAME COLUMN B TO c", "", "a b"},
		{"ALTER TABLE t CHANGE b c TEXT FIRST", "", "b a"},
		{"ALTER TABLE t CHANGE a b INT, CHANGE b a INT", "", "a b"},
		{"ALTER TABLE t RENAME COLUMN b TO c, ADD b INT FIRST", "", "new a b"},
		{"ALTER TABLE t MODIFY A BIGINT, ADD PRIMARY KEY (b), CONVERT TO CHARSET latin1", "", "a b"},
		{"ALTER TABLE t DROP b, ADD b INT", "", "a new"},
		{"ALTER TABLE t DROP b; ALTER TABLE t ADD b INT", "", "a new"},
		{"TRUNCATE t; RENAME TABLE t TO u; ALTER TABLE u RENAME t", "", "a b"},
		{"DROP TABLE t; " + createT, "", "new new"},
		{"CREATE TABLE u LIKE t; RENAME TABLE t TO old, u TO t", "", "new new"},
		{"RENAME TABLE t TO old; CREATE TABLE t LIKE old", "", "new new"},
		{"ALTER TABLE t NOVEL", "a INT, b INT", "new new"},
		{"RENAME TABLE t TO other.t; RENAME TABLE other.t TO t", "a INT, b INT", "new new"},
		{"DO 1", "a INT(3) COMMENT 'x', b INT NOT NULL, KEY (a)", "a b"},
		{"DO 1", "b INT, a INT", "new new"},
		{"DO 1", "a INT, b DATE", "new new"},
		{"DO 1", "a INT, b INT, c INT", "new new new"},
	} {
		replay := func(askedAt string) (before, after *Table) {
			h := newHistory(testDialect, createT)
			before = h.Tables[tableT]
			h.run(c.logged)
			if c.shown != "" {
				h.Redefine(tableT, described(t, c.shown), askedAt)
			}
			return before, h.Tables[tableT]
		}
		before, after := replay("soon")
		if got := ancestry(before, after); got != c.want {
			t.Errorf("%s, %s: got %s, want %s", c.logged, c.shown, got, c.want)
		}
		if _, again := replay("later"); !reflect.DeepEqual(after, again) {
			t.Errorf("%s, %s: a replay gives %v in place of %v", c.logged, c.shown, again.Details, after.Details)
		}
	}
}

// A run may ask the server before further DDL, and its replay only afterwards.
func TestAReplayThatAsksLaterGivesNoIDToAnotherColumn(t *testing.T) {
	const swap = "ALTER TABLE t CHANGE a b INT, CHANGE b a INT"
	for _, unknown := range []string{"ALTER TABLE t NOVEL", "DO 1"} {
		run, replay := newHistory(testDialect, createT+"; "+unknown), newHistory(testDialect, createT+"; "+unknown)
		run.Redefine(tableT, described(t, "a INT, b INT, c INT"), "soon")
		replay.run(swap)
		replay.Redefine(tableT, described(t, "b INT, a INT, c INT"), "later")
		if got := ancestry(run.Tables[tableT], replay.Tables[tableT]); got != "new new new" {
			t.Errorf("after %s: %s", unknown, got)
		}
	}
}

func TestDetailsDoNotUpsetComparisons(t *testing.T) {
	stored := newHistory(testDialect, "CREATE TABLE t (a INT PRIMARY KEY, b VARCHAR(5)) CHARSET utf8mb4").Tables[tableT]
	if stored.UpdatedTo(described(t, "a int NOT NULL, b varchar(5), PRIMARY KEY (a)")) != stored {
		t.Error("the same definition counts as another")
	}
	wider := stored.UpdatedTo(described(t, "a int(11) NOT NULL, b varchar(9), PRIMARY KEY (a)"))
	if !slices.Equal(wider.Columns, stored.Columns) || ancestry(stored, wider) != "a b" {
		t.Errorf("other declared types make other columns: %v", wider.Details)
	}
	if length := wider.DeclaredLength(wider.Columns[1]); length != 9 {
		t.Errorf("the length is %d", length)
	}
}

func TestIDsAreStoredAndGivenToEarlyStates(t *testing.T) {
	h := &history{Catalog: NewCatalog(), dialect: testDialect}
	const early = `{"tables":{"d\u0000t":{"columns":[{"name":"a","type":"int"},{"name":"b","type":"int"}]}}}`
	if err := json.Unmarshal([]byte(early), &h.Catalog); err != nil {
		t.Fatal(err)
	}
	h.Identify("first start")
	before := h.Tables[tableT]

	stored, err := json.Marshal(h.Catalog)
	h.Catalog = NewCatalog()
	if err != nil || json.Unmarshal(stored, &h.Catalog) != nil {
		t.Fatal(string(stored), err)
	}
	h.Identify("second start")
	h.run("ALTER TABLE t CHANGE b c INT FIRST")
	h.Redefine(tableT, described(t, "c int, a int"), "later")
	if after := h.Tables[tableT]; ancestry(before, after) != "b a" || summary(after) != "c int, a int" {
		t.Error(after.Details)
	}
}
