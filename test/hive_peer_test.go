//go:build peers

package test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// startMetastore returns the URL of a real Hive Metastore. See hive/Metastore.java for the form of a table.
func startMetastore(t *testing.T, tables ...string) (string, *testenv.Daemon) {
	jars, err := testenv.Jars("hive/pom.xml")
	must(t, err)
	program, err := filepath.Abs("hive/Metastore.java")
	must(t, err)
	address, err := testenv.FreeAddress()
	must(t, err)
	_, port, _ := net.SplitHostPort(address)
	folder := t.TempDir()
	java := exec.Command("java", "-XX:TieredStopAtLevel=1", "-cp", jars, program, port, folder)
	java.Dir, java.Stdin = folder, strings.NewReader(strings.Join(tables, "\n"))
	daemon, err := testenv.StartDaemon(java, folder, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	t.Cleanup(func() { daemon.End(os.Kill) })
	must(t, err)
	return "hive://" + address, daemon
}

func TestPeerHiveMetastore(t *testing.T) {
	metastore, daemon := startMetastore(t,
		"ods\tods_users_df\tid|bigint|\tShown|tinyint|是否启用，0=否，1=是\tis_vip|int|0=普通，1=银卡，2=金卡\tlocked|string|0: off, 1: on\tlevel|tinyint|0=no, 1=yes\tdt|string|",
		"shop\torders\tid|bigint|\tPrice|decimal(10,2)|\tplaced|date|\tpaid_at|timestamp|\tseen_at|timestamp|\tshown|tinyint|是否启用，0=否，1=是\t"+
			"gift|boolean|\tnote|string|\ttags|array<struct<a:int>>|\tdt|date|")

	t.Run("run", func(t *testing.T) {
		eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
			d := newDatabase(t, server)
			d.exec(`CREATE TABLE Users (id INT PRIMARY KEY, SHOWN TINYINT, is_vip TINYINT, locked TINYINT COMMENT '0=open, 1=shut, 2=gone', level TINYINT);
				CREATE TABLE visits (id INT PRIMARY KEY, shown TINYINT, is_new TINYINT);
				INSERT INTO Users VALUES (1, 1, 1, 1, 3); INSERT INTO visits VALUES (1, 1, 1)`)
			flags := []string{"--catalog", metastore, "--catalog-tables", ".*=ods.ods_{table}_df", "--parallelism", "1"}
			d.catchUp(append(flags, "--tables", "users")...).expect(`{"SHOWN":true,"is_vip":1,"locked":1,"level":3}`)
			unknown := d.catchUp(flags...)
			if unknown.expect(`{"source_table":"visits","shown":1,"is_new":true}`); !strings.Contains(unknown.stderr, "looked_for=ods.ods_visits_df") {
				t.Errorf("the log does not name the table that the metastore lacks: %s", unknown.stderr)
			}
			d.exec("UPDATE Users SET SHOWN = 0")
			d.catchUp().expect(`{"SHOWN":false,"is_vip":1}`)
		})
	})

	event := func(row string) string {
		return `{"op":"c","after":` + row + `,"source":{"connector":"mysql","db":"Shop","table":"Orders"}}` + "\n"
	}
	t.Run("convert", func(t *testing.T) {
		convert := func(events string, flags ...string) result {
			return convertText(t, events, append(flags, "--catalog", metastore, "--trust-catalog", "price")...)
		}
		order := event(`{"id":1,"PRICE":"BM4=","placed":19724,"paid_at":1704164645120,"seen_at":"2024-01-02T03:04:05Z","shown":1,"gift":0,"note":"007","dt":19724,"other":"BM4="}`)
		const want = `{"id":1,"PRICE":12.30,"placed":"2024-01-02","paid_at":"2024-01-02T03:04:05.120","seen_at":"2024-01-02T03:04:05Z",` +
			`"shown":true,"gift":false,"note":"007","dt":"2024-01-02","other":"BM4="}`
		convertText(t, order, "--catalog", metastore).fails(1, "PRICE", "--trust-catalog")
		convert(order).fails(1, "paid_at", "timestamp-millis", "shop.orders")
		convert(order, "--types", "paid_at=timestamp-millis").expect(want)
		convert(order, "--time-precision-mode", "connect").expect(want)

		withSchema := `{"schema":{"fields":[{"field":"after","fields":[{"type":"string","field":"price"},{"type":"int16","field":"shown"}]}]},"payload":` +
			event(`{"price":"007","shown":0}`) + "}"
		convert(withSchema).expect(`{"price":"007","shown":false}`)

		unknown := convert(strings.ReplaceAll(event(`{"price":"BM4=","is_new":1}`), "Shop", "no such"))
		if unknown.expect(`{"price":"BM4=","is_new":true}`); !strings.Contains(unknown.stderr, `looked_for="no such.orders"`) {
			t.Errorf("the log does not name the table that the metastore lacks: %s", unknown.stderr)
		}
	})

	t.Run("lost on the way", func(t *testing.T) {
		p := prepare(t, "convert", "--catalog", metastore, "--trust-catalog", "price", "--dead-letter", filepath.Join(t.TempDir(), "dead"))
		input, err := p.StdinPipe()
		must(t, err)
		p.start()
		_, err = input.Write([]byte(event(`{"price":"BM4="}`)))
		must(t, err)
		p.awaitRecords(1)
		daemon.End(os.Kill)
		_, err = input.Write([]byte(strings.ReplaceAll(event(`{"price":"BM4="}`), "Orders", "returns")))
		must(t, errors.Join(err, input.Close()))
		if r := p.wait(); r.status != 1 || strings.Count(r.stdout, "\n") != 1 || !strings.Contains(r.stderr, "cannot reach the Hive Metastore") {
			t.Errorf("status %d: %s%s", r.status, r.stdout, r.stderr)
		}
	})
}
