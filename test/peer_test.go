//go:build peers

package test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/plainrow/plainrow/internal/testenv"
)

var debeziumJars = sync.OnceValues(func() (string, error) {
	folder, err := filepath.Abs("../bin/debezium")
	if err != nil {
		return "", err
	}
	if output, err := exec.Command("mvn", "-q", "-B", "-f", "debezium/pom.xml", "dependency:copy-dependencies", "-DoutputDirectory="+folder).CombinedOutput(); err != nil {
		return "", fmt.Errorf("Debezium needs Java 17 and Maven: %w\n%s", err, output)
	}
	return filepath.Join(folder, "*"), nil
})

var peers int

// startDebezium runs the embedded engine on a database.
func startDebezium(d *database, settings ...string) *process {
	jars, err := debeziumJars()
	must(d.t, err)
	host, port, _ := net.SplitHostPort(d.server.Address)
	peers++
	settings = append([]string{
		"name=peer", "topic.prefix=shop", "database.hostname=" + host, "database.port=" + port,
		"database.user=" + testenv.User, "database.password=" + testenv.Password,
		"offset.storage=org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
		"event.processing.failure.handling.mode=warn", "skipped.operations=none",
	}, settings...)
	if d.server.Kind.IsPostgres() {
		settings = append(settings, "connector.class=io.debezium.connector.postgresql.PostgresConnector", "plugin.name=pgoutput",
			"database.dbname="+d.name, fmt.Sprint("slot.name=peer", peers), fmt.Sprint("publication.name=peer", peers), "publication.autocreate.mode=filtered")
	} else {
		settings = append(settings, "connector.class=io.debezium.connector.mysql.MySqlConnector", "database.include.list="+d.name,
			fmt.Sprint("database.server.id=", 500+peers), "snapshot.locking.mode=none", "database.connectionTimeZone=UTC", "driver.forceConnectionTimeZoneToSession=true",
			"schema.history.internal=io.debezium.relational.history.MemorySchemaHistory")
	}
	p := prepare(d.t)
	p.Path, err = exec.LookPath("java")
	must(d.t, err)
	p.Args, p.Stdin = []string{"java", "-XX:TieredStopAtLevel=1", "-cp", jars, "debezium/Peer.java"}, strings.NewReader(strings.Join(settings, "\n"))
	return p.start()
}

// debeziumEvents has Debezium, with each of the settings, read the rows that exist and then the changes that the SQL makes.
func debeziumEvents(d *database, changes string, settings ...[]string) (outputs []string) {
	var running []*process
	for _, each := range settings {
		running = append(running, startDebezium(d, each...))
	}
	for _, p := range running {
		p.await(func() bool {
			if _, failure, failed := strings.Cut(p.stderr.String(), "Error during snapshot"); failed {
				d.t.Fatalf("Debezium failed: %.3000s", failure)
			}
			return strings.Contains(p.stderr.String(), "Starting streaming")
		})
	}
	d.exec(changes)
	d.exec("INSERT INTO last VALUES (1)")
	for _, p := range running {
		p.await(func() bool { return strings.Contains(p.stdout.String(), `{"finished":1}`) })
		must(d.t, p.Process.Signal(os.Kill))
		<-p.exited
		// The kill may have cut a line.
		output := p.stdout.String()
		outputs = append(outputs, output[:strings.LastIndexByte(output, '\n')+1])
	}
	return outputs
}
