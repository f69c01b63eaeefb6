//go:build scale && linux

package test

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

type counter struct{ lines, bytes int }

func (c *counter) Write(p []byte) (int, error) {
	c.lines, c.bytes = c.lines+bytes.Count(p, []byte("\n")), c.bytes+len(p)
	return len(p), nil
}

// measure catches up, counts the records, and bounds the peak memory unless mostMB is 0.
func measure(d *database, what string, records, mostMB int, flags ...string) {
	var output counter
	p := prepare(d.t, append([]string{"run", d.url(), "--state", d.state, "--until", "caught-up"}, flags...)...)
	p.Stdout = &output
	began := time.Now()
	p.start().wait().expect()
	peak := int(p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
	d.t.Logf("%s: %d records, %d MB of output, %.1f s, peak %d MB", what, output.lines, output.bytes/1e6, time.Since(began).Seconds(), peak)
	if output.lines != records || mostMB > 0 && peak > mostMB {
		d.t.Errorf("%s: want %d records in at most %d MB", what, records, mostMB)
	}
}

func eachLargeServer(t *testing.T, applies func(testenv.Kind) bool, test func(*database)) {
	eachKind(t, applies, func(t *testing.T, kind testenv.Kind) {
		options := []string{"--innodb-buffer-pool-size=4G", "--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2", "--loose-innodb-redo-log-capacity=4G"}
		if !isMySQL(kind) {
			options = []string{"--shared_buffers=2GB", "--fsync=off", "--max_wal_size=8GB"}
		}
		d := newDatabase(t, ownServer(t, kind, options...))
		var thousand []string
		for n := range 1000 {
			thousand = append(thousand, fmt.Sprintf("(%d)", n))
		}
		d.exec("CREATE TABLE thousand (n INT PRIMARY KEY); INSERT INTO thousand VALUES " + strings.Join(thousand, ", "))
		test(d)
	})
}

func million(first int, value string) string {
	return fmt.Sprintf("INSERT INTO t SELECT %d + a.n * 1000 + b.n, %s FROM thousand a, thousand b ORDER BY 1;", first*1e6, value)
}

func TestScaleTransaction(t *testing.T) {
	eachLargeServer(t, anyKind, func(d *database) {
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, pad TEXT)")
		d.catchUp("--tables", "t").expect()
		d.exec("BEGIN;" + million(0, "REPEAT('x', 1075)") + million(1, "REPEAT('x', 1075)") + "COMMIT")
		measure(d, "one transaction of 2 GB", 2e6, 200, "--tables", "t")
		if d.server.Kind == testenv.MySQL {
			d.exec("SET binlog_transaction_compression = ON; UPDATE t SET pad = REPEAT(MD5(id), 34) WHERE id < 1000000")
			measure(d, "one compressed transaction of 2 GB", 1e6, 200, "--tables", "t")
		}
	})
}

func TestScaleTable(t *testing.T) {
	eachLargeServer(t, anyKind, func(d *database) {
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, pad TEXT)")
		for n := range 20 {
			d.exec(million(n, "CONCAT('row ', a.n, ' and ', b.n)"))
		}
		measure(d, "a table of 20 million rows", 20e6, 200, "--tables", "t")
	})
}

func TestScaleManyTables(t *testing.T) {
	eachLargeServer(t, anyKind, func(d *database) {
		const tables = 2000
		columns := "id INT PRIMARY KEY, is_active SMALLINT"
		for n := range 7 {
			columns += fmt.Sprintf(", name%d VARCHAR(40), amount%[1]d DECIMAL(12,2), day%[1]d DATE, count%[1]d INT", n)
		}
		if isMySQL(d.server.Kind) {
			columns = strings.Replace(columns, "SMALLINT", "TINYINT", 1)
		}
		var updates strings.Builder
		for n := range tables {
			d.exec(fmt.Sprintf("CREATE TABLE t%d (%s); INSERT INTO t%[1]d (id, is_active) SELECT n, 1 FROM thousand WHERE n < 100", n, columns))
			fmt.Fprintf(&updates, "UPDATE t%d SET is_active = 0;", n)
		}
		flags := []string{"--tables", `t\d+`, "--to", "-", "--to", d.t.TempDir()}
		measure(d, "the snapshot of 2,000 tables of 30 columns", 100*tables, 200, flags...)
		d.exec(updates.String())
		measure(d, "changes to 2,000 tables", 100*tables, 200, flags...)
	})
}

func TestScaleValue(t *testing.T) {
	eachLargeServer(t, anyKind, func(d *database) {
		columnType := "TEXT"
		if isMySQL(d.server.Kind) {
			columnType = "LONGTEXT"
		}
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, pad " + columnType + "); INSERT INTO t VALUES (1, REPEAT('abcd', 16 << 20))")
		measure(d, "a value of 64 MB in the snapshot", 1, 0, "--tables", "t")
		d.exec("INSERT INTO t VALUES (2, REPEAT('abcd', 16 << 20))")
		measure(d, "a value of 64 MB in the log", 1, 0, "--tables", "t")
	})
}

// TestScaleLogFile reads a log file past 4 GB, and starts at an offset past that.
func TestScaleLogFile(t *testing.T) {
	eachLargeServer(t, func(k testenv.Kind) bool { return k == testenv.MySQL }, func(d *database) {
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, pad LONGTEXT) ENGINE BLACKHOLE; CREATE TABLE small (id INT PRIMARY KEY)")
		d.catchUp("--tables", "t|small").expect()
		d.exec("INSERT INTO t SELECT n, REPEAT('x', 4400000) FROM thousand")
		d.exec("INSERT INTO small VALUES (1)")
		var past string
		for _, file := range d.rows("SHOW BINARY LOGS") {
			if size, _ := strconv.Atoi(*file[1]); size > 1<<32 {
				events := d.rows("SHOW BINLOG EVENTS IN '" + *file[0] + "'")
				past = *file[0] + ":" + *events[len(events)-1][1]
			}
		}
		if past == "" {
			d.t.Fatal("no log file is past 4 GB")
		}
		measure(d, "a log file past 4 GB", 1001, 200, "--tables", "t|small")
		p := start(d.t, "run", d.url(), "--start", "position:"+past)
		p.awaitRecords(1)
		p.signal(os.Interrupt).expect(`{"id":1,"source_table":"small"}`)
	})
}
