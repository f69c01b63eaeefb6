package importer

import (
	"strings"

	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

func splitNames(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

// readRecords chooses the format and the form of the values.
func (c connector) readRecords() {
	flattening := c.readTransforms()
	c.readValues()
	withSchema, isStated := c.readConverters()
	tombstones := c.flag("tombstones.on.delete", true)
	skipped := c.readSkippedOperations()

	if flattening == nil {
		c.chooseEnvelope(withSchema, skipped)
	} else {
		tombstones = c.chooseFlat(*flattening, skipped, tombstones)
	}
	switch {
	case flattening != nil && withSchema && isStated:
		c.refuse("value.converter.schemas.enable", "flat records have no schema around them; set it to false")
	case flattening != nil && withSchema:
		c.differs("Records have no schema around them, whatever Kafka Connect's own settings say.")
	case !isStated:
		c.step("The file does not say whether records have their schema, so Kafka Connect's own settings " +
			"decide. Compare a record of each program; include-schema is the key.")
	}
	if tombstones {
		c.kafka.query.Set("tombstones", "true")
	}
}

func (c connector) readValues() {
	decimals := c.choose("decimal.handling.mode", "precise", "string", "double")
	c.skip("key.converter.decimal.format")
	if c.choose("value.converter.decimal.format", "base64", "numeric") == "numeric" && decimals == "precise" {
		decimals = "number"
	}
	c.set("decimals", decimals)
	if c.choose("binary.handling.mode", "bytes", "base64", "hex") == "hex" {
		c.set("binary", "hex")
	}
	wraps := c.choose("bigint.unsigned.handling.mode", "long", "precise") == "long"
	if wraps && c.database.scheme == mysql && decimals == "precise" {
		c.differs("BIGINT UNSIGNED is a decimal in base64, as under bigint.unsigned.handling.mode=precise.")
	}

	usualTimes := "adaptive"
	if c.database.scheme == mysql {
		usualTimes = "adaptive_time_microseconds"
	}
	c.allowOnly("time.precision.mode", usualTimes, "only "+usualTimes+" has an equal; "+
		"remove this key if the consumers can take microseconds where a column has them")
	c.allowOnly("interval.handling.mode", "numeric", "only numeric has an equal")
}

// readConverters reports whether records have their schema, and whether the file says so.
func (c connector) readConverters() (withSchema, isStated bool) {
	for _, part := range []string{"key", "value"} {
		const reason = "plainrow writes Debezium's events only as JSON; its Avro and Protobuf have schemas of their own"
		if !isJSONConverter(c.peek(part+".converter")) || !isJSONConverter(c.peek("debezium.format."+part)) {
			c.under(part + ".converter.").drop("*")
		}
		for _, key := range []string{part + ".converter", "debezium.format." + part} {
			if !isJSONConverter(c.raw(key)) {
				c.refuse(key, reason)
			}
		}
		c.skip(part + ".converter.replace.null.with.default " + part + ".converter.schemas.cache.size")
	}
	const keys, values, both = "key.converter.schemas.enable", "value.converter.schemas.enable",
		"debezium.format.schemas.enable"
	isStated = c.raw(values) != "" || c.raw(both) != "" || c.raw("value.converter") != "" ||
		c.raw("debezium.format.value") != ""
	byDefault := c.flag(both, c.flag("converter.schemas.enable", true))
	withSchema = c.flag(values, byDefault)
	if c.raw(keys) != "" || c.raw("key.converter") != "" {
		if c.flag(keys, byDefault) != withSchema {
			c.refuse(keys, "keys and values have their schema together or not at all")
		}
	}
	return withSchema, isStated || c.raw("converter.schemas.enable") != ""
}

func isJSONConverter(name string) bool {
	return name == "" || strings.EqualFold(name, "json") || name == "org.apache.kafka.connect.json.JsonConverter"
}

const truncate = "TRUNCATE"

// readSkippedOperations returns values of operation_type.
func (c connector) readSkippedOperations() (skipped []string) {
	const key = "skipped.operations"
	if c.get(key) == "" {
		return []string{truncate}
	}
	operations := map[string]string{"c": "CREATE", "u": "UPDATE", "d": "DELETE", "t": truncate}
	for _, letter := range splitNames(strings.ToLower(c.get(key))) {
		if operations[letter] != "" {
			addOnce(&skipped, operations[letter])
		} else if letter != "none" {
			c.refuse(key, "takes only c, u, d, t and none")
		}
	}
	return skipped
}

func (c connector) skipOperations(skipped []string) {
	var conditions []string
	for _, operation := range skipped {
		conditions = append(conditions, "operation_type <> "+syntax.QuoteString(operation))
	}
	c.set("where", strings.Join(conditions, " AND "))
}

func (c connector) chooseEnvelope(withSchema bool, skipped []string) {
	c.set("format", "debezium")
	if withSchema {
		c.set("include-schema", "true")
	}
	if c.database.scheme == postgres {
		c.skip("include.schema.changes")
	} else if c.flag("include.schema.changes", true) {
		c.set("include-schema-changes", "true")
	}
	truncates := "emit"
	var others []string
	for _, operation := range skipped {
		if operation == truncate {
			truncates = "skip"
		} else {
			others = append(others, operation)
		}
	}
	c.set("truncates", truncates)
	c.skipOperations(others)

	if c.choose("schema.name.adjustment.mode", "none", "avro", "avro_unicode") != "none" && withSchema {
		c.differs("The names of schemas keep the characters that Avro forbids.")
	}
	if interval := c.peek("heartbeat.interval.ms"); interval != "" && interval != "0" {
		c.differs("There are no heartbeat messages. plainrow's position advances without them.")
	}
	c.differs("docs/debezium.md lists the values that plainrow spells in another way, such as a NULL in a column " +
		"with a default.")
}

// chooseFlat follows the transform that flattens events. It reports whether deletes still have tombstones.
func (c connector) chooseFlat(transform options, skipped []string, tombstones bool) bool {
	c.set("format", "flat")
	if c.database.scheme == mysql {
		c.set("not-boolean", ".*")
	}
	c.skip("include.schema.changes schema.name.adjustment.mode")
	c.differs("Dates and times are ISO 8601 text, JSON is nested, and no topic has the schema changes. " +
		"docs/record.md lists each type.")

	columns := append([]string{"*"}, addedFields(transform)...)
	deletes, keepsTombstones := readDeleteHandling(transform)
	tombstones = tombstones && keepsTombstones
	addOnce(&skipped, truncate)
	switch {
	case deletes == "drop" && !tombstones:
		addOnce(&skipped, "DELETE")
	case deletes != "rewrite":
		tombstones = true
		c.differs("Before its tombstone, a delete has a record with the old row. The field __deleted marks it.")
		fallthrough
	default:
		columns = append(columns, "CASE WHEN is_delete THEN 'true' ELSE 'false' END AS __deleted")
	}
	c.set("meta", "none")
	c.skipOperations(skipped)
	if len(columns) > 1 {
		c.set("columns", strings.Join(columns, ", "))
	}
	transform.skip("replace.null.with.default")
	transform.refuseAll("add.headers route.by.field", "has no equal")
	transform.skip("add.headers.prefix")
	transform.allowOnly("drop.fields.*", "false", "has no equal")
	return tombstones
}

// readDeleteHandling returns drop, rewrite or tombstone, and whether Debezium's own tombstones pass.
func readDeleteHandling(transform options) (deletes string, keepsTombstones bool) {
	const key = "delete.tombstone.handling.mode"
	if transform.raw(key) == "" && transform.matching("delete.handling.mode drop.tombstones") != nil {
		deletes = transform.choose("delete.handling.mode", "drop", "rewrite", "none")
		return strings.Replace(deletes, "none", "tombstone", 1), !transform.flag("drop.tombstones", true)
	}
	transform.skip("delete.handling.mode drop.tombstones")
	mode := transform.choose(key, "tombstone", "drop", "rewrite", "rewrite-with-tombstone", "delete-to-tombstone")
	deletes, keepsTombstones = strings.CutSuffix(mode, "-with-tombstone")
	return strings.TrimPrefix(deletes, "delete-to-"), keepsTombstones
}

// flatFields are the fields of the flat record that add.fields can ask for.
var flatFields = map[string]string{
	"op": "op", "ts_ms": "ts_ms", "source.ts_ms": "source_ts_ms",
	"name": "source_name", "db": "source_db", "schema": "source_schema", "table": "source_table",
	"source.name": "source_name", "source.db": "source_db", "source.schema": "source_schema",
	"source.table": "source_table",
}

// addedFields returns items of a select list.
func addedFields(transform options) (items []string) {
	prefix := "__"
	if transform.take("add.fields.prefix") != nil {
		prefix = transform.get("add.fields.prefix")
	}
	for _, field := range splitNames(transform.get("add.fields")) {
		field, name, isRenamed := strings.Cut(field, ":")
		if !isRenamed {
			name = strings.ReplaceAll(field, ".", "_")
		}
		if flatFields[field] == "" {
			transform.refuse("add.fields", "only op, ts_ms, source.ts_ms, name, db, schema and table have an equal")
		}
		items = append(items, flatFields[field]+" AS "+quoteName(prefix+name))
	}
	return items
}

// quoteName leaves a name that begins with an underscore as it is, since no reserved word does.
func quoteName(name string) string {
	if plainName.MatchString(name) && strings.HasPrefix(name, "_") {
		return name
	}
	return syntax.Quote(name)
}
