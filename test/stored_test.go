package test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/plainrow/plainrow/internal/testenv"
)

var storeSamples = flag.String("store-samples", "", "write a state of each source into this folder, for a new format version")

// TestStoreSamples makes the states that every later release must open. Each is cut off in mid-snapshot, which is when it holds most.
func TestStoreSamples(t *testing.T) {
	t.Parallel()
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

// TestStoredMaskedOutput goes on from a convert of format 1 that was killed with masks in force and a file unfinished:
// from its directory, and from a state topic that holds the same files.
func TestStoredMaskedOutput(t *testing.T) {
	t.Parallel()
	const key = "../internal/transform/mask/testdata/format1.json"
	for _, inKafka := range []bool{false, true} {
		folder := t.TempDir()
		must(t, os.CopyFS(folder, os.DirFS("testdata/stored")))
		events, output := filepath.Join(folder, "events.jsonl"), filepath.Join(folder, "masked")
		first := contents(t, events)[0]
		must(t, os.WriteFile(events, []byte(first+strings.ReplaceAll(first, `"id":1`, `"id":2`)), 0o600))
		arguments := []string{"convert", events, "--to", "csv=" + output, "--mask-key", key, "--meta", "op"}
		if inKafka {
			broker, state := sharedKafka(t), filepath.Join(output, ".plainrow")
			_, err := kadm.NewClient(kafkaClient(t, broker)).CreateTopic(t.Context(), 1, 1, map[string]*string{"cleanup.policy": new("compact")}, "_plainrow.stored")
			must(t, err)
			files, err := os.ReadDir(state)
			must(t, err)
			for _, file := range files {
				text := contents(t, filepath.Join(state, file.Name()))[0]
				produce(t, broker, "_plainrow.stored", "file/"+file.Name()+"/0\t"+text[:10], "file/"+file.Name()+"/1\t"+text[10:])
			}
			must(t, os.RemoveAll(state))
			arguments = append(arguments, "--to", broker.URL(), "--name", "stored", "--new-outputs", "changes")
		}
		run(t, arguments...).expect()
		const header = "id,email,doc,op,raw_values,missing_columns,reread_columns\r\n"
		written := readDirectory(t, output)
		if got := unmask(t, key, written).stdout; strings.Contains(written, "@") || got != header+"1,a@example.com,{},c,,,\r\n"+header+"2,a@example.com,{},c,,,\r\n" {
			t.Errorf("in Kafka: %t; the files hold %q", inKafka, written)
		}
	}
}

// TestStoredSettings goes on from a state of format 2, whose settings are encrypted.
func TestStoredSettings(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	must(t, os.CopyFS(folder, os.DirFS("testdata/stored-settings")))
	arguments := []string{
		"convert", filepath.Join(folder, "events.jsonl"), "--state", filepath.Join(folder, "state"),
		"--mask-key", "../internal/transform/mask/testdata/format1.json", "--types", "id=integer", "--meta", "op",
	}
	run(t, arguments...).fails(1, "--where was 'id > 0'", "--decimals was 'string'")
	run(t, append(arguments, "--where", "id>0", "--decimals", "string")...).expect()
}
