//go:build peers

package test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// engineReads has a query engine read each table of a lake in a folder. It is a tableDestination's further reader.
type engineReads struct {
	*lake
	name string
	// command takes the folders of the tables, and prints what Serve.java would answer for each, as one line.
	command func(folders []string) *exec.Cmd
}

func (e engineReads) eachReader(_ []string, judge func(name string, tables tableSet)) {
	names := e.tableNames()
	var folders []string
	for _, name := range names {
		folders = append(folders, filepath.Join(e.folder, e.namespace, name))
	}
	lines := strings.Split(strings.TrimSpace(outputOf(e.t, e.command(folders))), "\n")
	content := lakeContent{}
	for i, name := range names {
		var answer lakeAnswer
		must(e.t, json.Unmarshal([]byte(lines[i]), &answer))
		content[name] = answer
	}
	judge(e.name, content)
}

func TestSparkReadsIceberg(t *testing.T) {
	jars, err := testenv.Jars("icebergspark/pom.xml")
	must(t, err)
	playIntoEngine(t, "Spark", func(folders []string) *exec.Cmd {
		arguments := []string{"-XX:TieredStopAtLevel=1", "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
			"--add-opens=java.base/java.nio=ALL-UNNAMED", "-cp", jars, "icebergspark/ReadTables.java"}
		spark := exec.Command("java", append(arguments, folders...)...)
		spark.Env = append(spark.Environ(), "SPARK_LOCAL_IP=127.0.0.1")
		return spark
	})
}

func TestClickHouseReadsIceberg(t *testing.T) {
	python, err := testenv.Python("chdb==4.4.*")
	must(t, err)
	playIntoEngine(t, "ClickHouse", func(folders []string) *exec.Cmd {
		return exec.Command(python, append([]string{"iceberg/clickhouse.py"}, folders...)...)
	})
}

// playIntoEngine has it read every type, and then a table with partitions, deletes and a history of DDL.
func playIntoEngine(t *testing.T, name string, command func([]string) *exec.Cmd) {
	eachServer(t, isLakeSource, func(t *testing.T, server *testenv.Server) {
		follow := func() *follower {
			m := newLakeMirror(newDatabase(t, server), inFolder)
			return newFollower(m.source, engineReads{m.lake, name, command})
		}
		follow().playValues()

		f := follow()
		f.useSettings("per-table: [{tables: t, partition-by: 'region, day(created), bucket(4, id)'}]")
		f.source.exec("CREATE TABLE t (id INT PRIMARY KEY, region VARCHAR(9), created DATE, v INT, gone INT);" +
			"INSERT INTO t VALUES " + numberedRows(100, "%d, 'east', '2024-01-01', 1, 1"))
		f.catchUp().expect()
		widen := map[bool]string{true: "CHANGE v w BIGINT", false: "ALTER v TYPE BIGINT"}[isMySQL(server.Kind)]
		f.source.exec("ALTER TABLE t DROP gone, ADD note TEXT, " + widen)
		f.source.exec("UPDATE t SET region = NULL, note = 'moved' WHERE id < 10; DELETE FROM t WHERE id > 89")
		f.sync()
	})
}
