// Package settings is what a pipeline remembers of its configuration: all that decides
// which rows are written, where, and in what form. It tells how a start differs from that.
package settings

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/pipeline/state"
)

// Settings are those of one run. They are part of the state's format.
type Settings struct {
	// Start is the --start of the first run, or empty if that is not known.
	Start         string   `json:"start,omitempty"`
	Tables        []string `json:"tables,omitempty"`
	ExcludeTables []string `json:"exclude_tables,omitempty"`
	// ColumnRules holds the values of the flags that pick single columns, such as --boolean.
	ColumnRules map[string][]string `json:"column_rules,omitempty"`
	HasMaskKey  bool                `json:"has_mask_key,omitempty"`
	// EventRules holds the values of the flags that say how events are read, such as --types.
	EventRules map[string][]string `json:"event_rules,omitempty"`
	Routes     Routes              `json:"routes,omitzero"`
	// Outputs has the id of each output as its key.
	Outputs map[string]Output `json:"outputs"`
}

// Format names the setting that holds an output's format.
const Format = "the format"

// HasFilters reports whether any output has --where or --columns, for all tables or for some.
func (s *Settings) HasFilters() bool {
	for _, output := range s.Outputs {
		for _, flag := range []string{"--where", "--columns"} {
			if _, has := output.Values[flag]; has || len(output.PerTable[flag]) > 0 {
				return true
			}
		}
	}
	return false
}

// Routes are the settings that decide where tables go.
type Routes struct {
	Rules []Route `json:"rules,omitempty"`
	// Pipeline is the name that begins each shard's. These two are set only if a rule merges.
	Pipeline   string `json:"pipeline,omitempty"`
	UniqueKeys bool   `json:"unique_keys,omitempty"`
}

// Route is one --route or --merge.
type Route struct {
	Tables string `json:"tables"`
	To     string `json:"to"`
	Merge  bool   `json:"merge,omitempty"`
}

// Output is the settings that decide one output's records.
type Output struct {
	// Name is for messages.
	Name string `json:"name"`
	// Values has the name of each setting as its key, and lacks those that are not given.
	Values map[string]Value `json:"values,omitempty"`
	// PerTable has, by the name of a setting, the values that replace it for some tables. The first match wins.
	PerTable map[string][]TableValue `json:"per_table,omitempty"`
}

// TableValue is a setting of the tables that match a pattern.
type TableValue struct {
	Tables []string `json:"tables"`
	Value
}

// Value is that of one setting.
type Value struct {
	// Text is what the user wrote. It is empty for a query of a script, which is too long to show.
	Text string `json:"text"`
	// Meaning, if set, is compared instead. It is the same however the text is laid out.
	Meaning string `json:"meaning,omitempty"`
	// Concerns is nil for a setting that concerns all tables.
	Concerns func(pattern.Name) bool `json:"-"`
}

// stored has one of its fields. A condition may hold values of masked columns.
type stored struct {
	Clear  json.RawMessage `json:"clear,omitempty"`
	Sealed []byte          `json:"sealed,omitempty"`
}

// Marshal encrypts the settings unless cipher is nil.
func (s *Settings) Marshal(cipher state.Cipher) ([]byte, error) {
	text, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	if cipher == nil {
		return json.Marshal(stored{Clear: text})
	}
	sealed, err := cipher.Seal(text)
	if err != nil {
		return nil, err
	}
	return json.Marshal(stored{Sealed: sealed})
}

// Unmarshal reads what Marshal gave. It returns nil for nil.
func Unmarshal(data []byte, cipher state.Cipher) (s *Settings, err error) {
	if data == nil {
		return nil, nil
	}
	var outer stored
	if err := json.Unmarshal(data, &outer); err != nil {
		return nil, fmt.Errorf("cannot read the stored settings: %w", err)
	}
	if outer.Sealed != nil && cipher == nil {
		return nil, errors.New("this pipeline masks columns; give its --mask-key")
	}
	if outer.Sealed != nil {
		outer.Clear, err = cipher.Open(outer.Sealed)
		if err != nil {
			return nil, errors.New("the state was written under another --mask-key; " +
				"give that file, and change keys with plainrow keygen --rotate")
		}
	}
	if err := json.Unmarshal(outer.Clear, &s); err != nil {
		return nil, fmt.Errorf("cannot read the stored settings: %w", err)
	}
	return s, nil
}
