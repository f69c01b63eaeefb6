package importer

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/importer/javaregex"
)

// connector is a Debezium connector on its way into a pipeline.
type connector struct {
	options
	*pipeline
	database *database
	kafka    *kafkaOutput
}

func importDebezium(o options, p *pipeline) {
	unwrapKeys(o)
	c := connector{options: o, pipeline: p}
	scheme := c.readClass()
	if scheme == "" {
		o.drop("*") // they are those of another connector
		return
	}
	if p.name = o.get("topic.prefix", "database.server.name"); p.name == "" {
		o.require("topic.prefix")
	}
	c.readDatabase(scheme)
	c.readTables()
	c.readStart()
	c.readKafka()
	c.readRecords()
	judgeDebeziumKeys(o)
	o.skip(hostKeys)

	c.database.narrow(p)
	p.source, p.to = c.database.url(), c.kafka.url()
}

// wrappers turn the keys of Debezium Server and of a resource of Strimzi into those of Kafka Connect.
var wrappers = [][2]string{
	{"debezium.source.", ""},
	{"debezium.transforms", "transforms"},
	{"debezium.predicates", "predicates"},
	{"debezium.sink.kafka.producer.", "producer.override."},
	{"debezium.format.key.", "key.converter."},
	{"debezium.format.value.", "value.converter."},
	{"spec.config.", ""},
	{"spec.class", "connector.class"},
	{"config.", ""},
}

func unwrapKeys(o options) {
	for _, e := range o.entries {
		for _, wrapper := range wrappers {
			if rest, isWrapped := strings.CutPrefix(e.key, wrapper[0]); isWrapped && e.key != "config.action.reload" {
				e.key = wrapper[1] + rest
				break
			}
		}
	}
}

// readClass returns the source's scheme, or nothing.
func (c connector) readClass() string {
	class := strings.ToLower(c.require("connector.class"))
	switch strings.TrimSuffix(class[strings.LastIndexByte(class, '.')+1:], "connector") {
	case "mysql", "mariadb":
		return mysql
	case "postgres":
		return postgres
	case "oracle":
		return oracle
	}
	if strings.Contains(class, "sink") {
		c.refuse("connector.class", "this is a sink; import the source's connector, and name the database in to")
	} else if class != "" {
		c.refuse("connector.class", "plainrow reads only MySQL, MariaDB, PostgreSQL and Oracle")
	}
	return ""
}

// thinURL is the short address of Oracle's driver. It has either a service or an SID.
var thinURL = regexp.MustCompile(`(?i)^jdbc:oracle:thin:.*@(?://)?([\w.-]+):(\d{1,5})([/:])([\w.$#-]+)$`)

func (c *connector) readDatabase(scheme string) {
	o := c.under("database.")
	address := thinURL.FindStringSubmatch(o.peek("url"))
	if scheme == oracle && address != nil {
		o.drop("url hostname port dbname")
		o.entries = append(o.entries[:len(o.entries):len(o.entries)],
			newEntry("database.hostname", address[1]), newEntry("database.port", address[2]),
			newEntry("database.dbname", address[4]))
	}
	o.refuseAll("url", "import reads only jdbc:oracle:thin:@HOST:PORT/SERVICE; give hostname, port and dbname")

	d := readServer(o, scheme, "user")
	if scheme != mysql {
		d.name = urlPart(o, "dbname", nil)
	}
	if scheme == oracle && address != nil && address[3] == ":" {
		d.name = ""
		d.query.Set("sid", address[4])
	}
	if pdb := o.get("pdb.name"); pdb != "" && scheme == oracle {
		d.query.Set("pdb", pdb)
	}
	d.readDriver(o, c.pipeline)
	d.readDriver(c.under("driver."), c.pipeline)
	c.database = d
}

// readList parses the patterns under the present or the old name of a list, such as table.include.list.
func (c connector) readList(noun, verb string) (key string, patterns javaregex.Choice) {
	key = noun + "." + verb + ".list"
	oldKey := noun + map[string]string{"include": ".whitelist", "exclude": ".blacklist"}[verb]
	if c.raw(key) == "" && c.raw(oldKey) != "" {
		key = oldKey
	}
	for _, text := range javaregex.SplitList(c.get(key)) {
		choice, err := javaregex.Parse(text)
		if err != nil {
			c.refuse(key, err.Error())
		}
		for _, branch := range choice {
			patterns = append(patterns, branch.Branches()...)
		}
	}
	c.skip(oldKey)
	return key, patterns
}

