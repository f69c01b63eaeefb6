package spec

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/choice"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// TableFilter is --where, --columns, partition-by and order-by for some tables.
type TableFilter struct {
	Tables pattern.List
	// filter is nil for an entry that has no where and no columns.
	filter *query.Query
	// These may be empty.
	partitionBy, orderBy string
}

func entryError(i int, err error) error { return fmt.Errorf("per-table, entry %d: %w", i+1, err) }

func compileTableFilters(entries []TableSettings) (filters []TableFilter, _ error) {
	for i, entry := range entries {
		filter, err := compileTableFilter(entry)
		if err != nil {
			return nil, entryError(i, err)
		}
		filters = append(filters, filter)
	}
	return filters, nil
}

func compileTableFilter(entry TableSettings) (f TableFilter, err error) {
	if len(entry.Tables) == 0 {
		return f, errors.New("name its tables with the key tables")
	}
	if entry.Where+entry.Columns+entry.UnloggedChanges+entry.Rewrites+entry.PartitionBy+entry.OrderBy == "" {
		return f, errors.New("give where, columns, unlogged-changes, rewrites, partition-by or order-by")
	}
	if f.Tables, err = pattern.Compile("tables", entry.Tables); err != nil {
		return f, err
	}
	f.partitionBy, f.orderBy = entry.PartitionBy, entry.OrderBy
	f.filter, err = parseFilter(entry.Where, entry.Columns)
	return f, err
}

// policyRules returns the values of --unlogged-changes and --rewrites. The flags' own rules come first, and so win.
func policyRules(c Config) (unlogged, rewrites []string, err error) {
	unlogged = append([]string{c.UnloggedChanges}, c.UnloggedChangesIn...)
	rewrites = slices.Clone(c.Rewrites)
	for i, entry := range c.PerTable {
		if _, err := compileTableFilter(entry); err != nil {
			return nil, nil, entryError(i, err)
		}
		ownUnlogged, err := tableRules("unlogged-changes", entry.UnloggedChanges, source.UnloggedPolicies, entry.Tables)
		if err != nil {
			return nil, nil, entryError(i, err)
		}
		ownRewrites, err := tableRules("rewrites", entry.Rewrites, source.RewritePolicies, entry.Tables)
		if err != nil {
			return nil, nil, entryError(i, err)
		}
		unlogged = append(unlogged, ownUnlogged...)
		rewrites = append(rewrites, ownRewrites...)
	}
	return unlogged, rewrites, nil
}

// tableRules spells a policy, which may be empty, as TABLE=POLICY for each pattern.
func tableRules[T ~string](key, policy string, choices choice.Set[T], tables []string) (rules []string, _ error) {
	if policy == "" {
		return nil, nil
	}
	if _, err := choices.Parse(key, policy); err != nil {
		return nil, err
	}
	for _, table := range tables {
		rules = append(rules, table+"="+policy)
	}
	return rules, nil
}

// HasTableFilters reports whether some tables have a --where or a --columns of their own.
func (s *Spec) HasTableFilters() bool {
	return slices.ContainsFunc(s.PerTable, func(f TableFilter) bool { return f.filter != nil })
}

// partitionBy returns the text of the first entry that matches a source table and has one, or else that of the script.
func (s *Spec) partitionBy(to, namespace, table string) string {
	for _, entry := range s.PerTable {
		if entry.partitionBy != "" && entry.Tables.Match(namespace, table) {
			return entry.partitionBy
		}
	}
	if s.script == nil {
		return ""
	}
	return s.script.partitionBy(to, &change.Table{Schema: namespace, Name: table})
}

// orderBy returns the text of the first entry that matches a source table and has one.
func (s *Spec) orderBy(namespace, table string) string {
	for _, entry := range s.PerTable {
		if entry.orderBy != "" && entry.Tables.Match(namespace, table) {
			return entry.orderBy
		}
	}
	return ""
}

// checkTerms fails for a partition-by or an order-by that is malformed, or that no output heeds.
func (s *Spec) checkTerms(outputs []Output) error {
	for i, entry := range s.PerTable {
		if err := entry.checkTerms(outputs); err != nil {
			return entryError(i, err)
		}
	}
	return nil
}

func (f TableFilter) checkTerms(outputs []Output) error {
	hasIceberg := slices.ContainsFunc(outputs, func(o Output) bool { return o.IsIceberg })
	hasClickHouse := slices.ContainsFunc(outputs, func(o Output) bool { return o.IsClickHouse })
	if f.partitionBy != "" && !hasIceberg && !hasClickHouse {
		return errors.New("partition-by needs an output of Iceberg or ClickHouse tables, " +
			"such as --to iceberg=DIR or --to clickhouse://user@host/db")
	}
	if f.orderBy != "" && !hasClickHouse {
		return errors.New("order-by needs an output of ClickHouse tables, such as --to clickhouse://user@host/db")
	}
	if _, err := table.ParseTerms(f.partitionBy); err != nil {
		return fmt.Errorf("partition-by: %w", err)
	}
	if _, err := table.ParseTerms(f.orderBy); err != nil {
		return fmt.Errorf("order-by: %w", err)
	}
	return nil
}

// FilterOf returns the --where and --columns of one table, or nil. A run works on a copy of it.
func (s *Spec) FilterOf(table pattern.Name) *query.Query {
	var matching []*query.Query
	for _, entry := range s.PerTable {
		if entry.filter != nil && entry.Tables.Match(table.Owner, table.Name) {
			matching = append(matching, entry.filter)
		}
	}
	if usual := s.Outputs[0].Filter; usual != nil {
		matching = append(matching, usual)
	}
	if matching == nil {
		return nil
	}
	chosen := &query.Query{Zone: time.UTC}
	for _, filter := range slices.Backward(matching) {
		if filter.Where != nil {
			chosen.Where = filter.Where
		}
		if filter.Items != nil {
			chosen.Items = filter.Items
		}
	}
	return chosen
}

// QueriesOn lists the queries that read a table, for any output.
func (s *Spec) QueriesOn(table pattern.Name) (reading []*query.Query) {
	if filter := s.FilterOf(table); filter != nil {
		return []*query.Query{filter}
	}
	for _, q := range s.Queries() {
		if q.Reads == nil || q.Reads(&change.Table{Schema: table.Owner, Name: table.Name}) {
			reading = append(reading, q)
		}
	}
	return reading
}

// tableSettings returns what the state remembers of the entries, or nil.
func (s *Spec) tableSettings() map[string][]settings.TableValue {
	if !s.HasTableFilters() {
		return nil
	}
	all := map[string][]settings.TableValue{}
	for i, entry := range s.PerTable {
		given := s.given.PerTable[i]
		if given.Where != "" {
			value := settings.Value{Text: given.Where, Meaning: syntax.Meaning(entry.filter.Where)}
			all["--where"] = append(all["--where"], settings.TableValue{Tables: given.Tables, Value: value})
		}
		if given.Columns != "" {
			value := settings.Value{Text: given.Columns, Meaning: syntax.Meaning(entry.filter.Items)}
			all["--columns"] = append(all["--columns"], settings.TableValue{Tables: given.Tables, Value: value})
		}
	}
	return all
}
