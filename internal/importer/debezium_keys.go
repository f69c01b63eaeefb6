package importer

// hostKeys are those of what runs a connector: Kafka Connect, the engine, Debezium Server and Strimzi.
const hostKeys = `name type tasks tasks.max* config.action.reload providers* errors.* offset.* offsets.*
	exactly.once.support transaction.boundary* header.converter* record.processing.* task.management.timeout.ms
	consumer.override.* admin.override.* debezium.sink.* debezium.format.header* quarkus.* apiVersion kind
	metadata.* spec.tasksMax spec.tasks.max spec.autoRestart.* spec.pause spec.state predicates predicates.*`

// tuningKeys change no record.
const tuningKeys = `database.server.id* schema.history.* database.history* plugin.name slot.* publication.*
	heartbeat.* topic.heartbeat.* topic.transaction topic.cache.size signal.* notification.* openlineage.*
	incremental.snapshot.* snapshot.locking.* snapshot.lock.* snapshot.delay.ms snapshot.fetch.size snapshot.max.*
	snapshot.isolation.mode snapshot.tables.order.by.row.count snapshot.database.errors.max.retries
	snapshot.new.tables snapshot.scan.all.columns.force legacy.snapshot.max.threads streaming.delay.ms
	min.row.count.to.stream.results max.batch.size max.queue.* poll.* query.fetch.size queue.provider.type
	connect.* connection.validation.timeout.ms database.query.timeout.ms database.protocol database.jdbc.driver
	binlog.* read.only use.nongraceful.disconnect ddl.parser.type retriable.* custom.retriable.exception
	custom.metric.tags custom.sanitize.pattern *.metrics.enable* executor.shutdown.timeout.ms guardrail.*
	*.failure.handling.mode inconsistent.schema.handling.mode log.position.check.enable gtid.ignore.on.recovery
	gtid.source.filter.dml.events status.update.interval.ms xmin.fetch.interval.ms flush.lsn.source lsn.flush.*
	create.slot.command.timeout schema.refresh.mode message.prefix.* unavailable.value.placeholder
	toasted.value.placeholder extended.headers.enabled internal.* database.connection.adapter log.mining.*
	archive.* rac.nodes openlogreplicator.* xstream.* database.out.server.name object.id.cache.size`

// judgeDebeziumKeys settles the keys that no rule maps. Flink CDC passes them on too.
func judgeDebeziumKeys(o options) {
	const noEqual = "has no equal"
	o.refuseAll("column.include.list column.whitelist column.exclude.list column.blacklist",
		"has no equal; list the columns that you keep under per-table, or use --mask COLUMN=drop")
	o.refuseAll("column.mask.* column.truncate.*", "plainrow's masks give other values; see --mask and --columns")
	o.refuseAll("message.key.columns", "has no equal; the key is always the table's own")
	o.refuseAll("snapshot.select.statement.overrides* snapshot.include.collection.list snapshot.query.mode*",
		"has no equal; --where and --tables apply to the changes too")
	o.refuseAll("snapshot.mode.*", "has no equal; choose a --start")
	o.refuseAll("gtid.source.includes gtid.source.excludes log.mining.username.* log.mining.clientid.*",
		"has no equal; plainrow delivers the changes of every writer")
	o.refuseAll("column.propagate.source.type datatype.propagate.source.type",
		"has no equal; the schemas would lack these parameters")
	o.refuseAll("database.initial.statements", "has no equal; plainrow sets up its sessions itself")
	o.refuseAll("replica.identity.autoset.values", "set these identities yourself, or use --set-replica-identity")
	refuseClasses(o, "converters", "plainrow runs no Java classes; see --boolean, and the flat format's dates")
	refuseClasses(o, "post.processors", "plainrow runs no Java classes; it reads unchanged large values back itself")
	o.refuseAll("sourceinfo.struct.maker transaction.metadata.factory database.sslfactory",
		"plainrow runs no Java classes")

	o.allowOnly("topic.naming.strategy",
		"io.debezium.schema.defaulttopicnamingstrategy io.debezium.schema.schematopicnamingstrategy",
		"has no equal; see ?topic= in Kafka's URL")
	o.allowOnly("provide.transaction.metadata", "false",
		"has no equal; --include-transactions marks transactions in the records themselves")
	for _, key := range []string{
		"include.query", "include.schema.comments", "skip.messages.without.change", "sanitize.field.names",
		"log.mining.include.redo.sql", "legacy.decimal.handling.strategy",
	} {
		o.allowOnly(key, "false", noEqual)
	}
	o.allowOnly("table.ignore.builtin", "true", noEqual)
	o.allowOnly("field.name.adjustment.mode", "none", noEqual)
	o.allowOnly("hstore.handling.mode", "json", noEqual)
	o.allowOnly("money.fraction.digits", "2", noEqual)
	o.allowOnly("source.struct.version", "v2", noEqual)
	o.skip(tuningKeys)
	// plainrow always sends these values, as they are stored.
	o.skip("include.unknown.datatypes lob.enabled enable.time.adjuster publish.via.partition.root")
}

// refuseClasses refuses a list of plug-ins, and takes the keys of each.
func refuseClasses(o options, key, reason string) {
	for _, name := range splitNames(o.peek(key)) {
		o.under(name + ".").drop("*")
		o.under(key + "." + name + ".").drop("*")
	}
	o.refuseAll(key, reason)
}
