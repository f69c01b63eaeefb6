package plainrow

import (
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/transform"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// settings describes this run, given the id of each output.
func (r *prepared) settings(ids []string) *settings.Settings {
	c := &r.config
	s := &settings.Settings{
		Start:         c.Start,
		Tables:        c.Tables,
		ExcludeTables: c.ExcludeTables,
		ColumnRules: map[string][]string{
			"--boolean": c.Boolean, "--not-boolean": c.NotBoolean,
			"--mask": c.Mask, "--no-mask": c.NoMask,
		},
		EventRules: r.kind.eventRules,
		HasMaskKey: c.MaskKey != "",
		Outputs:    map[string]settings.Output{},
	}
	for i, id := range ids {
		values := r.formSettings(r.outputs[i])
		if own, isOwn := r.pipeline.Outputs[i].Format.(*ownFormat); isOwn {
			values["the format"] = settings.Value{Text: "the program's own " + own.own.Extension()}
		}
		addQuerySettings(values, c, r.pipeline.Outputs[i].Query)
		s.Outputs[id] = settings.Output{Name: r.pipeline.Outputs[i].Sink.String(), Values: values}
	}
	return s
}

// formSettings returns the settings that an output's format heeds.
func (r *prepared) formSettings(o output) map[string]settings.Value {
	c := &r.config
	values := map[string]settings.Value{
		"the format": {Text: o.format},
		"--decimals": {Text: c.Decimals},
		"--binary":   {Text: c.Binary},
	}
	addSwitch := func(name string, isOn bool) {
		if isOn {
			values[name] = settings.Value{Text: "true"}
		}
	}
	addSwitch("--omit-nulls", c.OmitNulls && o.format == "flat")
	addSwitch("--no-csv-guard", c.NoCSVGuard && o.format == "csv")
	addSwitch("--include-schema", c.IncludeSchema && o.format == "debezium")
	addSwitch("--include-keys", c.IncludeKeys && o.format == "debezium" && o.kafka == nil)
	addSwitch("?tombstones", o.kafka != nil && o.kafka.Destination.Tombstones)
	if o.format != "debezium" {
		values["--meta"] = settings.Value{Text: sortedFields(c.Meta)}
		values["--meta-prefix"] = settings.Value{Text: c.MetaPrefix}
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

func addQuerySettings(values map[string]settings.Value, c *Config, of transform.Query) {
	switch q := of.(type) {
	case *query.Query:
		if q.Where != nil {
			values["--where"] = settings.Value{Text: c.Where, Meaning: syntax.Meaning(q.Where)}
		}
		if q.Items != nil {
			values["--columns"] = settings.Value{Text: c.Columns, Meaning: syntax.Meaning(q.Items)}
		}
	case query.Several:
		for _, each := range q {
			reads := func(table pattern.Name) bool {
				return each.Reads(&change.Table{Schema: table.Owner, Name: table.Name})
			}
			values["the query on "+each.Source.Name] = settings.Value{Meaning: each.Meaning(), Concerns: reads}
		}
	}
}
