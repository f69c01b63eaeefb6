package mysql

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/observe/status"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// fakeLog is the events of a server's log. It implements binlog.Packets.
type fakeLog struct {
	events [][]byte
	next   int
	number uint64
}

func (l *fakeLog) ReadEvent() (data []byte, more bool, err error) {
	if l.next == len(l.events) {
		return nil, false, io.EOF
	}
	l.next++
	return l.events[l.next-1], false, nil
}

func (l *fakeLog) ReadFragment() ([]byte, bool, error) { return l.ReadEvent() }

func (l *fakeLog) Buffered() bool { return l.next < len(l.events) }

// add leaves the event's end out, so that the stream counts it.
func (l *fakeLog) add(kind binlog.Type, body ...[]byte) {
	header := make([]byte, 19)
	header[0], header[4] = 1, byte(kind)
	event := slices.Concat(header, slices.Concat(body...))
	binary.LittleEndian.PutUint32(event[9:], uint32(len(event)))
	l.events = append(l.events, event)
}

func (l *fakeLog) query(sql string) {
	header := make([]byte, 13)
	header[8] = 1
	l.add(binlog.Query, header, []byte("d\x00"+sql))
}

// begin starts a transaction, or a lone statement.
func (l *fakeLog) begin(sql string) {
	l.number++
	l.add(binlog.GTID, make([]byte, 17), binary.LittleEndian.AppendUint64(nil, l.number))
	l.query(sql)
}

func (l *fakeLog) commit() { l.add(binlog.XID, make([]byte, 8)) }

// createOrders makes the table whose rows the log has.
const createOrders = "CREATE TABLE orders (id INT PRIMARY KEY, note VARCHAR(20), price DECIMAL(4,2), " +
	"placed DATETIME(3), paid TINYINT) CHARSET utf8mb4"

var ordersName = schema.Name{Database: "d", Table: "orders"}

type order struct {
	id   uint32
	note string
}

const (
	insertRows binlog.Type = 30
	updateRows binlog.Type = 31
	deleteRows binlog.Type = 32
)

// rows adds one statement. An update takes its rows in pairs.
func (l *fakeLog) rows(kind binlog.Type, orders ...order) {
	idAndFlags := []byte{1, 0, 0, 0, 0, 0, 0, 0}
	const columns = "\x05\x03\x0f\xf6\x12\x01" + "\x05\x50\x00\x04\x02\x03" + "\x1e"
	l.add(binlog.TableMapEvent, idAndFlags, []byte("\x01d\x00\x06orders\x00"+columns))
	body := []byte{2, 0, 5, 0x1f}
	if kind == updateRows {
		body = append(body, 0x1f)
	}
	for _, o := range orders {
		body = binary.LittleEndian.AppendUint32(append(body, 0), o.id)
		body = append(append(body, byte(len(o.note))), o.note...)
		body = append(body, "\x8c\x1e"+"\x99\xb2\x44\x31\x05\x04\xb0"+"\x01"...)
	}
	l.add(kind, idAndFlags, body)
}

// queriedOrders is the block that a snapshot's query would give.
func queriedOrders(t testing.TB, r *reader, changed overlay, orders ...order) *snapshotBlock {
	layout, err := r.caches.layouts.layout(ordersName, r.tables.definition(ordersName))
	must(t, err)
	result, err := layout.Result([]byte{
		binlog.TypeLong, binlog.TypeVarchar, binlog.TypeDecimal, binlog.TypeDateTime, binlog.TypeTiny,
	})
	must(t, err)
	block := &snapshotBlock{read: &snapshotRead{overlay: changed}, rows: snapshot.NewRowBlock(), result: result}
	for _, o := range orders {
		packet := binary.LittleEndian.AppendUint32([]byte{0}, o.id)
		packet = append(append(packet, byte(len(o.note))), o.note...)
		if !block.rows.Add(append(packet, "\x0512.30"+"\x07\xe8\x07\x01\x02\x03\x04\x05"+"\x01"...)) {
			t.Fatal("the block is full")
		}
	}
	return block
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// offlineReader captures the database d of a server that it cannot ask.
func offlineReader(emit func(source.Unit) error) *reader {
	options := source.Options{Board: &status.Board{}, Log: slog.New(slog.DiscardHandler)}
	r := newReader(New(context.Background(), Config{Database: "d"}, options), nil, emit)
	dialect := schema.Dialect{Database: "d", Version: 80400}
	r.session.server = &server{Dialect: dialect, variables: map[string]string{}}
	r.session.lookups.server.Store(r.session.server)
	r.follower.committer.router.comparer.paidAt = time.Now().AddDate(1, 0, 0) // which puts all comparisons off
	return r
}

// readAll follows what the log has gained, and hands it on.
func readAll(r *reader, log *fakeLog) error {
	if r.log.stream == nil {
		r.log.stream = binlog.NewStream(log)
	}
	for log.Buffered() {
		if err := r.follower.step(context.Background()); err != nil {
			return err
		}
	}
	return r.output.flush()
}

// recorder keeps what a reader hands on.
type recorder struct {
	// changes spells each, as in "c 1 note".
	changes []string
	tables  []*change.Table
	// checkpoints holds the count of changes before each.
	checkpoints []int
}

func (r *recorder) emit(unit source.Unit) error {
	if unit.Rows != nil {
		defer unit.Rows.Release()
		var batch change.Batch
		if err := unit.Rows.Decode(&batch); err != nil {
			return err
		}
		for _, c := range batch.Changes {
			r.add(c)
		}
	}
	if unit.Checkpoint != nil {
		r.checkpoints = append(r.checkpoints, len(r.changes))
	}
	return nil
}

func (r *recorder) add(c change.Change) {
	text := map[change.Op]string{
		change.Read: "r", change.Create: "c", change.Update: "u", change.Delete: "d", change.Truncate: "t",
	}[c.Op]
	if c.Row != nil {
		text += fmt.Sprintf(" %d %s", c.Row[0].Int, c.Row[1].Bytes)
	}
	if c.Tentative {
		text += "?"
	}
	r.changes = append(r.changes, text)
	r.tables = append(r.tables, c.Table)
}

func (r *recorder) expect(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(r.changes, want) {
		t.Errorf("got %q, want %q", r.changes, want)
	}
}

// withOrders returns a reader that has seen the table made.
func withOrders(t testing.TB, emit func(source.Unit) error) (*reader, *fakeLog) {
	r, log := offlineReader(emit), &fakeLog{}
	log.begin(createOrders)
	must(t, readAll(r, log))
	return r, log
}
