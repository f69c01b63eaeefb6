package format_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/inspect/parquetread"
)

// addUpdate appends an update that keeps its id. An old row of nil is one that the log lacks.
func addUpdate(batch *change.Batch, table *change.Table, old, now list) {
	add(batch, table, change.Update, now...)
	if old == nil {
		return
	}
	c := &batch.Changes[len(batch.Changes)-1]
	c.Before = []change.Value{c.Row[0]}
	for _, value := range old {
		c.Before = append(c.Before, valueOf(batch, value))
	}
}

func TestWhatRecordsSayOfAnUpdate(t *testing.T) {
	for _, c := range []struct {
		system        string
		old, now      list
		before, lists string
		canal         string
	}{
		{"mysql", list{"1.00", 2, "a"}, list{"1.50", 2, nil},
			`{"id":1,"total":1.00,"due":"1970-01-03","note":"a"}`, `["total","note"]`, `[{"total":"1.00","note":"a"}]`},
		{"mysql", list{nil, raw("0000-00-00"), ""}, list{nil, raw("0000-00-00"), ""},
			`{"id":1,"total":null,"due":null,"note":"","raw_values":{"due":"0000-00-00"}}`, `[]`, `[{}]`},
		{"mysql", list{nil, raw("0000-00-00"), nil}, list{nil, nil, ""},
			`{"id":1,"total":null,"due":null,"note":null,"raw_values":{"due":"0000-00-00"}}`, `["due","note"]`,
			`[{"due":"0000-00-00","note":null}]`},
		{"mysql", list{missing{}, missing{}, missing{}}, list{"1.00", missing{}, missing{}},
			`{"id":1,"missing_columns":["total","due","note"]}`, `["total"]`, `null`},
		{"mysql", list{"1.00", 2, missing{}}, list{"1.00", 3, missing{}},
			`{"id":1,"total":1.00,"due":"1970-01-03","missing_columns":["note"]}`, `["due"]`, `[{"due":"1970-01-03"}]`},
		{"oracle", list{"1.00", 2, missing{}}, list{"1.00", 2, missing{}},
			`{"id":1,"total":1.00,"due":"1970-01-03","missing_columns":["note"]}`, `["note"]`, `[{}]`},
		{"oracle", list{nil, nil, "a"}, list{nil, nil, reread{"a"}},
			`{"id":1,"total":null,"due":null,"note":"a"}`, `["note"]`, `[{"note":"a"}]`},
		{"postgresql", nil, list{"1.00", 2, "a"}, `null`, `null`, `null`},
	} {
		table := new(*orders)
		table.System = c.system
		var batch change.Batch
		addUpdate(&batch, table, c.old, c.now)
		var got struct {
			Before, Old json.RawMessage
			Lists       json.RawMessage `json:"changed_columns"`
		}
		for _, name := range []format.Name{format.Flat, format.Canal} {
			set := output{name: name, style: usualStyle, includeMore: true}.encode(t, &batch)
			if err := json.Unmarshal(set.Data, &got); err != nil {
				t.Fatal(err)
			}
		}
		if string(got.Before) != c.before || string(got.Lists) != c.lists || string(got.Old) != c.canal {
			t.Errorf("%+v: got %s, %s and %s", c, got.Before, got.Lists, got.Old)
		}
	}
}

// TestEveryTwoValuesDiffer updates each column from each of its values to each.
func TestEveryTwoValuesDiffer(t *testing.T) {
	for _, s := range samples {
		table := tableOf("mysql", []sample{s})
		isReread := func(value any) bool { _, is := value.(reread); return is }
		values := append(slices.DeleteFunc(slices.Clone(s.values), isReread), nil)
		for _, old := range values {
			for _, now := range values {
				var batch change.Batch
				addUpdate(&batch, table, list{old}, list{now})
				want := format.Changed
				if fmt.Sprintf("%T %#[1]v", old) == fmt.Sprintf("%T %#[1]v", now) {
					want = format.Unchanged
				}
				if got := format.NewComparer(table).Compare(&batch, &batch.Changes[0], 1); got != want {
					t.Errorf("%s from %.40v to %.40v: got %d", s.name, old, now, got)
				}
			}
		}
	}
}

