package oracle

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
)

type declaration struct {
	native  string
	length  int
	notNull bool
	id      int
}

func declarations(table *change.Table) (all []declaration) {
	for _, c := range table.Columns {
		all = append(all, declaration{c.Native, c.Length, c.NotNull, c.ID})
	}
	return all
}

func TestColumnsTellHowTheyAreDeclared(t *testing.T) {
	var columns []string
	var want []declaration
	for i, c := range []struct {
		sql  string
		want declaration
	}{
		{"NUMBER(9) PRIMARY KEY", declaration{native: "NUMBER(9)", notNull: true}},
		{"NUMBER(12,2) NOT NULL", declaration{native: "NUMBER(12,2)", notNull: true}},
		{"NUMBER(5,-2)", declaration{native: "NUMBER(5,-2)"}},
		{"NUMBER", declaration{native: "NUMBER"}},
		{"INTEGER", declaration{native: "NUMBER(*,0)"}},
		{"FLOAT", declaration{native: "FLOAT(126)"}},
		{"VARCHAR2(20)", declaration{native: "VARCHAR2(20)", length: 20}},
		{"VARCHAR2(20 CHAR)", declaration{native: "VARCHAR2(20 CHAR)", length: 20}},
		{"CHAR(3)", declaration{native: "CHAR(3)", length: 3}},
		{"NVARCHAR2(7)", declaration{native: "NVARCHAR2(7)", length: 7}},
		{"RAW(16)", declaration{native: "RAW(16)", length: 16}},
		{"CLOB", declaration{native: "CLOB"}},
		{"TIMESTAMP(3) WITH TIME ZONE", declaration{native: "TIMESTAMP(3) WITH TIME ZONE"}},
		{"INTERVAL DAY(2) TO SECOND(6)", declaration{native: "INTERVAL DAY(2) TO SECOND(6)"}},
	} {
		columns = append(columns, string(rune('a'+i))+" "+c.sql)
		want = append(want, c.want)
	}
	s := simulate(t)
	s.exec("CREATE TABLE t ("+strings.Join(columns, ", ")+logsAll, "INSERT INTO t (a, b) VALUES (1, 1)")
	s.expect(s.catchUp(), "r T")
	s.exec("INSERT INTO t (a, b) VALUES (2, 2)")
	s.expect(s.catchUp(), "c T") // with the stored definition

	described, err := New(t.Context(), s.address, source.Options{Timeout: time.Minute}).Describe(t.Context(), "", "", "T")
	s.must(err)
	for _, table := range append(s.layouts, described) {
		if got := declarations(table); !slices.Equal(got, want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	}
}

func TestDeclarationsFollowDDL(t *testing.T) {
	for _, fromOlderState := range []bool{false, true} {
		s := simulate(t)
		s.exec("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(5)" + logsAll)
		s.expect(s.catchUp())
		if fromOlderState {
			s.saved.Schemas = regexp.MustCompile(`,"(not_null|length|native)":[^,}]+`).ReplaceAll(s.saved.Schemas, nil)
		}
		s.exec("INSERT INTO t VALUES (1, 'a')", "ALTER TABLE t MODIFY (v VARCHAR2(9))",
			"ALTER TABLE t MODIFY (v NOT NULL)", "INSERT INTO t VALUES (2, 'b')")
		s.expect(s.catchUp(), "c T", "c T")
		s.exec("INSERT INTO t VALUES (3, 'c')", "ALTER TABLE t MOVE", "INSERT INTO t VALUES (4, 'd')")
		s.expect(s.catchUp(), "c T", "c T")
		for _, layout := range s.layouts[1:] {
			if v := layout.Columns[1]; v.Length != 9 || v.Native != "VARCHAR2(9)" || !v.NotNull {
				t.Errorf("from an older state: %t; the column is %+v", fromOlderState, v)
			}
		}
		if s.layouts[2] != s.layouts[3] {
			t.Errorf("from an older state: %t; MOVE has made a new layout", fromOlderState)
		}
	}
}

func TestLayoutsAreAnnounced(t *testing.T) {
	s := simulate(t)
	s.options.Layouts = true
	var announced []string
	s.take = func(unit source.Unit, _ []change.Change) error {
		for _, layout := range unit.Layouts {
			announced = append(announced, fmt.Sprint(layout.Name, len(layout.Columns)))
		}
		return nil
	}
	s.exec("CREATE TABLE a (id NUMBER(9) PRIMARY KEY" + logsAll)
	s.expect(s.catchUp())
	s.expect(announced, "A1")

	announced = nil
	s.exec("ALTER TABLE a ADD (v DATE)", "CREATE TABLE b (id NUMBER(9) PRIMARY KEY"+logsAll)
	s.expect(s.catchUp())
	slices.Sort(announced)
	s.expect(slices.Compact(announced), "A1", "A2", "B1")
}
