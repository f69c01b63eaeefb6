package test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/testenv"
)

// libraryConfig is the typed counterpart of catchUp's command line.
func (d *database) libraryConfig() plainrow.Config {
	host, portText, _ := net.SplitHostPort(d.server.Address)
	port, _ := strconv.Atoi(portText)
	server := plainrow.Server{System: plainrow.MySQL, Host: host, Port: uint16(port), User: testenv.User, Database: d.name}
	if d.server.Kind.IsPostgres() {
		server.System = plainrow.PostgreSQL
	}
	return plainrow.Config{Source: server.URL(), Password: testenv.Password, State: d.state, Until: plainrow.UntilCaughtUp, Log: slog.New(slog.DiscardHandler)}
}

func collectChanges[T any](t *testing.T, config plainrow.Config) (all []plainrow.Change[T]) {
	t.Helper()
	for c, err := range plainrow.Changes[T](t.Context(), config) {
		must(t, err)
		all = append(all, c)
	}
	return all
}

type product struct {
	ID       int64
	Name     string
	Price    json.Number
	IsActive bool
	HasStock int
	Made     time.Time
	Lasts    time.Duration
	Note     sql.Null[string]
	Photo    []byte
	Tags     []string
	Attrs    struct{ Litres json.Number }
	Expires  plainrow.Value[time.Time]
}

func TestLibraryGivesTypedChanges(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		types, values, never := strings.NewReplacer(), strings.NewReplacer(), "0000-00-00"
		if server.Kind.IsPostgres() {
			types, never = strings.NewReplacer("TINYINT", "smallint", "DATETIME", "timestamp", "BLOB", "bytea", "SET('a','b')", "text[]"), "infinity"
			values = strings.NewReplacer("x'00ff'", `'\x00ff'`, "'a,b'", "'{a,b}'", "SET sql_mode = '';", "")
		}
		d.exec(types.Replace(`CREATE TABLE products (id BIGINT PRIMARY KEY, name TEXT, price DECIMAL(30,2), is_active TINYINT, has_stock TINYINT,
			made DATETIME(6), lasts TIME, note TEXT, photo BLOB, tags SET('a','b'), attrs JSON, expires DATE)`))
		insert := func(id int) {
			d.exec(values.Replace(fmt.Sprintf(`SET sql_mode = ''; INSERT INTO products VALUES (%d, '茶壶', 1234567890123456789012345678.90, 1, 1,
				'2024-01-02 03:04:05.000006', '01:02:03', NULL, x'00ff', 'a,b', '{"litres": 1.5}', '%s')`, id, never)))
		}
		want := product{
			ID: 1, Name: "茶壶", Price: "1234567890123456789012345678.90", IsActive: true, HasStock: 1, Made: time.Date(2024, 1, 2, 3, 4, 5, 6000, time.UTC),
			Lasts: 3723 * time.Second, Photo: []byte{0, 255}, Tags: []string{"a", "b"}, Expires: plainrow.Value[time.Time]{State: change.Raw, Raw: never},
		}
		want.Attrs.Litres = "1.5"
		expect := func(c plainrow.Change[product], op change.Op, before, after *product) {
			t.Helper()
			if c.Op != op || !reflect.DeepEqual(c.Before, before) || !reflect.DeepEqual(c.After, after) || c.Table.Name != "products" || time.Since(c.Time) > time.Hour {
				t.Fatalf("got %v at %v: %+v to %+v\nwant %v: %+v to %+v", c.Op, c.Time, c.Before, c.After, op, before, after)
			}
			if op != change.Truncate && !reflect.DeepEqual(c.Key, &product{ID: want.ID, Expires: plainrow.Value[time.Time]{State: change.Missing}}) {
				t.Fatalf("the key is %+v", c.Key)
			}
		}
		insert(1)
		config := d.libraryConfig()
		expect(collectChanges[product](t, config)[0], change.Read, nil, &want)

		insert(2)
		d.exec("UPDATE products SET has_stock = 7 WHERE id = 2; DELETE FROM products WHERE id = 2; TRUNCATE products")
		for _, err := range plainrow.Changes[product](t.Context(), config) {
			must(t, err)
			break
		}
		type tooNarrow struct{ HasStock bool }
		err := plainrow.Read[tooNarrow](config).Each(t.Context(), func(plainrow.Change[tooNarrow]) error { return nil })
		if err == nil || !strings.Contains(err.Error(), "column has_stock") {
			t.Fatalf("7 as a bool: %v", err)
		}
		// The insert was handled, so it comes again only if it shared its unit with the update.
		changes := collectChanges[product](t, config)
		want.ID = 2
		updated := want
		updated.HasStock = 7
		if len(changes) == 4 {
			expect(changes[0], change.Create, nil, &want)
			changes = changes[1:]
		}
		before, deleted := &want, &updated
		if server.Kind.IsPostgres() {
			before, deleted = nil, nil
		}
		expect(changes[0], change.Update, before, &updated)
		expect(changes[1], change.Delete, deleted, nil)
		expect(changes[2], change.Truncate, nil, nil)
		if again := collectChanges[product](t, config); again != nil {
			t.Fatalf("%d changes came again", len(again))
		}
	})
}