func TestAddedFieldsInCSVAndUnderOtherNames(t *testing.T) {
	table := tableOf("mysql", []sample{{name: "Before", of: text}})
	var batch change.Batch
	add(&batch, table, change.Read, "a")
	addUpdate(&batch, table, list{"a"}, list{"b"})
	addUpdate(&batch, table, nil, list{"c"})
	batch.Changes[1].TransactionRow = 1
	batch.Changes[2].TransactionRow, batch.Changes[2].TransactionLast = 2, true
	set := output{name: format.CSV, style: usualStyle, meta: []string{"op"}, includeMore: true}.encode(t, &batch)
	want := "id,Before,op,source_position,source_transaction_row,source_transaction_last,__before,changed_columns," +
		"raw_values,missing_columns,reread_columns\r\n" +
		"1,a,r,binlog.000002:154,,,,,,,\r\n" +
		`2,b,u,binlog.000002:154,1,false,"{""id"":2,""Before"":""a""}","[""Before""]",,,` + "\r\n" +
		"3,c,u,binlog.000002:154,2,true,,,,,\r\n"
	if got := string(set.Runs[0].Layout.Header) + string(set.Data); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// TestParquetHasEveryOldValue makes each row the old row of the next, and compares the two in the file.
func TestParquetHasEveryOldValue(t *testing.T) {
	batch := everyValue(tableOf("mysql", samples), samples)
	for i := 1; i < len(batch.Changes); i++ {
		batch.Changes[i].Op, batch.Changes[i].Before = change.Update, batch.Changes[i-1].Row
	}
	set := output{name: format.Parquet, style: usualStyle, includeMore: true}.encode(t, batch)
	file, err := parquetread.Open(bytes.NewReader(slices.Concat(set.Runs[0].Layout.Header, set.Data)), true)
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"id", "raw_values", "missing_columns"}
	for _, s := range samples {
		names = append(names, s.name)
	}
	spell := func(row map[string]any) (values []string) {
		for _, name := range names {
			values = append(values, fmt.Sprint(row[name]))
		}
		return values
	}
	var previous []string
	for n := range batch.Changes {
		record, err := file.Next()
		if err != nil {
			t.Fatal(err)
		}
		old, hasOld := record["before"].(map[string]any)
		if hasOld != (n > 0) || hasOld && !slices.Equal(spell(old), previous) {
			t.Errorf("record %d has the old row %.2000s", n, fmt.Sprint(old))
		}
		previous = spell(record)
	}
}

func TestCanalMessages(t *testing.T) {
	table := tableOf("mysql", []sample{
		{name: "at", of: sized(change.DateTime, 0, 3)}, {name: "data", of: kind(change.Binary)},
		{name: "on", of: kind(change.Bool)}, {name: "n", of: sized(change.Uint, 64, 0)},
	})
	table.Columns[3].Native = "bit(1)"
	table.Target = &change.Target{Namespace: "all", Name: "or`ders"}
	var batch, truncate change.Batch
	add(&batch, table, change.Delete, moment("2024-02-29 01:02:03.12"), "\x00\xe9\"", 1, missing{})
	truncate.Changes = []change.Change{{Op: change.Truncate, Origin: origin, Table: &change.Table{Target: table.Target}}}

	o := output{name: format.Canal, framing: format.Framing{Keyed: true}}
	got := string(o.encode(t, &batch).Data) + "\n" + string(o.encode(t, &truncate).Data)
	want := `{"id":"1"}{"data":[{"id":"1","at":"2024-02-29 01:02:03.120","data":"\u0000é\"","on":"1"}],` +
		`"database":"all","es":1700000000000,"gtid":"","id":1,"isDdl":false,` +
		`"mysqlType":{"id":"int","at":"datetime(3)","data":"blob","on":"bit(1)","n":"bigint unsigned"},"old":null,` +
		`"pkNames":["id"],"sql":"","sqlType":{"id":4,"at":93,"data":2004,"on":-7,"n":3},"table":"or~ders",` +
		`"ts":1700000000123,"type":"DELETE","missing_columns":["n"]}` + "\n" +
		`{}{"data":null,"database":"all","es":1700000000000,"gtid":"","id":0,"isDdl":true,"mysqlType":null,"old":null,` +
		`"pkNames":null,"sql":"TRUNCATE TABLE ~all~.~or~~ders~","sqlType":null,"table":"or~ders",` +
		`"ts":1700000000123,"type":"TRUNCATE"}`
	if want = strings.ReplaceAll(want, "~", "`"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
