package script

import (
	"slices"
	"strings"
)

// Unused is options of one table that have no effect. The same option may have one in another table.
type Unused struct {
	// Table is empty for the settings of SET.
	Table string
	Keys  []string
	// Matter says that they may change what Flink gives, and not only how it runs.
	Matter bool
}

// driverPrefixes begin the options that are passed on to the JDBC driver.
var driverPrefixes = []string{"jdbc.properties.", "debezium.database.", "debezium.driver."}

// These are the beginnings of the unused options that matter.
var (
	sourceOptionsThatMatter = slices.Concat(
		prefixed("decimal.handling time.precision binary.handling bigint.unsigned.handling interval.handling "+
			"hstore.handling enable.time.adjuster converters transforms post.processors skipped.operations "+
			"skip.messages schema.include schema.exclude database.include database.exclude", "debezium."),
		prefixed("serverTimezone connectionTimeZone zeroDateTimeBehavior tinyInt1isBit yearIsDateType",
			driverPrefixes...),
		[]string{"use.legacy.json.format"})
	targetOptionsThatMatter = slices.Concat(
		prefixed("timestamp-format map-null-key encode.", formatPrefixes...),
		strings.Fields("value.fields-include sink.partitioner print-identifier"))
	settingsThatMatter = prefixed(
		"legacy-cast-behaviour sink.not-null-enforcer sink.type-length-enforcer", "table.exec.")
)

func changesResults(key string, beginnings []string) bool {
	return slices.ContainsFunc(beginnings, func(beginning string) bool { return strings.HasPrefix(key, beginning) })
}

func (o *options) matters(key string) bool {
	if strings.HasSuffix(connectorOf(o.table), "-cdc") {
		return changesResults(key, sourceOptionsThatMatter)
	}
	return changesResults(key, targetOptionsThatMatter)
}

func (s *Script) noteUnused(table, key string, matters bool) {
	i := slices.IndexFunc(s.Unused, func(u Unused) bool { return u.Table == table && u.Matter == matters })
	if i < 0 {
		i = len(s.Unused)
		s.Unused = append(s.Unused, Unused{Table: table, Matter: matters})
	}
	if !slices.Contains(s.Unused[i].Keys, key) {
		s.Unused[i].Keys = append(s.Unused[i].Keys, key)
	}
}
