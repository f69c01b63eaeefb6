//go:build linux

package main

import (
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

// debeziumSettings are tuned for throughput: large batches, the asynchronous engine, no schemas,
// and the flattening transform.
func (d *database) debeziumSettings(more ...string) []string {
	host, port, _ := net.SplitHostPort(d.server.Address)
	settings := []string{
		"name=bench",
		"topic.prefix=bench",
		"database.hostname=" + host,
		"database.port=" + port,
		"database.user=" + testenv.User,
		"database.password=" + testenv.Password,
		"max.batch.size=8192",
		"max.queue.size=32768",
		"poll.interval.ms=1",
		"snapshot.max.threads=2",
		"key.converter.schemas.enable=false",
		"value.converter.schemas.enable=false",
		"include.schema.changes=false",
		"tombstones.on.delete=false",
		"transforms=flat",
		"transforms.flat.type=io.debezium.transforms.ExtractNewRecordState",
		"transforms.flat.delete.tombstone.handling.mode=rewrite",
		"transforms.flat.add.fields=op,ts_ms,db,table,source.ts_ms",
		"offset.storage=org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
		"extended.headers.enabled=false",
	}
	return slices.Concat(settings, d.connectorSettings(), more)
}

func (d *database) connectorSettings() []string {
	if d.isPostgres() {
		return []string{
			"connector.class=io.debezium.connector.postgresql.PostgresConnector",
			"plugin.name=pgoutput",
			"database.dbname=" + d.name,
			"slot.name=" + d.newSlot(),
			"slot.drop.on.stop=true",
			"publication.name=peers",
			"message.prefix.exclude.list=.*",
		}
	}
	return []string{
		"connector.class=io.debezium.connector.mysql.MySqlConnector",
		"database.include.list=" + d.name,
		"database.server.id=500",
		"snapshot.locking.mode=none",
		"database.connectionTimeZone=UTC",
		"schema.history.internal.store.only.captured.databases.ddl=true",
		"schema.history.internal=io.debezium.relational.history.MemorySchemaHistory",
	}
}

func inFiles(folder string) []string {
	return []string{
		"snapshot.mode=no_data",
		"offset.storage=org.apache.kafka.connect.storage.FileOffsetBackingStore",
		"offset.storage.file.filename=" + folder + "/offsets",
		"schema.history.internal=io.debezium.storage.file.history.FileSchemaHistory",
		"schema.history.internal.file.filename=" + folder + "/history",
	}
}

// debeziumFromHere returns what gives the settings of a job that starts at the log's present end.
func (d *database) debeziumFromHere(peer *jvm) func() []string {
	if d.isPostgres() {
		return func() []string { return d.debeziumSettings("snapshot.mode=no_data") }
	}
	primed := sync.OnceValue(func() string {
		folder := d.newFolder()
		must(os.Mkdir(folder, 0o700))
		// A heartbeat has it store its position.
		settings := append(inFiles(folder), "heartbeat.interval.ms=100", "transforms=", "bench.events=0")
		peer.start(d.debeziumSettings(settings...)...)
		peer.read()
		time.Sleep(2 * time.Second)
		peer.stop()
		peer.close()
		return folder
	})
	return func() []string {
		folder := d.newFolder()
		must(os.CopyFS(folder, os.DirFS(primed())))
		return d.debeziumSettings(inFiles(folder)...)
	}
}

func (d *database) debezium(work string, events int) contender {
	peer := &jvm{project: "debezium"}
	fromHere := d.debeziumFromHere(peer)
	return contender{work, "Debezium", events, func() func() sample {
		settings := fromHere()
		return func() sample { return peer.measure(events, settings...) }
	}, peer.close}
}

func (d *database) debeziumSnapshot(work string, events int) contender {
	peer := &jvm{project: "debezium"}
	return contender{work, "Debezium", events, func() func() sample {
		return func() sample { return peer.measure(events, d.debeziumSettings("snapshot.mode=initial_only")...) }
	}, peer.close}
}

func (d *database) flinkCDC(work string, events int, fromHere bool) contender {
	host, port, _ := net.SplitHostPort(d.server.Address)
	peer := &jvm{project: "flink"}
	settings := []string{
		"host=" + host, "port=" + port, "user=" + testenv.User, "password=" + testenv.Password, "database=" + d.name,
	}
	if fromHere {
		settings = append(settings, "position="+get(d.server.Position()))
	}
	return contender{work, "Flink CDC", events, func() func() sample {
		return func() sample { return peer.measure(events, settings...) }
	}, peer.close}
}
