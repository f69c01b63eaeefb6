//go:build peers

package test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// TestHiveReads has the real Hive run the generated statements, and read each of its formats through them.
func TestHiveReads(t *testing.T) {
	eachServer(t, oneMySQL, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec(`SET time_zone = '+00:00';
			CREATE TABLE t (id INT PRIMARY KEY, Price DECIMAL(38,10) COMMENT 'it''s; ${x} \\', wide DECIMAL(65,30), u BIGINT UNSIGNED, f FLOAT, is_on TINYINT, s VARCHAR(9),
			  b VARBINARY(4), born DATE, seen DATETIME(6), paid TIMESTAMP(3) NULL, opens TIME(1), labels SET('a','b')) CHARACTER SET utf8mb4;
			SET sql_mode = '';
			INSERT INTO t VALUES (1, 1234567890123456789012345678.0123456789, 0.000000000000000000000000000001, 18446744073709551615, 1.1, 1, '张 😀',
			  x'00ff', '1000-01-01', '1969-12-31 23:59:59.000001', '2024-03-10 02:30:00.120', '-838:59:58.5', 'a,b');
			INSERT INTO t (id, born) VALUES (2, '0000-00-00')`)
		const want = "1\t1234567890123456789012345678.0123456789\t0.000000000000000000000000000001\t18446744073709551615\t1.1\ttrue\t张 😀\t00FF\t1000-01-01\t" +
			"1969-12-31 23:59:59.000001\t2024-03-10 02:30:00.12\t-838:59:58.5\t[\"a\",\"b\"]\tr\tNULL\n" +
			"2\tNULL\tNULL\tNULL\tNULL\tNULL\tNULL\tNULL\tNULL\tNULL\tNULL\tNULL\tNULL\tr\t{\"born\":\"0000-00-00\"}\n"
		const query = "SELECT id, price, wide, u, f, is_on, s, hex(b), born, seen, paid, opens, labels, op, raw_values FROM t;"
		var script string
		for _, flags := range [][]string{{"--format", "avro"}, {"--format", "flat", "--decimals", "string"}, {"--format", "parquet"}} {
			flags = append(flags, "--to", filepath.Join(t.TempDir(), "it's; out"))
			d.deliver(flags...)
			statements := regexp.MustCompile(`(?m)^--.*`).ReplaceAllString(d.schema(append(flags, "--for", "hive")...), "")
			script += "CREATE DATABASE " + flags[1] + "_db; USE " + flags[1] + "_db;" + statements + query
		}
		if got := runHive(t, script); got != want+want+want {
			t.Errorf("Hive read\n%swant three times\n%s", got, want)
		}
	})
}

// TestHiveReadsOldRows has it read the fields of --include-before and --include-transactions.
func TestHiveReadsOldRows(t *testing.T) {
	eachServer(t, oneMySQL, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, Price DECIMAL(5,2), born DATE, paid TIMESTAMP NULL); SET sql_mode = '';" +
			"INSERT INTO t VALUES (1, 1.25, '0000-00-00', NULL)")
		var outputs [][]string
		for _, format := range []string{"avro", "flat", "parquet"} {
			flags := []string{"--format", format, "--to", t.TempDir(), "--include-before", "--include-transactions"}
			d.deliver(flags...)
			outputs = append(outputs, flags)
		}
		d.exec("UPDATE t SET Price = 2")
		var script string
		for _, flags := range outputs {
			d.deliver(flags...)
			statements := regexp.MustCompile(`(?m)^--.*`).ReplaceAllString(d.schema(append(flags, "--for", "hive")...), "")
			script += "CREATE DATABASE " + flags[1] + "_db; USE " + flags[1] + "_db;" + statements +
				"SELECT op, `before`.price, `before`.raw_values, changed_columns, source_transaction_last FROM t;"
		}
		const read, update = "r\tNULL\tNULL\tNULL\tNULL\n", "u\t1.25\t{\"born\":\"0000-00-00\"}\t[\"Price\"]\ttrue\n"
		if got := runHive(t, script); strings.Count(got, read) != 3 || strings.Count(got, update) != 3 {
			t.Errorf("Hive read\n%swant three times\n%s", got, read+update)
		}
	})
}

func runHive(t *testing.T, script string) string {
	jars, err := testenv.Jars("hiveql/pom.xml")
	must(t, err)
	source, err := filepath.Abs("hiveql/Peer.java")
	must(t, err)
	folder := t.TempDir()
	java := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-Duser.timezone=America/New_York", "-Djava.io.tmpdir="+folder,
		"--add-opens=java.base/java.net=ALL-UNNAMED", "-cp", jars, source, folder)
	var stderr strings.Builder
	java.Dir, java.Stderr = folder, &stderr
	java.Stdin = strings.NewReader(strings.NewReplacer("\n", " ", ";", "\n").Replace(script))
	output, err := java.Output()
	if err != nil {
		t.Fatalf("Hive: %v\n%s", err, stderr.String()[max(stderr.Len()-5000, 0):])
	}
	return string(output)
}
