package test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

var lakeCommits = flag.Int("lake-commits", 400, "the commits after which a lake's files must still be few")

func (a lakeAnswer) paths() (paths []string) {
	for _, file := range a.Files {
		paths = append(paths, file.Path)
	}
	slices.Sort(paths)
	return paths
}

// TestLakeEvolvesByFieldID takes MySQL, where none of these changes makes plainrow read a row again.
func TestLakeEvolvesByFieldID(t *testing.T) {
	t.Parallel()
	eachLakePlace(t, func(t *testing.T, place lakePlace) {
		m := newLakeMirror(newDatabase(t, servers.Borrow(t, testenv.MySQL)), place)
		m.source.exec("CREATE TABLE t (id INT PRIMARY KEY, a INT COMMENT 'it''s 键', b INT, c DECIMAL(9,2), gone INT);" +
			"INSERT INTO t VALUES (1, 1, -2, -3.25, 4), (2, 5, 6, 7.5, 8)")
		m.sync()
		before, files := m.read("t").Columns, m.describe("t").paths()

		m.source.exec("ALTER TABLE t CHANGE a b BIGINT COMMENT 'it''s 键', CHANGE b a INT; ALTER TABLE t MODIFY c DECIMAL(30,2) COMMENT 'new';" +
			"ALTER TABLE t DROP gone; ALTER TABLE t ADD d INT")
		m.follow()
		after := m.read("t").Columns
		want := []lakeField{
			before[0], {before[1].ID, "b", "long", "it's 键"}, {before[2].ID, "a", "int", ""}, {before[3].ID, "c", "decimal(30, 2)", "new"},
		}
		if len(after) != 5 || !slices.Equal(after[:4], want) || after[4].ID <= before[4].ID {
			t.Errorf("the fields were %v, and are %v", before, after)
		}
		if got := m.describe("t").paths(); !slices.Equal(got, files) {
			t.Errorf("the files were %v, and are %v", files, got)
		}

		m.source.exec("UPDATE t SET b = 9000000000 WHERE id = 1")
		m.follow()
	})
}

func TestLakeHasItsPartitions(t *testing.T) {
	t.Parallel()
	eachLakePlace(t, func(t *testing.T, place lakePlace) {
		m := newLakeMirror(newDatabase(t, servers.Borrow(t, testenv.Postgres)), place)
		m.useSettings(`per-table: [{tables: [events], partition-by: "region, day(created), bucket(4, id)"}]`)
		m.source.exec("CREATE TABLE events (id INT PRIMARY KEY, region TEXT, created TIMESTAMPTZ);" +
			"INSERT INTO events VALUES " + numberedRows(100, "%d, 'east', '2024-01-01 23:00:00-05'"))
		m.sync()
		m.source.exec("UPDATE events SET region = 'west' WHERE id < 20")
		m.follow()

		described, partitions := m.describe("events"), map[string]bool{}
		for _, file := range described.Files {
			partitions[file.Partition] = true
			if !strings.Contains(file.Partition, "=2024-01-02/") || file.Content == "EQUALITY_DELETES" {
				t.Errorf("it has the file %v", file)
			}
		}
		want := []string{"identity region", "day created", "bucket[4] id"}
		if !slices.Equal(described.Partitioning, want) || len(partitions) != 8 {
			t.Errorf("it is partitioned by %q, into %v", described.Partitioning, partitions)
		}
	})
}

// TestLakeStopsForWhatOthersHaveDone requires that a table is never left wrong in silence, running or not.
func TestLakeStopsForWhatOthersHaveDone(t *testing.T) {
	t.Parallel()
	eachLakePlace(t, func(t *testing.T, place lakePlace) {
		m := newLakeMirror(newDatabase(t, servers.Borrow(t, testenv.Postgres)), place)
		m.flags = []string{"--commit-every", "50ms"}
		m.source.exec("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES " + numberedRows(50, "%d, 0"))
		m.catchUp().expect()
		m.catchUp("--name", "second").fails(1, ".t")

		change := func() { m.source.exec("UPDATE t SET v = v + 1 WHERE id = 1") }
		rollBack := func() {
			snapshots := m.describe("t").Snapshots
			for snapshots[len(snapshots)-1].Operation == "replace" { // to undo a compaction would change no row
				snapshots = snapshots[:len(snapshots)-1]
			}
			m.ask(javaIceberg, lakeRequest{Action: "roll-back", Table: "t", Snapshot: snapshots[len(snapshots)-2].ID})
		}
		mend := func() {
			m.catchUp().fails(1, ".t", "again")
			m.catchUp("--resnapshot", "t").expect()
			change()
			m.follow()
		}
		change()
		m.follow()
		rollBack()
		mend()

		for _, meddle := range []func(){rollBack, func() { m.exec("drop t") }} {
			p := m.start()
			change()
			m.awaitEqual(p)
			meddle()
			change()
			p.await(func() bool { return !p.running() })
			p.wait().fails(1, ".t")
			mend()
		}
	})
}

