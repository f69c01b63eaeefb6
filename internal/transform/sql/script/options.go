package script

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// options hands out a table's options, and notes which were asked for.
// It never quotes a value, which may be a password.
type options struct {
	table *syntax.Table
	asked []string
	err   error
}

func (o *options) get(key string) string {
	o.asked = append(o.asked, key)
	return o.table.Option(key).Value
}

func (o *options) fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

func (o *options) line(key string) int { return max(o.table.Option(key).Line, o.table.Line) }

func (o *options) failf(key, format string, arguments ...any) {
	o.fail(syntax.Errorf(o.line(key), syntax.QuoteString(key)+" "+format, arguments...))
}

func (o *options) require(key string) string {
	value := o.get(key)
	if value == "" {
		o.failf(key, "is needed for table %s", o.table.Name)
	}
	return value
}

// choose takes the first choice as the default.
func (o *options) choose(key string, choices ...string) string {
	value := strings.ToLower(o.get(key))
	if value == "" {
		return choices[0]
	}
	if !slices.Contains(choices, value) {
		o.failf(key, "must be %s", strings.Join(choices, " or "))
	}
	return value
}

func (o *options) is(key string) bool { return o.choose(key, "false", "true") == "true" }

// finish accepts the options that only tune Flink or Debezium.
// One that ends in a dot stands for all that begin with it.
// A misspelt option is the first error, since it is the cause of others.
func (o *options) finish(s *Script, tuning []string) error {
	for _, option := range o.table.Options {
		switch {
		case slices.Contains(o.asked, option.Key):
		case slices.ContainsFunc(tuning, func(key string) bool {
			return key == option.Key || key[len(key)-1] == '.' && strings.HasPrefix(option.Key, key)
		}):
			s.noteUnused(o.table.Name, option.Key, o.matters(option.Key))
		default:
			nearest := slices.MinFunc(slices.Concat(o.asked, tuning), func(a, b string) int {
				return levenshtein.ComputeDistance(a, option.Key) - levenshtein.ComputeDistance(b, option.Key)
			})
			return syntax.Errorf(option.Line, "the connector %s has no option %s; the nearest is %s",
				connectorOf(o.table), syntax.QuoteString(option.Key), syntax.QuoteString(nearest))
		}
	}
	return o.err
}

func prefixed(names string, prefixes ...string) (all []string) {
	for _, prefix := range prefixes {
		for name := range strings.FieldsSeq(names) {
			all = append(all, prefix+name)
		}
	}
	return all
}

const jsonOptions = "ignore-parse-errors fail-on-missing-field timestamp-format.standard " +
	"map-null-key.mode map-null-key.literal encode.decimal-as-plain-number encode.ignore-null-fields"

var (
	formatPrefixes = []string{"json.", "key.json.", "value.json.", "debezium-json.", "value.debezium-json."}
	formatTuning   = prefixed(jsonOptions, formatPrefixes...)
	sourceTuning   = slices.Concat(formatTuning,
		prefixed("chunk.size chunk.key-column enabled backfill.skip unbounded-chunk-first.enabled",
			"scan.incremental.snapshot."),
		prefixed("upper-bound lower-bound",
			"chunk-key.even-distribution.factor.", "split-key.even-distribution.factor."),
		strings.Fields("debezium. format debezium-json.schema-include scan.snapshot.fetch.size "+
			"connect.timeout connect.max-retries connection.pool.size chunk-meta.group.size "+
			"scan.newly-added-table.enabled scan.incremental.close-idle-reader.enabled"))
	connectorTuning = map[string][]string{
		"mysql-cdc": strings.Fields("jdbc.properties. server-id heartbeat.interval " +
			"scan.parse.online.schema.changes.enabled use.legacy.json.format"),
		"postgres-cdc": strings.Fields("slot.name decoding.plugin.name changelog-mode heartbeat.interval.ms " +
			"scan.lsn-commit.checkpoints-num-delay scan.include-partitioned-tables.enabled"),
		"oracle-cdc": nil,
	}
	kafkaTuning = slices.Concat(formatTuning,
		prefixed("parallelism partitioner delivery-guarantee semantic transactional-id-prefix "+
			"buffer-flush.max-rows buffer-flush.interval", "sink."),
		prefixed("startup.mode startup.specific-offsets startup.timestamp-millis "+
			"bounded.mode topic-partition-discovery.interval", "scan."),
		strings.Fields("properties. value.fields-include"))
	fileTuning = slices.Concat(formatTuning,
		prefixed("file-size rollover-interval check-interval", "sink.rolling-policy."),
		strings.Fields("sink.parallelism auto-compaction compaction.file-size source.monitor-interval"))
	printTuning = strings.Fields("print-identifier sink.parallelism")
)

// changesRows lists the beginnings of those options of Debezium that decide what the records hold,
// and so cannot be passed over.
var changesRows = prefixed("column.exclude column.include column.blacklist column.whitelist "+
	"column.mask column.truncate table.exclude table.include table.blacklist table.whitelist "+
	"snapshot.select snapshot.include message.key", "debezium.")