func (c connector) readTableList(verb string) (key string, _ javaregex.Names) {
	key, patterns := c.readList("table", verb)
	names, err := patterns.Names()
	if err != nil {
		c.refuse(key, err.Error())
	} else if names == nil && patterns != nil && verb == "include" {
		c.refuse(key, "matches no table, since a pattern must match the database or schema, a dot, and the table")
	}
	return key, names
}

func (c connector) readTables() {
	namespace := "schema"
	if c.database.scheme == mysql {
		namespace = "database"
	}
	tablesKey, tables := c.readTableList("include")
	if key, namespaces := c.readList(namespace, "include"); namespaces != nil {
		if tables == nil {
			tables = javaregex.Names{{Namespace: javaregex.Any, Table: javaregex.Any}}
		}
		var err error
		if tables, err = tables.Within(namespaces); err != nil {
			c.refuse(key, err.Error()+"; choose the tables with "+tablesKey+" alone")
		} else if tables == nil {
			c.refuse(key, "leaves none of the tables of "+tablesKey)
		}
	}
	c.tables = tables

	_, c.excluded = c.readTableList("exclude")
	_, namespaces := c.readList(namespace, "exclude")
	for _, name := range namespaces {
		c.excluded = append(c.excluded, javaregex.Name{Namespace: name, Table: javaregex.Any})
	}
	c.skip("database.include.list database.exclude.list schema.include.list schema.exclude.list database.dbname")
}

func (c connector) readStart() {
	mode := c.choose("snapshot.mode", "initial", "when_needed", "exported", "always", "initial_only",
		"no_data", "schema_only", "never")
	switch {
	case mode == "always":
		c.set("resnapshot", ".*")
	case mode == "initial_only":
		c.set("start", "snapshot")
	case mode == "never" && c.database.scheme == mysql:
		c.set("start", "earliest")
	case mode == "never", mode == "no_data", mode == "schema_only":
		c.set("start", "latest")
	}
	setParallelism(c.options, "snapshot.max.threads", c.pipeline)

	flags := "--start debezium:OFFSET"
	if c.database.scheme == postgres {
		// They are not keys of the result, since a trial run would then move the connector's slot.
		flags += " --slot " + c.serverObject("slot.name", "debezium") +
			" --publication " + c.serverObject("publication.name", "dbz_publication")
	}
	c.step("To go on where the connector has stopped, run with " + flags + ". See docs/switch.md.")
}

var plainName = regexp.MustCompile(`^\w{1,63}$`)

func (c connector) serverObject(key, byDefault string) string {
	if name := cmp.Or(c.raw(key), byDefault); plainName.MatchString(name) {
		return name
	}
	return "NAME"
}

// readKafka looks for the cluster, which Kafka Connect has in the settings of its workers.
func (c *connector) readKafka() {
	c.allowOnly("debezium.sink.type", "kafka", "of Debezium Server's sinks, plainrow writes only to Kafka; "+
		"remove the keys of the sink to import the rest")
	producer := c.under("producer.override.")
	c.kafka = readKafka(producer)
	c.kafka.readProducer(producer)
	for _, prefix := range []string{"schema.history.internal.", "database.history."} {
		history := c.under(prefix)
		if c.kafka.brokers == "" && history.peek("kafka.bootstrap.servers") != "" {
			c.kafka.brokers = readKafka(history.under("kafka.")).brokers
			if producer.raw("security.protocol") == "" {
				c.kafka.readSecurity(history.under("producer."))
			}
			c.step("The brokers in to are those of the schema history. Check that Kafka Connect has the same.")
		}
	}
	if c.kafka.brokers == "" {
		c.kafka.brokers = "localhost:9092"
		c.step("The file names no brokers. In to, replace localhost:9092 with those of Kafka Connect.")
	}
	c.step(sharedTopicsStep)

	creation := c.under("topic.creation.default.")
	for key, parameter := range map[string]string{"partitions": "partitions", "replication.factor": "replicas"} {
		if count := creation.number(key); count > 0 {
			c.kafka.query.Set(parameter, strconv.FormatInt(count, 10))
		}
	}
	creation.skip("include exclude")
	for _, e := range creation.matching("*") {
		if name := strings.TrimPrefix(e.key, creation.prefix); dottedKey.MatchString(name) || name == "preallocate" {
			c.kafka.query.Set("topic."+name, creation.get(name))
		}
	}
	c.skip("topic.creation.enable")
	c.refuseAll("topic.creation.*", "all new topics get the same settings; make the others yourself")

	if delimiter := cmp.Or(c.get("topic.delimiter"), "."); !topicForm.MatchString(delimiter) {
		c.refuse("topic.delimiter", "has characters that Kafka forbids")
	} else if delimiter != "." {
		c.kafka.query.Set("topic", strings.Join([]string{"{name}", "{namespace}", "{table}"}, delimiter))
	}
}
