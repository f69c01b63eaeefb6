package redo

import (
	"reflect"
	"testing"
)

var alterations = map[string]Alter{
	"alter table t add a number(5,2);":                                 {},
	"alter table o.t add (a date null, b clob default null) lob (b) x": {},
	"alter table t add supplemental log data (primary key) columns":    {},
	"alter table t add partition p values (default)":                   {},
	"alter table t modify (a default 1, b not null) move":              {},
	"alter table t drop unused columns":                                {},
	"alter table t rename constraint a to b":                           {},
	"create table t (a int default 1 primary key)":                     {},

	"alter table t add a int default 1":                                {Filled: []string{"A"}},
	"alter table t add a char default 'x' null":                        {Filled: []string{"A"}},
	"alter table t add a char default null || 'x'":                     {Filled: []string{"A"}},
	"alter table t add a int default on null 1":                        {Filled: []string{"A"}},
	"alter table t add a int add period int default 1":                 {Filled: []string{"PERIOD"}},
	`alter table t add (a number(5,2), "b c" int not null, 列 amount)`:  {Filled: []string{"b c", "列"}},
	"alter table t add (a int generated always as identity, b as (a))": {Filled: []string{"A", "B"}},
	"alter table t add (a char(9) default q'[it's]', b int default 1)": {Filled: []string{"A", "B"}},

	"alter table t drop column a cascade constraints": {Dropped: []string{"A"}},
	"alter table t drop (a, b) drop (c)":              {Dropped: []string{"A", "B", "C"}},
	"alter table t set unused column a online":        {Dropped: []string{"A"}},
	`alter table t set unused ("a", b)`:               {Dropped: []string{"a", "B"}},
	`alter table t rename column a to "b";`:           {From: "A", To: "b"},

	"alter table t modify a integer":                 {Retyped: []Retyping{{"A", "NUMBER"}}},
	"alter table t modify (a char(2), b varchar(3))": {Retyped: []Retyping{{"A", "CHAR"}, {"B", "VARCHAR2"}}},

	"alter table t disable primary key":               {NamesKey: true},
	"alter table t enable constraint pk":              {Constraints: []string{"PK"}},
	"alter table t add constraint pk primary key (a)": {Constraints: []string{"PK"}, NamesKey: true},
}

func TestAlter(t *testing.T) {
	for text, want := range alterations {
		if got := ParseAlter([]byte(text)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v", text, got)
		}
	}
}
