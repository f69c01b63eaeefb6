package settings

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/base/pattern"
)

var (
	orders = pattern.Name{Owner: "db", Name: "orders"}
	users  = pattern.Name{Owner: "db", Name: "users"}
)

// spell gives each difference with its stale tables.
func spell(differences []Difference) string {
	var texts []string
	for _, d := range differences {
		texts = append(texts, fmt.Sprintf("%s [%s]", d.Text, List(d.Stale)))
	}
	return strings.Join(texts, "; ")
}

func TestOfRecords(t *testing.T) {
	only := func(table pattern.Name) func(pattern.Name) bool {
		return func(other pattern.Name) bool { return other == table }
	}
	for _, c := range []struct {
		before, now *Value
		want        string
	}{
		{&Value{Text: "a"}, &Value{Text: "a"}, ""},
		{&Value{Text: "a>1", Meaning: "m"}, &Value{Text: "a > 1", Meaning: "m"}, ""},
		{&Value{Text: "a"}, &Value{Text: "b\n c"}, "--x was 'a', and is now 'b c' [db.orders, db.users]"},
		{nil, &Value{Text: "b"}, "--x was not given, and is now 'b' [db.orders, db.users]"},
		{&Value{Text: "a"}, nil, "--x was 'a', and is now not given [db.orders, db.users]"},
		{&Value{Meaning: "m"}, &Value{Meaning: "n", Concerns: only(users)}, "--x has changed [db.users]"},
		{nil, &Value{Meaning: "n", Concerns: only(users)}, "--x is new [db.users]"},
		{nil, &Value{Meaning: "n", Concerns: only(pattern.Name{Name: "new"})}, ""},
		{&Value{Meaning: "m"}, nil, "--x is gone []"},
	} {
		with := func(value *Value) *Settings {
			output := Output{Values: map[string]Value{}}
			if value != nil {
				output.Values["--x"] = *value
			}
			return &Settings{Outputs: map[string]Output{"first": output, "second": output}}
		}
		before, now := with(c.before), with(c.now)
		now.Outputs["new"] = Output{Values: map[string]Value{"--y": {Text: "y"}}}
		if got := spell(OfRecords(before, now, []pattern.Name{orders, users})); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestOfEvents(t *testing.T) {
	a, ab, ba := []string{"a"}, []string{"a", "b"}, []string{"b", "a"}
	flags := func(values []string) Settings { return Settings{ColumnRules: map[string][]string{"--boolean": values}} }
	types := func(values []string) Settings { return Settings{EventRules: map[string][]string{"--types": values}} }
	for _, c := range []struct {
		before, now Settings
		want        string
	}{
		{Settings{Tables: a}, Settings{Tables: ab}, ""},
		{Settings{Tables: a}, Settings{}, ""},
		{Settings{Tables: ab}, Settings{Tables: a}, "--tables was 'a', 'b', and is now 'a' []"},
		{Settings{}, Settings{Tables: a}, "--tables was not given, and is now 'a' []"},
		{Settings{ExcludeTables: ab}, Settings{ExcludeTables: a}, ""},
		{Settings{}, Settings{ExcludeTables: a}, "--exclude-tables was not given, and is now 'a' []"},
		{flags(ab), flags(ba), ""},
		{flags(a), flags(ab), "--boolean was 'a', and is now 'a', 'b' []"},
		{flags(a), flags(nil), "--boolean was 'a', and is now not given []"},
		{types(a), types(ab), ""},
		{types(ab), types(a), "--types was 'a', 'b', and is now 'a' []"},
	} {
		if got := spell(OfEvents(&c.before, &c.now)); got != c.want {
			t.Errorf("from %+v to %+v: got %q, want %q", c.before, c.now, got, c.want)
		}
	}
}

func TestLeaving(t *testing.T) {
	staying, found := Leaving([]pattern.Name{orders, users}, func(_, table string) bool { return table == "users" })
	if !slices.Equal(staying, []pattern.Name{users}) || spell(found) != "db.orders would leave the pipeline []" {
		t.Errorf("%v stay, and %s", staying, spell(found))
	}
}

func TestResnapshotMustNameAllStaleTables(t *testing.T) {
	for _, c := range []struct {
		stale   []pattern.Name
		settled bool
	}{{nil, false}, {[]pattern.Name{users}, true}, {[]pattern.Name{users, orders}, false}} {
		resnapshot := pattern.List{pattern.Exactly([]pattern.Name{users})}
		if (Difference{Stale: c.stale}).SettledBy(resnapshot) != c.settled {
			t.Errorf("%v: want %t", c.stale, c.settled)
		}
	}
}

func TestListCountsTheRest(t *testing.T) {
	tables := []pattern.Name{users, users}
	for n := range 11 {
		tables = append(tables, pattern.Name{Owner: "a", Name: fmt.Sprintf("%x", n)})
	}
	if got := List(tables); got != "a.0, a.1, a.2, a.3, a.4, a.5, a.6, a.7, a.8, a.9 and 2 more" {
		t.Error(got)
	}
}

// prefix is a cipher whose key stands in front.
type prefix string

func (key prefix) Seal(plain []byte) ([]byte, error) { return append([]byte(key), plain...), nil }

func (key prefix) Open(sealed []byte) ([]byte, error) {
	plain, found := bytes.CutPrefix(sealed, []byte(key))
	if !found {
		return nil, errors.New("another key")
	}
	return plain, nil
}

func TestStoredForm(t *testing.T) {
	const stored = `{"clear":{"start":"now","outputs":{"id":{"name":"out","values":{"--where":{"text":"secret"}}}}}}`
	want := &Settings{
		Start:   "now",
		Outputs: map[string]Output{"id": {Name: "out", Values: map[string]Value{"--where": {Text: "secret"}}}},
	}
	if text, err := want.Marshal(nil); err != nil || string(text) != stored {
		t.Errorf("got %s, %v", text, err)
	}
	sealed, err := want.Marshal(prefix("a"))
	if err != nil || bytes.Contains(sealed, []byte("secret")) {
		t.Errorf("got %s, %v", sealed, err)
	}
	for _, text := range [][]byte{[]byte(stored), sealed} {
		if got, err := Unmarshal(text, prefix("a")); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, %v", text, got, err)
		}
	}
	_, noKey := Unmarshal(sealed, nil)
	_, otherKey := Unmarshal(sealed, prefix("b"))
	if noKey == nil || otherKey == nil {
		t.Errorf("no key gives %v, and another %v", noKey, otherKey)
	}
}
