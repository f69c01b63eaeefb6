//go:build peers

package test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/plainrow/plainrow/internal/source/offsets"
	"github.com/plainrow/plainrow/internal/testenv"
)

func TestCutoverFromDebezium(t *testing.T) {
	eachServer(t, func(k testenv.Kind) bool { return k != testenv.MariaDB }, cutOverFromDebezium)
	eachKind(t, func(k testenv.Kind) bool { return k == testenv.MySQL }, func(t *testing.T, kind testenv.Kind) {
		cutOverFromDebezium(t, ownServer(t, kind, append(kind.ReplicationOptions(1), "--binlog-transaction-compression=ON")...))
	})
}

// cutOverFromDebezium kills Debezium while two writers insert, and lets plainrow go on from its offset file.
func cutOverFromDebezium(t *testing.T, server *testenv.Server) {
	const writers, rowsAtOnce = 2, 50
	d := newDatabase(t, server)
	d.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (-1)")
	path := filepath.Join(t.TempDir(), "offsets.dat")
	// With small batches the offset lies inside a transaction, and the output is hardly ahead of it.
	debezium := startDebezium(d, "offset.storage=org.apache.kafka.connect.storage.FileOffsetBackingStore",
		"offset.storage.file.filename="+path, "offset.flush.interval.ms=0", "max.batch.size=7",
		"include.schema.changes=false", "converter.schemas.enable=false")
	debezium.awaitLog("Starting streaming")

	var transactions atomic.Int64
	var done atomic.Bool
	var group errgroup.Group
	for range writers {
		group.Go(func() error {
			for !done.Load() {
				first := (transactions.Add(1) - 1) * rowsAtOnce
				statements := "BEGIN;"
				for id := first; id < first+rowsAtOnce; id += 2 {
					statements += fmt.Sprintf("INSERT INTO t VALUES (%d), (%d);", id, id+1)
				}
				if err := server.Exec(d.name, statements+"COMMIT"); err != nil {
					return err
				}
			}
			return nil
		})
	}
	defer done.Store(true)

	debezium.awaitRecords(20 * rowsAtOnce)
	// Debezium rewrites its file in place, so a kill may leave half of it.
	debezium.await(func() bool {
		must(t, debezium.Process.Signal(syscall.SIGSTOP))
		data, _ := os.ReadFile(path) // it may not be there yet
		if _, err := offsets.Parse(data); err == nil {
			path += ".copy"
			must(t, os.WriteFile(path, data, 0o600))
			return true
		}
		must(t, debezium.Process.Signal(syscall.SIGCONT))
		return false
	})
	must(t, debezium.Process.Kill())
	<-debezium.exited

	flags := []string{"--start", "debezium:" + path}
	if server.Kind.IsPostgres() {
		name := fmt.Sprint("peer", peers)
		flags = append(flags, "--slot", name, "--publication", name)
		for *d.rows("SELECT count(*) FROM pg_replication_slots WHERE active AND slot_name = '" + name + "'")[0][0] != "0" {
			time.Sleep(5 * time.Millisecond)
		}
	}
	ours := d.catchUp(flags...).records()
	done.Store(true)
	must(t, group.Wait())
	ours = append(ours, d.catchUp(flags...).records()...)

	delivered := map[string]int{}
	for line := range strings.Lines(debezium.stdout.String()) {
		var event struct{ After record }
		if _, value, _ := strings.Cut(line, "\t"); json.Unmarshal([]byte(value), &event) == nil {
			delivered[event.After.text("id")]++
		}
	}
	theirs, repeats := len(delivered), 0
	for _, r := range ours {
		if delivered[r.text("id")]++; delivered[r.text("id")] > 1 {
			repeats++
		}
	}
	rows := d.rows("SELECT id FROM t")
	for _, row := range rows {
		if delivered[*row[0]] == 0 {
			t.Fatalf("the row %s is lost", *row[0])
		}
	}
	t.Logf("%d rows: %d from Debezium, %d from plainrow, %d from both", len(rows), theirs, len(ours), repeats)
	if len(delivered) != len(rows) || repeats > 2*rowsAtOnce || len(ours) == repeats {
		t.Errorf("%d rows were delivered, and %d of them twice", len(delivered), repeats)
	}
}
