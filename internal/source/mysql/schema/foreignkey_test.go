package schema

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestForeignKeysFollowDDL(t *testing.T) {
	const create = "CREATE TABLE t (id INT PRIMARY KEY, a INT, " +
		"FOREIGN KEY (a) REFERENCES other.p (k) ON DELETE CASCADE, " +
		"FOREIGN KEY (a) REFERENCES t (id) ON UPDATE SET NULL ON DELETE RESTRICT); "
	const first, second = "t_ibfk_1 [a] other.p [k] cascade/", "t_ibfk_2 [a] d.t [id] /set null"
	const add = "ADD FOREIGN KEY (id) REFERENCES q (k) ON DELETE SET NULL"
	for script, want := range map[string][]string{
		"ALTER TABLE t DROP FOREIGN KEY t_ibfk_1":                                      {second},
		"ALTER TABLE t DROP CONSTRAINT T_IBFK_2":                                       {first},
		"ALTER TABLE t DROP FOREIGN KEY IF EXISTS t_ibfk_3":                            {first, second},
		"ALTER TABLE t DROP FOREIGN KEY t_ibfk_3":                                      {"unknown"},
		"ALTER TABLE t DROP FOREIGN KEY t_ibfk_1, " + add:                              {second, "t_ibfk_3 [id] d.q [k] set null/"},
		"ALTER TABLE t DROP FOREIGN KEY t_ibfk_2, " + add:                              {first, " [id] d.q [k] set null/"},
		"ALTER TABLE other.p RENAME COLUMN K TO n":                                     {"t_ibfk_1 [a] other.p [n] cascade/", second},
		"ALTER TABLE other.p CHANGE k n INT, RENAME other.q":                           {"t_ibfk_1 [a] other.q [n] cascade/", second},
		"DROP TABLE t; CREATE TABLE u (a INT, " + add[4:] + "); CREATE TABLE t LIKE u": nil,
		"RENAME TABLE t TO u; ALTER TABLE u DROP FOREIGN KEY u_ibfk_1, RENAME t":       {second},
		"ALTER TABLE t RENAME COLUMN a TO id, RENAME COLUMN id TO a": {
			"t_ibfk_1 [id] other.p [k] cascade/", "t_ibfk_2 [id] d.t [a] /set null",
		},
	} {
		got := []string{"unknown"}
		if table := newHistory(testDialect, create+script).Tables[tableT]; table != nil {
			got = nil
			for _, k := range table.ForeignKeys {
				got = append(got, fmt.Sprintf("%s %s %s %s %s/%s",
					k.Name, k.Columns, k.Parent, k.ParentColumns, k.DeleteAction, k.UpdateAction))
			}
		}
		if strings.Join(got, "; ") != strings.Join(want, "; ") {
			t.Errorf("%s:\n got %q\nwant %q", script, got, want)
		}
	}
}

func TestStoredForeignKeysSayWhatTheyLack(t *testing.T) {
	for stored, want := range map[string]bool{
		`{"columns":["a"],"parent_columns":["k"]}`:                                            true,
		`{"columns":["a"],"parent_columns":["k"],"on_delete":true}`:                           false,
		`{"columns":["a"],"parent_columns":["k"],"on_delete":true,"delete_action":"cascade"}`: true,
		`{"columns":["a"],"parent_columns":[""]}`:                                             false,
	} {
		var key ForeignKey
		if err := json.Unmarshal([]byte(stored), &key); err != nil {
			t.Fatal(err)
		}
		if key.IsComplete() != want {
			t.Errorf("%s: IsComplete is not %t", stored, want)
		}
	}
}
