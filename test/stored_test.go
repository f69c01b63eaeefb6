package test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

var storeSamples = flag.String("store-samples", "", "write a state of each source into this folder, for a new format version")

// TestStoreSamples makes the states that every later release must open. Each is cut off in mid-snapshot, which is when it holds most.
func TestStoreSamples(t *testing.T) {
	eachServer(t, func(k testenv.Kind) bool { return k == testenv.MariaDB || k == testenv.Postgres }, func(t *testing.T, server *testenv.Server) {
		d, tables := newDatabase(t, server), ledgers(server.Kind)[3:4]
		tables[0].create(d, 60_000)
		if isMySQL(server.Kind) {
			d.exec(`CREATE TABLE a (id INT UNSIGNED PRIMARY KEY, is_open TINYINT COMMENT 'c', op ENUM('x', 'y?'), j JSON, g POINT, d DECIMAL(5,2),
				FOREIGN KEY (id) REFERENCES a (id) ON UPDATE CASCADE); SET foreign_key_checks = 0; INSERT INTO a (id) VALUES (1)`)
		} else {
			d.exec("CREATE TABLE a (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE b PARTITION OF a DEFAULT")
		}
		killAfter(d, 10_000)
		if *storeSamples != "" {
			must(t, os.CopyFS(filepath.Join(*storeSamples, string(server.Kind)), os.DirFS(d.state)))
		}
		if rest := d.catchUp().records(); len(rest) < 50_000 || len(rest) >= 60_000 {
			t.Errorf("the restart read %d rows", len(rest))
		}
	})
}
