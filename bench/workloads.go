//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/testenv"
)

// database holds one workload.
type database struct {
	*bench
	server      *testenv.Server
	title, name string
}

const manyTables = 200

func (b *bench) onServer(kind testenv.Kind) {
	title := "MySQL"
	options := []string{"--innodb-buffer-pool-size=2G", "--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2"}
	if kind.IsPostgres() {
		title = "PostgreSQL"
		options = []string{"--shared_buffers=2GB", "--max_wal_size=8GB", "--autovacuum=off"}
	}
	server := get(get(testenv.Install(kind)).Start(options...))
	defer func() { must(server.Close()) }()
	defer b.closeDestination()
	workloads := []func(*database){
		(*database).main, (*database).singleRows, (*database).manyTables,
		(*database).latency, (*database).intoTables, (*database).tenfold,
	}
	for _, workload := range workloads {
		d := &database{b, server, title, b.newName()}
		d.create()
		workload(d)
	}
}

func (d *database) isPostgres() bool { return d.server.Kind.IsPostgres() }

func (d *database) exec(statements ...string) {
	for _, statement := range statements {
		must(d.server.Exec(d.name, statement))
	}
}

func (d *database) create() {
	must(d.server.CreateDatabase(d.name))
	if d.isPostgres() {
		d.exec(string(get(os.ReadFile("bench/postgres.sql"))))
		return
	}
	// The file is written for the mysql client.
	_, script, _ := strings.Cut(string(get(os.ReadFile("bench/mysql.sql"))), "USE bench;")
	d.exec(strings.NewReplacer("DELIMITER //", "", "DELIMITER ;", "", "END//", "END;").Replace(script))
}

// churn returns what loads some rows and changes them, and the count of those changes.
func (d *database) churn(rows, batch int) (load func(), events int) {
	return sync.OnceFunc(func() {
		d.exec(fmt.Sprintf("CALL fill(%d, %d)", rows, batch), fmt.Sprintf("CALL churn(%d, %d)", rows, batch))
		if d.isPostgres() {
			d.exec("VACUUM ANALYZE orders")
		}
	}), rows * 16 / 10
}

func (d *database) main() {
	load, events := d.churn(*rows, 1000)
	backlog, snapshot := d.title+" backlog", d.title+" snapshot"
	left := *rows * 9 / 10 // the rows that the churn does not delete
	contenders := []contender{
		d.follows(backlog, events),
		d.debezium(backlog, events),
		d.logLimit(backlog, events),
		d.toKafka(backlog, events),
		d.backlogIntoLake(backlog, events),
		d.backlogIntoClickHouse(backlog, events),
	}
	for _, name := range []format.Name{format.Flat, format.Avro, format.Protobuf, format.CSV, format.Parquet} {
		contenders = append(contenders, d.toDirectory(backlog, name, events))
	}
	contenders = append(contenders,
		d.snapshots(snapshot, left), d.debeziumSnapshot(snapshot, left), d.tableLimit(snapshot, left),
		d.snapshotIntoLake(snapshot, left), d.snapshotIntoClickHouse(snapshot, left))
	if !d.isPostgres() {
		contenders = append(contenders, d.flinkCDC(backlog, events, true), d.flinkCDC(snapshot, left, false))
		contenders = append(contenders, d.onSavedEvents(events)...)
	}
	d.race(load, contenders...)
}

func (d *database) singleRows() {
	load, events := d.churn(*rows/5, 1)
	work := d.title + " single-row transactions"
	d.race(load, d.follows(work, events), d.debezium(work, events))
}

// manyTables gives each transaction ten rows of one table, and takes the tables in turn.
func (d *database) manyTables() {
	rounds := *rows / 2 / manyTables / 10
	work := fmt.Sprint(d.title, " ", manyTables, " tables")
	events := rounds * 10 * manyTables
	if !d.isChosen(d.follows(work, events)) && !d.isChosen(d.debezium(work, events)) {
		return
	}
	like := "CREATE TABLE t%d LIKE orders"
	if d.isPostgres() {
		like = "CREATE TABLE t%d (LIKE orders INCLUDING ALL)"
	}
	d.exec(fmt.Sprintf("CALL fill(%d, 1000)", rounds*10))
	var creates []string
	for n := range manyTables {
		creates = append(creates, fmt.Sprintf(like, n))
	}
	d.exec(strings.Join(creates, ";"))
	d.race(func() {
		db := get(d.server.Open(d.name))
		for n := range rounds * manyTables {
			const insert = "INSERT INTO t%d SELECT * FROM orders WHERE id > %d AND id <= %[2]d + 10"
			get(db.Exec(fmt.Sprintf(insert, n%manyTables, n/manyTables*10)))
		}
		must(db.Close())
	}, d.follows(work, events), d.debezium(work, events))
}

func (d *database) tenfold() {
	load, events := d.churn(*rows*10, 1000)
	const larger = ", ten times the rows"
	d.race(load, d.follows(d.title+" backlog"+larger, events), d.applies(d.into("backlog")+larger, events))
}