// TestLakeStaysBounded also reads each snapshot that is kept, and one that a tag has kept from the start.
func TestLakeStaysBounded(t *testing.T) {
	t.Parallel()
	const rows = 500
	m := newLakeMirror(newDatabase(t, servers.Borrow(t, testenv.Postgres)), inFolder)
	m.source.exec("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES " + numberedRows(rows, "%d, 0"))
	m.catchUp().expect()
	m.exec("tag t first")
	tagged, original := m.describe("t").Snapshots, m.read("t")

	db, err := m.source.server.Open(m.source.name)
	must(t, err)
	defer func() { must(t, db.Close()) }()
	rng := random(0)
	transfer := func() {
		_, err := db.Exec(fmt.Sprintf("UPDATE t SET v = v - 1 WHERE id = %d; UPDATE t SET v = v + 1 WHERE id = %d", rng.IntN(rows), rng.IntN(rows)))
		must(t, err)
	}
	commitUpTo := func(p *process, count int) {
		for m.commits("t") < count {
			before := m.version("t")
			transfer()
			p.await(func() bool { return m.version("t") != before })
		}
		p.signal(os.Interrupt).expect()
	}
	commitUpTo(m.start("--commit-every", "1ms", "--keep-snapshots", "500ms"), *lakeCommits)
	m.requireEqual()
	described := m.describe("t")
	for _, snapshot := range described.Snapshots {
		content := m.ask(javaIceberg, lakeRequest{Action: "read", Table: "t", Snapshot: snapshot.ID})
		if problem := imbalance(content.textRows(), "v", rows); problem != "" {
			t.Errorf("snapshot %d has %s", snapshot.ID, problem)
		}
	}
	t.Logf("%d snapshots are kept; the last has %d files in %d manifests", len(described.Snapshots), len(described.Files), described.Manifests)
	if len(described.Files) > 100 || described.Manifests > 100 {
		t.Error("these are too many")
	}

	// How many snapshots half a second holds depends on the machine, so the files are counted without them.
	time.Sleep(500 * time.Millisecond)
	commitUpTo(m.start("--commit-every", "1ms", "--keep-snapshots", "1ms"), m.commits("t")+5)
	for _, folder := range []string{m.namespace, "_plainrow", ".plainrow"} {
		files, bytes := folderSize(t, filepath.Join(m.folder, folder))
		t.Logf("%s has %d files of %d bytes in all", folder, files, bytes)
		if files > 250 || bytes > 20e6 {
			t.Error("these are too many")
		}
	}
	for _, reader := range lakeReaders {
		content := m.ask(reader, lakeRequest{Action: "read", Table: "t", Snapshot: tagged[len(tagged)-1].ID})
		columns := []servedColumn{{name: "id"}, {name: "v"}}
		if !maps.Equal(countRows(content.textRows(), columns), countRows(original.textRows(), columns)) {
			t.Errorf("%s sees other rows under the tag", reader.name)
		}
	}
	m.requireEqual()
}

// version is the number of the present metadata of a table in a folder.
func (l *lake) version(table string) string {
	hint, err := os.ReadFile(filepath.Join(l.folder, l.namespace, table, "metadata", "version-hint.text"))
	must(l.t, err)
	return strings.TrimSpace(string(hint))
}

// commits is the last sequence number of a table in a folder.
func (l *lake) commits(table string) int {
	content, err := os.ReadFile(filepath.Join(l.folder, l.namespace, table, "metadata", "v"+l.version(table)+".metadata.json"))
	must(l.t, err)
	var metadata struct {
		Sequence int `json:"last-sequence-number"`
	}
	must(l.t, json.Unmarshal(content, &metadata))
	return metadata.Sequence
}

// imbalance describes what is wrong with rows between which amounts were only moved. It is empty if nothing is.
func imbalance(rows []textRow, column string, count int) string {
	ids, sum := map[string]bool{}, 0
	for _, row := range rows {
		var amount int
		if _, err := fmt.Sscan(row[column], &amount); err != nil {
			return fmt.Sprint("the row ", row)
		}
		ids[row["id"]] = true
		sum += amount
	}
	if len(rows) != count || len(ids) != count || sum != 0 {
		return fmt.Sprintf("%d rows with %d keys and the sum %d", len(rows), len(ids), sum)
	}
	return ""
}
