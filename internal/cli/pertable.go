package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/source"
)

// perTableKey is the YAML file's list of settings for some tables. It has no flag.
const perTableKey = "per-table"

func parsePerTable(node ast.Node) (entries []plainrow.TableSettings, _ error) {
	list, isList := node.(*ast.SequenceNode)
	if !isList || len(list.Values) == 0 {
		return nil, errors.New("expected a list of entries, such as - {tables: orders, where: id > 9}")
	}
	for i, item := range list.Values {
		entry, err := parseTableSettings(item)
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func parseTableSettings(node ast.Node) (entry plainrow.TableSettings, _ error) {
	mapping, isMapping := node.(*ast.MappingNode)
	if !isMapping {
		return entry, errors.New("expected lines of the form key: value")
	}
	seen := map[string]bool{}
	for _, setting := range mapping.Values {
		key := setting.Key.GetToken().Value
		name := keyName(key)
		if seen[name] {
			return entry, fmt.Errorf("%s: given twice", key)
		}
		seen[name] = true
		if err := applyToEntry(&entry, name, setting.Value); err != nil {
			return entry, fmt.Errorf("%s: %w", key, err)
		}
	}
	return entry, nil
}

func applyToEntry(entry *plainrow.TableSettings, name string, node ast.Node) (err error) {
	switch name {
	case "tables", "table":
		var patterns []string
		patterns, err = scalars(node)
		entry.Tables = append(entry.Tables, patterns...)
	case "where":
		entry.Where, err = filledScalar(node)
	case "columns":
		entry.Columns, err = filledScalar(node)
	case "unlogged-changes":
		entry.UnloggedChanges, err = filledScalar(node)
	case "rewrites":
		entry.Rewrites, err = filledScalar(node)
	case "partition-by":
		entry.PartitionBy, err = filledList(node)
	case "order-by":
		entry.OrderBy, err = filledList(node)
	default:
		err = errors.New("unknown key; " +
			"the keys are tables, where, columns, unlogged-changes, rewrites, partition-by and order-by")
	}
	return err
}

// filledScalar refuses an empty value, as from an empty variable, which would turn a filter off.
func filledScalar(node ast.Node) (string, error) {
	value, err := scalar(node)
	if err == nil && strings.TrimSpace(value) == "" {
		return "", errors.New("the value is empty; leave the key out")
	}
	return value, err
}

// filledList takes a list as one text, or as a list of YAML.
func filledList(node ast.Node) (string, error) {
	items, err := scalars(node)
	return strings.Join(items, ", "), err
}

// scalars reads one value or a list of them.
func scalars(node ast.Node) (values []string, _ error) {
	items := []ast.Node{node}
	if list, isList := node.(*ast.SequenceNode); isList && len(list.Values) > 0 {
		items = list.Values
	}
	for _, item := range items {
		value, err := filledScalar(item)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

func perTableSchema() jsonSchema {
	oneOrMore := func() jsonSchema {
		list := jsonSchema{"type": "array", "items": anyScalar(), "minItems": 1}
		return jsonSchema{"anyOf": []jsonSchema{anyScalar(), list}}
	}
	keys := newKeySchemas("#/properties/" + perTableKey + "/items/properties/")
	keys.add("tables", "patterns for the tables, like those of --tables", oneOrMore())
	keys.add("table", "the same as tables", oneOrMore())
	keys.add("where", "keep the rows for which this SQL condition holds", anyScalar())
	keys.add("columns", "write this SQL select list instead of all columns", anyScalar())
	keys.add("unlogged-changes", "the action on a change that the log lacks",
		choiceSchema(source.UnloggedPolicies.Names(), ""))
	keys.add("rewrites", "the action on a schema change that rewrites rows",
		choiceSchema(source.RewritePolicies.Names(), ""))
	keys.add("partition-by", "the partitions of an Iceberg or ClickHouse table, such as month(created_at)", oneOrMore())
	keys.add("order-by", "the sort order of a ClickHouse table, such as region, day(created_at)", oneOrMore())
	entry := keys.object()
	entry["type"] = "object"
	return jsonSchema{"type": "array", "minItems": 1, "items": entry}
}
