package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// Settings returns what the state remembers of this Spec, given the id of each output.
func (s *Spec) Settings(ids []string) *settings.Settings {
	c := &s.given
	remembered := &settings.Settings{
		Start:         c.Start,
		Tables:        c.Tables,
		ExcludeTables: c.ExcludeTables,
		ColumnRules: map[string][]string{
			"--boolean":     c.Boolean,
			"--not-boolean": c.NotBoolean,
			"--mask":        c.Mask,
			"--no-mask":     c.NoMask,
		},
		EventRules: s.Source.eventRules,
		HasMaskKey: s.Masks != nil,
		Routes:     rememberedRoutes(*c, s.Name, s.Routes.UniqueKeys),
		Outputs:    map[string]settings.Output{},
	}
	for i, id := range ids {
		output := s.Outputs[i]
		values := s.outputSettings(output)
		maps.Copy(values, s.querySettings(output))
		if s.ZeroDates == NullZeroDates { // a state that lacks the setting has the default
			values["--zero-dates"] = settings.Value{Text: string(s.ZeroDates)}
		}
		remembered.Outputs[id] = settings.Output{
			Name:     output.Destination.String(),
			Values:   values,
			PerTable: s.tableSettings(),
		}
	}
	return remembered
}

// outputSettings returns those that decide the form of what an output gets.
func (s *Spec) outputSettings(o Output) map[string]settings.Value {
	if !o.HoldsTables() {
		return s.formatSettings(o)
	}
	return map[string]settings.Value{"--deletes": {Text: string(s.deletes())}}
}

func (s *Spec) deletes() Deletes {
	if s.KeepsDeleted {
		return KeepDeleted
	}
	return RemoveDeleted
}

// formatSettings returns those that an output's format heeds.
func (s *Spec) formatSettings(o Output) map[string]settings.Value {
	r, name := s.Records, o.Format.Name
	binary := Base64
	if r.Style.HexBinary {
		binary = Hex
	}
	values := map[string]settings.Value{settings.Format: {Text: cmp.Or(o.Format.Title, string(name))}}
	if name != format.Canal {
		values["--decimals"] = settings.Value{Text: string(r.Style.Decimals)}
		values["--binary"] = settings.Value{Text: string(binary)}
	}
	if name.IsFlatRecord() {
		values["--meta"] = settings.Value{Text: sortedFields(r.Meta)}
		values["--meta-prefix"] = settings.Value{Text: r.MetaPrefix}
	}

	var framing format.Framing
	if records, takesRecords := o.Destination.(sink.RecordDestination); takesRecords {
		framing = records.RecordFraming()
	}
	switches := map[string]bool{
		"--omit-nulls":           r.OmitNulls && name == format.Flat,
		"--no-csv-guard":         r.NoCSVGuard && name == format.CSV,
		"--include-schema":       r.IncludeSchema && name == format.Debezium,
		"--include-keys":         r.IncludeKeys && name == format.Debezium && !framing.Keyed,
		"--include-before":       r.IncludeBefore && o.hasFlatRecords(),
		"--include-transactions": o.Destination.Needs().Transactions,
		"?tombstones":            framing.Tombstones,
	}
	for flag, isOn := range switches {
		if isOn {
			values[flag] = settings.Value{Text: "true"}
		}
	}
	return values
}

// sortedFields spells --meta in one way, since its order and its letter case mean nothing.
func sortedFields(given []string) string {
	var names []string
	for _, name := range given {
		names = append(names, strings.ToLower(strings.TrimSpace(name)))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ",")
}

func (s *Spec) querySettings(o Output) map[string]settings.Value {
	values := map[string]settings.Value{}
	if o.Filter != nil && o.Filter.Where != nil {
		values["--where"] = settings.Value{Text: s.given.Where, Meaning: syntax.Meaning(o.Filter.Where)}
	}
	if o.Filter != nil && o.Filter.Items != nil {
		values["--columns"] = settings.Value{Text: s.given.Columns, Meaning: syntax.Meaning(o.Filter.Items)}
	}
	for _, q := range o.Script {
		reads := func(table pattern.Name) bool {
			return q.Reads(&change.Table{Schema: table.Owner, Name: table.Name})
		}
		values["the query on "+q.Source.Name] = settings.Value{Meaning: q.Meaning(), Concerns: reads}
	}
	return values
}
