package importer

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/plainrow/plainrow/internal/importer/javaregex"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

func (j *job) readSink(o options) {
	o.refuseAll("include.schema.changes* exclude.schema.changes*", "has no equal; every schema change is followed")
	o.skip("name")
	switch j.sinkType {
	case "kafka":
		j.readKafkaSink(o)
	case "iceberg":
		j.readIcebergSink(o)
	case "values":
		j.to = "-"
		j.completeTargets(func(name string) string { return "{namespace}." + name })
		o.differs("Standard output gets flat records.")
		o.skip("materialized.in.memory print.enabled sink.api error.on.schema.change")
	case "":
		o.drop("*")
	default:
		o.refuse("type", "plainrow has no such destination; of Flink CDC's it has kafka and iceberg. "+
			"To import the rest, make the type values and remove the sink's other keys")
		o.drop("*")
		j.completeTargets(func(name string) string { return "{namespace}." + name })
	}
}

// completeTargets gives a second part to each route's name that has only one, and counts those.
func (j *job) completeTargets(complete func(name string) string) (count int) {
	for i, rule := range j.routes {
		if !strings.Contains(rule.to, ".") {
			j.routes[i].to = complete(rule.to)
			count++
		}
	}
	return count
}

func (j *job) readKafkaSink(o options) {
	client := o.under("properties.")
	k := readKafka(client)
	if k.brokers == "" {
		client.require("bootstrap.servers")
	}
	k.readProducer(client)
	k.query.Set("topic", j.readTopics(o))
	if o.choose("partition.strategy", "all-to-zero", "hash-by-key") == "all-to-zero" {
		k.query.Set("partitions", "1")
		o.differs("A topic that already has several partitions gets records in all of them, by key.")
	}
	j.to = k.url()
	o.step(sharedTopicsStep)

	o.allowOnly("key.format", "json", "keys are always JSON")
	o.differs("A message's key has only the key's columns, with no TableId.")
	if o.choose("value.format", "debezium-json", "canal-json") == "canal-json" {
		j.set("format", "canal")
		j.differs("A TIMESTAMP is written in UTC, whatever server-time-zone says.")
		o.skip("debezium-json.*")
	} else {
		j.set("format", "debezium")
		if o.flag("debezium-json.include-schema.enabled", false) {
			j.set("include-schema", "true")
		}
		o.differs("Events are as Debezium writes them: existing rows have the op r, dates and times are numbers, " +
			"and source has more fields.")
	}
	j.set("truncates", "skip")
	o.allowOnly("sink.add-tableId-to-header-enabled", "false", "plainrow writes no such header")
	o.refuseAll("sink.custom-header", "plainrow writes no such header")
	o.skip("sink.delivery-guarantee *-json.encode.decimal-as-plain-number")
}

var topicForm = regexp.MustCompile(`^[\w.-]+$`)

// readTopics returns the template of the topics. A route's name has two parts, so where a topic has only one, the
// route's namespace holds the whole topic, also for the tables that keep their names.
func (j *job) readTopics(o options) string {
	const mapping = "sink.tableId-to-topic.mapping"
	inOwnTopic := func(name string) string { return name + "." + name }
	if topic := o.get("topic"); topic != "" {
		if !topicForm.MatchString(topic) {
			o.refuse("topic", "is not the name of a topic")
		}
		o.skip(mapping)
		j.completeTargets(inOwnTopic)
		return topic
	}

	routes := len(j.routes)
	short := j.completeTargets(inOwnTopic)
	if short > 0 && short < routes {
		j.refuse("route", "some topics have a dot and some have none; give them all the same form")
	}
	if o.get(mapping) != "" && routes > 0 {
		o.refuse(mapping, "cannot be combined with routes; name the topics in the routes")
	}
	for rule := range strings.SplitSeq(o.get(mapping), ";") {
		if strings.TrimSpace(rule) == "" {
			continue
		}
		tables, topic, _ := strings.Cut(rule, ":")
		if !topicForm.MatchString(topic) || strings.Contains(topic, ".") {
			o.refuse(mapping, "each rule must be TABLES:TOPIC, with no dot in the topic")
			continue
		}
		if short++; short > mostRules {
			o.refuse(mapping, tooManyRules)
			break
		}
		j.routes = append(j.routes, routeRule{
			origin: o.take(mapping).name, tables: j.selector(o, mapping, tables).String(),
			to: topic + ".{namespace}_{table}",
		})
	}

	prefix := ""
	if j.idPrefix != "" {
		prefix = "{db}."
	}
	switch {
	case prefix != "" && j.routes != nil:
		j.refuse("source.table-id.include-database", "cannot be combined with routes or a mapping of topics")
	case short > 0:
		j.keepOtherTopics()
		return "{namespace}"
	}
	return prefix + "{namespace}.{table}"
}

// keepOtherTopics adds the last rule, under which a table that no other matches goes to namespace.table.
func (j *job) keepOtherTopics() {
	j.routes = append(j.routes, routeRule{origin: "route", tables: `(.+\..+)`, to: "$1.{table}"})
}

