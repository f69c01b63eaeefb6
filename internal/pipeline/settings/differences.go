package settings

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/pattern"
)

// Difference is one way in which a start does not fit what the pipeline has written.
type Difference struct {
	Text string
	// Stale lists the tables that must be read again to put it right.
	Stale []pattern.Name
	// MayHide says that the new setting may keep values from the output that the old one gave it.
	MayHide bool
}

// SettledBy reports whether --resnapshot accepts the difference, by naming all tables that it makes stale.
func (d Difference) SettledBy(resnapshot pattern.List) bool {
	isLeft := func(table pattern.Name) bool { return !resnapshot.Match(table.Owner, table.Name) }
	return len(d.Stale) > 0 && !slices.ContainsFunc(d.Stale, isLeft)
}

// Leaving parts the captured tables into those that are still selected, and a difference for the others.
func Leaving(captured []pattern.Name, selects func(namespace, table string) bool) ([]pattern.Name, []Difference) {
	var staying, leaving []pattern.Name
	for _, table := range captured {
		if selects(table.Owner, table.Name) {
			staying = append(staying, table)
		} else {
			leaving = append(leaving, table)
		}
	}
	if leaving == nil {
		return staying, nil
	}
	return staying, []Difference{{Text: List(leaving) + " would leave the pipeline"}}
}

// OfEvents compares patterns by their text, since events cannot be asked for their tables and columns.
func OfEvents(before, now *Settings) (found []Difference) {
	keepsAll := len(now.Tables) == 0 || len(before.Tables) > 0 && includes(now.Tables, before.Tables)
	if !keepsAll {
		found = append(found, Difference{Text: changed("--tables", before.Tables, now.Tables)})
	}
	if !includes(before.ExcludeTables, now.ExcludeTables) {
		found = append(found, Difference{Text: changed("--exclude-tables", before.ExcludeTables, now.ExcludeTables)})
	}
	for _, flag := range []string{"--boolean", "--not-boolean"} {
		was, is := before.ColumnRules[flag], now.ColumnRules[flag]
		if !includes(was, is) || !includes(is, was) {
			found = append(found, Difference{Text: changed(flag, was, is)})
		}
	}
	if !reflect.DeepEqual(before.Routes, now.Routes) {
		const text = "--route, --merge, --merge-keys or the --name of the shards has changed"
		found = append(found, Difference{Text: text})
	}
	if before.EventRules["--flattened"] == nil && now.EventRules["--flattened"] != nil {
		found = append(found, Difference{Text: "--flattened is new, so the tombstones that earlier runs have passed " +
			"would delete nothing; only a new pipeline reads them again"})
	}
	// A further rule is no difference: it is what a run asks for when it cannot read an event.
	for _, flag := range slices.Sorted(maps.Keys(before.EventRules)) {
		was, is := before.EventRules[flag], now.EventRules[flag]
		if !includes(is, was) {
			found = append(found, Difference{Text: changed(flag, was, is)})
		}
	}
	return found
}

func includes(all, some []string) bool {
	return !slices.ContainsFunc(some, func(text string) bool { return !slices.Contains(all, text) })
}

// OfRecords compares the settings of the outputs that both have. tables are those that stay in the pipeline.
func OfRecords(before, now *Settings, tables []pattern.Name) (found []Difference) {
	for _, id := range slices.Sorted(maps.Keys(now.Outputs)) {
		earlier, known := before.Outputs[id]
		if !known {
			continue
		}
		for _, d := range ofOutput(earlier, now.Outputs[id], tables) {
			// Most settings are the same for all outputs.
			if !slices.ContainsFunc(found, func(other Difference) bool { return other.Text == d.Text }) {
				found = append(found, d)
			}
		}
	}
	return found
}

func isQuery(setting string) bool { return setting == "--where" || setting == "--columns" }

func ofOutput(before, now Output, tables []pattern.Name) (found []Difference) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before.Values)), maps.Keys(now.Values))
	names = slices.AppendSeq(names, maps.Keys(before.PerTable))
	names = slices.AppendSeq(names, maps.Keys(now.PerTable))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if before.PerTable[name] != nil || now.PerTable[name] != nil {
			found = append(found, ofEachTable(name, before, now, tables)...)
			continue
		}
		was, wasGiven := before.Values[name]
		is, isGiven := now.Values[name]
		if was.isSame(is) {
			continue
		}
		stale := tables
		if is.Concerns != nil {
			isUntouched := func(table pattern.Name) bool { return !is.Concerns(table) }
			stale = slices.DeleteFunc(slices.Clone(tables), isUntouched)
			if !wasGiven && len(stale) == 0 {
				continue // it only comes with new tables
			}
		}
		d := Difference{Text: changed(name, []string{was.Text}, []string{is.Text}), Stale: stale}
		d.MayHide = isQuery(name) || is.Concerns != nil
		switch {
		case was.Text != is.Text:
		case !wasGiven:
			d.Text = name + " is new"
		case !isGiven:
			d = Difference{Text: name + " is gone"}
		default:
			d.Text = name + " has changed"
		}
		found = append(found, d)
	}
	return found
}

// changed says how the values of a setting have changed.
func changed(name string, before, now []string) string {
	return fmt.Sprintf("%s was %s, and is now %s", name, quote(before), quote(now))
}

func quote(values []string) string {
	var quoted []string
	for _, value := range values {
		if value != "" {
			quoted = append(quoted, "'"+strings.Join(strings.Fields(value), " ")+"'")
		}
	}
	return cmp.Or(strings.Join(quoted, ", "), "not given")
}

// List names the first few of some tables, and counts the rest.
func List(tables []pattern.Name) string {
	const most = 10
	var names []string
	for _, table := range tables {
		names = append(names, table.String())
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