func TestLibraryKeepsNestedArrays(t *testing.T) {
	t.Parallel()
	eachServer(t, testenv.Kind.IsPostgres, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec(`CREATE TABLE t (id int PRIMARY KEY, grid numeric[]); INSERT INTO t VALUES (1, '{{1.50,NULL},{3,4}}')`)
		config := d.libraryConfig()
		config.Meta = []string{"all"}
		row := collectChanges[plainrow.Row](t, config)[0].After
		grid, err := plainrow.Get[[][]sql.Null[string]](row, "grid")
		text, _ := json.Marshal(row)
		if got := fmt.Sprint(grid, err, " ", string(text)); got != `[[{1.50 true} { false}] [{3 true} {4 true}]] <nil> {"id":1,"grid":[[1.50,null],[3,4]]}` {
			t.Error(got)
		}
		if _, err := plainrow.Get[[][]string](row, "grid"); err == nil || !strings.Contains(err.Error(), "item 1: item 2: it is NULL") {
			t.Error(err)
		}
		d.exec("DELETE FROM t")
		if id, err := plainrow.Get[int64](collectChanges[plainrow.Row](t, config)[0].Details, "source_transaction_id"); id == 0 {
			t.Error("no transaction id:", err)
		}
	})
}

func TestLibraryChoosesDatabases(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		databases := []*database{newDatabase(t, server), newDatabase(t, server), newDatabase(t, server)}
		for _, d := range databases {
			d.exec("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a; INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)")
		}
		config := databases[0].libraryConfig()
		config.Source, config.Tables = server.URL(""), plainrow.TablesIn([]string{databases[0].name, databases[2].name}, "a")
		read := map[string]bool{}
		for _, c := range collectChanges[plainrow.Row](t, config) {
			read[c.Table.String()] = true
		}
		if !reflect.DeepEqual(read, map[string]bool{databases[0].name + ".a": true, databases[2].name + ".a": true}) {
			t.Error(read)
		}
	})
}

// After a break in the snapshot, the program's own copy has rows that its state has not counted.
func TestLibraryPutsItsCopyAndItsStateRightAfterABreak(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3), (4)")
		copied, count, stop := map[int]bool{}, 0, errors.New("stop")
		follow := func(ctx context.Context, stopAt int) error {
			return plainrow.Read[struct{ ID int }](d.libraryConfig()).WithState(&count).Each(ctx, func(c plainrow.Change[struct{ ID int }]) error {
				switch {
				case c.Op == change.Truncate:
					clear(copied)
					count = 0
				case c.Key.ID == stopAt:
					return stop
				case c.Op == change.Delete:
					delete(copied, c.Key.ID)
					count--
				default:
					copied[c.Key.ID] = true
					count++
				}
				return nil
			})
		}
		if err := follow(t.Context(), 3); !errors.Is(err, stop) || count != 0 {
			t.Fatal(count, err)
		}
		d.exec("DELETE FROM t WHERE id = 1")
		if err := follow(t.Context(), 0); err != nil || count != 3 || fmt.Sprint(copied) != "map[2:true 3:true 4:true]" {
			t.Fatal(count, copied, err)
		}
	})
}

// buildOutside builds the examples as a user would: in a module of their own, which can import nothing internal.
func buildOutside(t *testing.T) (programs string) {
	testenv.SkipIfShort(t)
	module := t.TempDir()
	checkout, err := filepath.Abs("..")
	must(t, err)
	sums, err := os.ReadFile("../go.sum")
	must(t, errors.Join(err, os.CopyFS(module, os.DirFS("../examples")), os.WriteFile(filepath.Join(module, "go.sum"), sums, 0o600)))
	for _, arguments := range [][]string{
		{"mod", "init", "example.com/shop"},
		{"mod", "edit", "-require=github.com/plainrow/plainrow@v0.0.0", "-replace=github.com/plainrow/plainrow=" + checkout},
		{"build", "-mod=mod", "-o", "bin/", "./..."},
	} {
		command := exec.Command("go", arguments...)
		command.Dir = module
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", arguments, err, output)
		}
	}
	return filepath.Join(module, "bin")
}