const tablePropertiesDiffer = "The tables do not get the properties that the file gives them."

func (j *job) readIcebergSink(o options) {
	j.to = "iceberg=" + icebergAddress(o.under("catalog.properties."))
	if j.completeTargets(func(name string) string { return "{namespace}." + name }) > 0 {
		j.refuse("route", "each sink-table of Iceberg needs a namespace")
	}
	var partitioned []tableSettings
	for rule := range strings.SplitSeq(o.get("partition.key"), ";") {
		if table, keys, _ := strings.Cut(strings.TrimSpace(rule), ":"); table != "" {
			entry := tableSettings{tables: javaregex.Quote(table).String()}
			entry.partitionBy = partitionBy(o, "partition.key", keys)
			partitioned = append(partitioned, entry)
			if keys == "" || j.routes != nil {
				o.refuse("partition.key", "import takes only TABLE:COLUMNS, and not together with routes; "+
					"use partition-keys in a transform")
			}
		}
	}
	j.perTable = append(partitioned, j.perTable...)

	o.allowOnly("table.properties.format-version", "2", "plainrow writes only version 2")
	o.allowOnly("table.properties.write.format.default", "parquet", "plainrow writes only Parquet")
	if o.drop("table.properties.*") {
		o.differs(tablePropertiesDiffer)
	}
	o.step("plainrow makes and fills the tables itself, so they must not hold rows yet.")
	o.skip("sink.compaction.* job.id.prefix hadoop.conf.*")
}

func icebergAddress(catalog options) string {
	kind := strings.ToLower(catalog.get("type"))
	class := catalog.get("catalog-impl")
	warehouse := catalog.get("warehouse")
	switch {
	case kind == "hadoop", strings.HasSuffix(class, ".HadoopCatalog"):
		folder := warehouse
		if local, isLocal := strings.CutPrefix(warehouse, "file:"); isLocal {
			folder = path.Clean(local)
		}
		if folder == "" || strings.Contains(folder, ":") {
			catalog.refuse("warehouse", "with no REST catalog, plainrow writes only to a local folder")
		}
		catalog.skip("io-impl cache*")
		return folder
	case kind == "rest", strings.HasSuffix(class, ".RESTCatalog"):
		return restAddress(catalog, warehouse)
	}
	catalog.refuse("type", "plainrow has only the catalogs hadoop and rest; Glue and others also offer REST")
	catalog.drop("*")
	return ""
}

func restAddress(catalog options, warehouse string) string {
	address, err := url.Parse(catalog.require("uri"))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
		catalog.refuse("uri", "must begin with http:// or https://")
		address = new(url.URL)
	}
	address.User, address.RawQuery, address.Fragment = nil, "", ""
	client, _, hasSecret := strings.Cut(catalog.peek("credential"), ":")
	if hasSecret && !strings.Contains(client, "$") {
		address.User = url.User(client)
	}
	if catalog.drop("credential token") {
		catalog.step("Put the catalog's token or secret into PLAINROW_TO_PASSWORD.")
	}
	if catalog.drop("s3.access-key-id s3.secret-access-key s3.session-token") {
		catalog.step("Put the store's keys into AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
	}
	if catalog.drop("header.* oauth2-server-uri") {
		catalog.step("Add the catalog's headers and oauth2-server-uri to its URL. They may hold secrets.")
	}
	query := url.Values{}
	for _, key := range strings.Fields(`prefix scope rest.signing-name rest.sigv4-enabled rest.signing-region
		s3.endpoint s3.region s3.path-style-access client.region`) {
		if value := catalog.get(key); value != "" {
			query.Set(key, withoutLogin(value))
		}
	}
	if warehouse != "" {
		query.Set("warehouse", withoutLogin(warehouse))
	}
	catalog.skip("io-impl cache*")
	return address.String() + encodeQuery(query)
}

var urlLogin = regexp.MustCompile(`://[^:/]*:.*@`)

func withoutLogin(text string) string { return urlLogin.ReplaceAllString(text, "://") }

// partitionKey is a column, or a transform of one, such as day(t) or bucket[16](id).
var partitionKey = regexp.MustCompile(`^(?:(year|month|day|hour)\((.+)\)|(bucket|truncate)\[(\d+)\]\((.+)\)|([^()]+))$`)

func partitionBy(o options, key, list string) string {
	column := func(name string) string {
		if plainName.MatchString(name) {
			return name
		}
		return syntax.Quote(name)
	}
	var fields []string
	for _, text := range javaregex.SplitList(list) {
		switch found := partitionKey.FindStringSubmatch(text); {
		case found == nil:
			o.refuse(key, "takes only columns, year, month, day, hour, bucket and truncate")
		case found[1] != "":
			fields = append(fields, found[1]+"("+column(found[2])+")")
		case found[3] != "":
			fields = append(fields, found[3]+"("+found[4]+", "+column(found[5])+")")
		default:
			fields = append(fields, column(found[6]))
		}
	}
	return strings.Join(fields, ", ")
}
