package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/importer/javaregex"
	"github.com/plainrow/plainrow/internal/source/mysql/gtid"
)

// job is a pipeline of Flink CDC on its way into ours.
type job struct {
	options
	*pipeline
	database *database
	// idPrefix is the database, if the ids of tables begin with it before their schema.
	idPrefix string
	// hasOpTime says that op_ts is metadata.
	hasOpTime bool
	sinkType  string
}

var notInName = regexp.MustCompile(`[^\w.-]+`)

func importFlink(o options, p *pipeline) {
	j := &job{options: o, pipeline: p}
	p.name = strings.Trim(notInName.ReplaceAllString(strings.ToLower(o.get("pipeline.name")), "-"), "-.")
	j.sinkType = strings.ToLower(o.require("sink.type"))
	if !j.readSource(o.under("source.")) {
		o.drop("*") // the rules cannot be judged without their source
		return
	}
	j.readRoutes()
	j.readTransforms()
	j.readSink(o.under("sink."))
	j.readPipeline(o.under("pipeline."))
	j.database.narrow(p)
	p.source = j.database.url()
}

func (j *job) readSource(o options) (isKnown bool) {
	scheme := strings.ToLower(o.require("type"))
	if usualPorts[scheme] == "" {
		o.refuse("type", "plainrow reads only mysql, postgres and oracle")
		return false
	}
	j.database = readServer(o, scheme, "username")
	j.readTables(o)
	j.readStart(o)
	j.hasOpTime = slices.Contains(splitNames(o.get("metadata.list")), "op_ts")

	for _, prefix := range []string{"jdbc.properties.", "debezium.database.", "debezium.driver."} {
		j.database.readDriver(o.under(prefix), j.pipeline)
	}
	if pdb := o.get("debezium.database.pdb.name"); pdb != "" && scheme == oracle {
		j.database.query.Set("pdb", pdb)
	}
	judgeDebeziumKeys(o.under("debezium."))

	if scheme == mysql {
		if o.flag("treat-tinyint1-as-boolean.enabled", true) {
			o.differs("TINYINT(1) alone does not make a boolean. Name such columns under the key boolean.")
		} else {
			j.set("not-boolean", ".*")
		}
	}
	if !o.flag("schema-change.enabled", scheme != postgres) {
		o.differs("Schema changes are always followed.")
	}
	o.skip(`name server-id server-time-zone scan.incremental.* scan.snapshot.fetch.size scan.lsn-commit.* connect.*
		connection.pool.size heartbeat.interval* chunk-meta.* chunk-key.* scan.newly-added-table.enabled
		scan.binlog.newly-added-table.enabled scan.parse.online.schema.changes.enabled include-comments.enabled
		use.legacy.json.format slot.name decoding.plugin.name`)
	return true
}

func (j *job) readTables(o options) {
	tables := o.require("tables")
	switch j.database.scheme {
	case oracle:
		j.database.name = urlPart(o, "database", nil)
	case postgres:
		name, _, _ := strings.Cut(tables, ".")
		j.database.name, j.idPrefix = escape(name), name
	}
	j.tables = j.selector(o, "tables", tables)
	j.excluded = j.selector(o, "tables.exclude", o.get("tables.exclude"))
	if !o.flag("table-id.include-database", false) {
		j.idPrefix = "" // only the lists of the source have it
	}
}

// selector reads a list of patterns, in which a dot ends a part of the id, and \. is any character.
func (j *job) selector(o options, key, list string) (names javaregex.Names) {
	for _, text := range javaregex.SplitList(list) {
		name, err := j.selectorName(javaregex.Split(text, '.'))
		if err != nil {
			o.refuse(key, err.Error())
			continue
		}
		names = append(names, name)
	}
	return names
}

func (j *job) selectorName(texts []string) (javaregex.Name, error) {
	var parts []javaregex.Sequence
	for _, text := range texts {
		choice, err := javaregex.Parse(text)
		if err != nil {
			return javaregex.Name{}, fmt.Errorf(`%w (a dot ends a part of the name, and \. is any character)`, err)
		}
		parts = append(parts, choice.Sequence())
	}
	switch {
	case j.idPrefix != "" && (len(parts) != 3 || !parts[0].Covers(javaregex.Quote(j.idPrefix))):
		return javaregex.Name{}, errors.New("each pattern must be DATABASE.SCHEMA.TABLE, with the same database")
	case len(parts) != 2 && len(parts) != 3:
		return javaregex.Name{}, errors.New("each pattern must have a database or schema, a dot, and a table")
	}
	// Flink CDC passes over the first of three parts if the ids have two.
	return javaregex.Name{Namespace: parts[len(parts)-2], Table: parts[len(parts)-1]}, nil
}

func (j *job) readStart(o options) {
	modes := map[string][]string{
		mysql:    {"earliest-offset", "specific-offset", "timestamp"},
		postgres: {"committed-offset"},
	}[j.database.scheme]
	mode := o.choose("scan.startup.mode", append([]string{"initial", "snapshot", "latest-offset"}, modes...)...)
	switch mode {
	case "initial":
	case "timestamp":
		o.require("scan.startup.timestamp-millis")
		at := time.UnixMilli(o.number("scan.startup.timestamp-millis")).UTC()
		j.set("start", "timestamp:"+at.Format(time.RFC3339Nano))
	case "specific-offset":
		j.set("start", specificOffset(o.under("scan.startup.specific-offset.")))
	case "committed-offset":
		j.set("start", "earliest")
		j.set("slot", o.require("slot.name"))
		j.set("publication", cmp.Or(o.get("debezium.publication.name"), "dbz_publication"))
		o.step("Stop the Flink job first, since plainrow reads its slot.")
	default:
		j.set("start", strings.TrimSuffix(mode, "-offset"))
	}
	o.skip("scan.startup.timestamp-millis scan.startup.specific-offset.*")
}

// specificOffset gives a file and a position as Debezium's offset, since they may lie inside a transaction.
func specificOffset(o options) string {
	if o.number("skip-events") != 0 || o.number("skip-rows") != 0 {
		o.drop("skip-events skip-rows")
		o.differs("The transaction at the start is delivered whole, with the events and rows that were to be skipped.")
	}
	if set := o.get("gtid-set"); set != "" {
		set = strings.Join(strings.Fields(set), "")
		if parsed, err := gtid.Parse(set, !strings.Contains(set, ":")); err != nil || parsed.String() == "" {
			o.refuse("gtid-set", "is not a set of GTIDs")
		}
		return "gtid:" + set
	}
	o.require("pos")
	file, _ := json.Marshal(o.require("file")) // text always has a form in JSON
	return fmt.Sprintf(`debezium:{"file":%s,"pos":%d}`, file, max(o.number("pos"), 0))
}

func (j *job) readPipeline(o options) {
	setParallelism(o, "parallelism", j.pipeline)
	behavior := o.choose("schema.change.behavior", "lenient", "evolve", "try_evolve")
	if behavior == "lenient" && j.sinkType != "values" {
		o.differs("Schema changes apply as under evolve, not lenient: a dropped or renamed column does not stay. " +
			"In a table, TRUNCATE and DROP TABLE remove the rows.")
	}
	o.refuseAll("user-defined-function.*.name model.*name", "plainrow runs no functions or models of your own")
	o.drop("user-defined-function* model*")
	o.skip(`execution.runtime-mode local-time-zone operator.uid.prefix schema.operator.uid schema-operator.rpc-timeout
		sink.partitioning.strategy transform.decimal.precision.mode`)
}