func TestLibraryServesAnotherModule(t *testing.T) {
	t.Parallel()
	programs := buildOutside(t)
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, rng := newDatabase(t, server), random(71)
		example := func(name string, arguments ...string) *process {
			p := prepare(t, append([]string{d.url()}, arguments...)...)
			p.Path = filepath.Join(programs, name)
			return p.start()
		}
		d.exec("CREATE TABLE orders (id BIGINT PRIMARY KEY, customer VARCHAR(50) NOT NULL, total DECIMAL(12,2) NOT NULL, shipped_at TIMESTAMP NULL)")
		if server.Kind.IsPostgres() {
			d.exec("ALTER TABLE orders REPLICA IDENTITY FULL")
		}
		d.exec("INSERT INTO orders VALUES (1, 'c1', 12.30, NULL)")
		orders := example("orders")
		orders.awaitRecords(1)
		audit, text := t.TempDir(), t.TempDir()
		example("plugins", "audit", audit).wait().expect()
		example("plugins", "text", text).wait().expect()
		d.exec("UPDATE orders SET total = 0.10")
		example("plugins", "audit", audit).wait().expect(`{"Column":"total","Key":{"id":1},"Value":0.10}`)
		if got := readDirectory(t, text); got != `r {"id":1,"customer":"c1","total":12.30,"shipped_at":null}`+"\n" {
			t.Errorf("the program's format has written %s", got)
		}
		d.exec("DELETE FROM orders")
		orders.awaitRecords(3)
		if r := orders.signal(os.Interrupt); r.status != 0 || r.stdout != "order 1: 12.30 for c1\norder 1: 0.10 for c1\norder 1 is gone\n" {
			t.Fatalf("status %d: %s%s", r.status, r.stdout, r.stderr)
		}

		d.exec("INSERT INTO orders VALUES (1, 'c1', 12.30, NULL)")
		for n := 1; n < 1<<15; n *= 2 {
			d.exec(fmt.Sprintf("INSERT INTO orders SELECT id + %d, CONCAT('c', id %% 7), total + 0.07, NULL FROM orders", n))
		}
		for range 8 {
			totals := example("totals", d.state)
			time.Sleep(time.Duration(rng.IntN(400)) * time.Millisecond)
			_ = totals.Process.Kill() // it may have caught up
			if r := totals.wait(); r.status > 0 {
				t.Fatal(r.stderr)
			}
			d.exec(fmt.Sprintf("UPDATE orders SET total = total + 0.01, customer = 'c%d' WHERE id %% 5 = %d; DELETE FROM orders WHERE id %% 50 = %d",
				rng.IntN(9), rng.IntN(5), rng.IntN(50)))
		}
		var want strings.Builder
		for _, row := range d.rows("SELECT customer, SUM(total) FROM orders GROUP BY customer ORDER BY customer") {
			fmt.Fprintln(&want, *row[0], *row[1])
		}
		if r := example("totals", d.state).wait(); r.stdout != want.String() {
			t.Fatalf("got\n%swant\n%s%s", r.stdout, &want, r.stderr)
		}
	})
}

type opFormat struct{}

func (opFormat) Extension() string { return ".txt" }

func (opFormat) Append(dst []byte, c plainrow.Change[plainrow.Row]) ([]byte, error) {
	return append(dst, c.Op.String()...), nil
}

func TestLibraryWritesItsOwnFormatToKafka(t *testing.T) {
	t.Parallel()
	kafka := sharedKafka(t)
	events := `{"op":"c","after":{"id":1,"op":2},"source":{"db":"d","table":"t"}} {"op":"d","before":{"id":1,"op":2},"source":{"db":"d","table":"t"}}`
	must(t, plainrow.RunWithFormat(t.Context(), plainrow.Events{
		Input:  plainrow.Input{Stdin: strings.NewReader(events), Key: []string{"id"}},
		Config: plainrow.Config{Name: "ownformat", To: []string{kafka.URL() + "?tombstones=true"}, Log: slog.New(slog.DiscardHandler)},
	}, opFormat{}))
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Address), kgo.ConsumeTopics("ownformat.d.t"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	must(t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []string
	for len(got) < 3 && ctx.Err() == nil {
		client.PollFetches(ctx).EachRecord(func(r *kgo.Record) { got = append(got, string(r.Key)+string(r.Value)) })
	}
	if fmt.Sprint(got) != `[{"id":1}c {"id":1}d {"id":1}]` {
		t.Error(got)
	}
}
