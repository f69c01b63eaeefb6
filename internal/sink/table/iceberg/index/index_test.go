package index

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/base/kvstore"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openStore(t testing.TB, home string) *Store {
	t.Helper()
	s, err := Open(home)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func read(t testing.TB, x *Index) *Cursor {
	t.Helper()
	c, err := x.Read()
	must(t, err)
	return c
}

func numberKey(dst []byte, n int) []byte { return binary.BigEndian.AppendUint64(dst[:0], uint64(n)) }

func fill(t testing.TB, x *Index, count int) {
	t.Helper()
	var key []byte
	for n := range count {
		key = numberKey(key, n)
		if err := x.Put(key, Location{1, uint32(n)}); err != nil {
			t.Fatal(err)
		}
	}
	must(t, x.Flush())
}

func content(t *testing.T, c *Cursor, prefix []byte) map[string]Location {
	t.Helper()
	found := map[string]Location{}
	var keys []string
	must(t, c.Scan(prefix, func(key []byte, location Location) bool {
		found[string(key)] = location
		keys = append(keys, string(key))
		return true
	}))
	if !slices.IsSorted(keys) || len(keys) != len(found) {
		t.Fatal("the keys do not ascend")
	}
	return found
}

func count(t *testing.T, x *Index) int {
	t.Helper()
	c := read(t, x)
	defer c.Close()
	return len(content(t, c, nil))
}

// model is what the indexes of a store should hold.
type model struct {
	*testing.T
	random *rand.Rand
	home   string
	store  *Store
	tables map[string]map[string]Location
}

func (m *model) key(longest int) []byte {
	key := make([]byte, m.random.IntN(longest+1))
	for i := range key {
		key[i] = []byte{0, 1, 'a', 0xfe, 0xff}[m.random.IntN(5)]
	}
	return key
}

func (m *model) change(table string, times int) {
	x := m.store.Index(table)
	for range times {
		key := m.key(6)
		if m.random.IntN(3) == 0 {
			must(m, x.Delete(key))
			delete(m.tables[table], string(key))
			continue
		}
		location := Location{m.random.Uint32(), m.random.Uint32()}
		must(m, x.Put(key, location))
		m.tables[table][string(key)] = location
	}
}

func (m *model) clear(table string) {
	prefix := m.key(2)
	must(m, m.store.Index(table).Clear(prefix))
	maps.DeleteFunc(m.tables[table], func(key string, _ Location) bool { return strings.HasPrefix(key, string(prefix)) })
}

// check changes the index under the cursor, which must not see that.
func (m *model) check(table string) {
	c := read(m, m.store.Index(table))
	defer c.Close()
	want := maps.Clone(m.tables[table])
	m.change(table, 20)
	m.clear(table)

	keys := make([][]byte, 300)
	for i := range keys {
		keys[i] = m.key(6)
	}
	slices.SortFunc(keys[:200], bytes.Compare)
	for _, key := range keys {
		got, found, err := c.Find(key)
		must(m, err)
		if location, exists := want[string(key)]; got != location || found != exists {
			m.Fatalf("%x is at %v, %t, and not at %v, %t", key, got, found, location, exists)
		}
	}
	prefix := m.key(2)
	maps.DeleteFunc(want, func(key string, _ Location) bool { return !strings.HasPrefix(key, string(prefix)) })
	if got := content(m.T, c, prefix); !maps.Equal(got, want) {
		m.Fatalf("%d keys have the prefix %x, and not %d", len(got), prefix, len(want))
	}
}

func (m *model) reopen(unstamped string) {
	for table := range m.tables {
		must(m, m.store.Index(table).Flush())
		m.store.Index(table).SetStamp([]byte("of " + table))
	}
	m.change(unstamped, 1)
	clear(m.tables[unstamped])
	must(m, m.store.Close())
	m.store = openStore(m, m.home)
	for table, want := range m.tables {
		x := m.store.Index(table)
		if isKept := string(x.Stamp()) == "of "+table; isKept == (table == unstamped) {
			m.Fatalf("%q has the stamp %q", table, x.Stamp())
		}
		if got := count(m.T, x); got != len(want) {
			m.Fatalf("%q has %d keys, and not %d", table, got, len(want))
		}
	}
}

func TestIndexesAgreeWithMaps(t *testing.T) {
	names := []string{"", "a", "a\xff"}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{T: t, random: rand.New(rand.NewPCG(seed, 0)), home: t.TempDir()}
			m.tables = map[string]map[string]Location{names[0]: {}, names[1]: {}, names[2]: {}}
			m.store = openStore(t, m.home)
			for range 150 {
				table := names[m.random.IntN(len(names))]
				switch step := m.random.IntN(20); {
				case step == 0:
					m.reopen(table)
				case step < 3:
					m.change(table, 25_000)
				case step < 5:
					m.clear(table)
				case step < 12:
					m.check(table)
				default:
					m.change(table, 200)
				}
			}
		})
	}
}

func TestThousandsOfTablesShareOneBound(t *testing.T) {
	s := openStore(t, t.TempDir())
	const tables, keys = 2000, 100
	key := make([]byte, 100)
	for n := range tables * keys {
		numberKey(key, n)
		must(t, s.Index(fmt.Sprint(n%tables)).Put(key, Location{}))
		if s.gathered > maxGathered {
			t.Fatalf("%d bytes have gathered", s.gathered)
		}
	}
	for table := range tables {
		if got := count(t, s.Index(fmt.Sprint(table))); got != keys {
			t.Fatalf("table %d has %d keys", table, got)
		}
	}
	if s.gathered != 0 {
		t.Errorf("%d bytes are left", s.gathered)
	}
}

// closedStore makes a store with one large index, and returns its folder.
func closedStore(t *testing.T, home string) string {
	t.Helper()
	s := openStore(t, home)
	fill(t, s.Index("t"), 50_000)
	s.Index("t").SetStamp(bytes.Repeat([]byte("s"), 300_000))
	must(t, s.Close())
	return s.path
}

func requireFresh(t *testing.T, home string) {
	t.Helper()
	x := openStore(t, home).Index("t")
	if x.Stamp() != nil || count(t, x) != 0 {
		t.Error("the old index is trusted")
	}
}

func TestAStampDoesNotOutliveACrashOrReachASecondProcess(t *testing.T) {
	home, afterCrash := t.TempDir(), t.TempDir()
	closedStore(t, home)
	if stamp := openStore(t, home).Index("t").Stamp(); len(stamp) != 300_000 {
		t.Fatalf("the stamp has %d bytes", len(stamp))
	}
	must(t, os.CopyFS(afterCrash, os.DirFS(home)))
	requireFresh(t, afterCrash)
	requireFresh(t, home)
	if left := kvstore.Folders(afterCrash); len(left) != 1 {
		t.Errorf("there are the stores %q", left)
	}
}

func TestAStoreThatIsDamagedIsReplaced(t *testing.T) {
	for _, pattern := range []string{stampsFile, "MANIFEST-*", "*.sst"} {
		home := t.TempDir()
		paths, _ := filepath.Glob(filepath.Join(closedStore(t, home), pattern))
		for _, path := range paths {
			info, err := os.Stat(path)
			must(t, err)
			must(t, os.Truncate(path, info.Size()-3))
		}
		requireFresh(t, home)
	}
}

func TestDamageThatShowsLaterIsAnError(t *testing.T) {
	home := t.TempDir()
	paths, _ := filepath.Glob(filepath.Join(closedStore(t, home), "*.sst"))
	data, err := os.ReadFile(paths[0])
	must(t, err)
	data[len(data)/2] ^= 1
	must(t, os.WriteFile(paths[0], data, 0o600))

	s := openStore(t, home)
	c := read(t, s.Index("t"))
	for n := 0; err == nil; n++ {
		var found bool
		_, found, err = c.Find(numberKey(nil, n))
		if !found && err == nil {
			t.Fatalf("key %d is lost in silence", n)
		}
	}
	c.Close()
	s.Index("t").SetStamp([]byte("stamp"))
	if !strings.Contains(err.Error(), "run again") || s.Index("t").Put(nil, Location{}) == nil || s.Close() == nil {
		t.Errorf("the store goes on after: %v", err)
	}
	requireFresh(t, home)
}

func TestHomeIsPrivateAndCanBeRemoved(t *testing.T) {
	spill := t.TempDir()
	home := Home(spill, "iceberg=./lake")
	if found, err := Remove(home); found || err != nil || home == Home(spill, "iceberg=./other") {
		t.Fatalf("%s: %t, %v", home, found, err)
	}
	info, err := os.Stat(closedStore(t, home))
	must(t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("the mode is %v", info.Mode())
	}
	s := openStore(t, home)
	if found, err := Remove(home); found || err != nil {
		t.Fatalf("while it is open: %t, %v", found, err)
	}
	must(t, s.Close())
	found, err := Remove(home)
	if left, _ := os.ReadDir(spill); !found || err != nil || len(left) > 0 {
		t.Errorf("%t, %v, and %v is left", found, err, left)
	}
}

const flushKeys = 100_000

// upsert looks for each key and then puts it, as a batch of changes does.
func upsert(b *testing.B, x *Index, numbers []int) {
	c := read(b, x)
	defer c.Close()
	var key []byte
	for _, n := range numbers {
		key = numberKey(key, n)
		if _, _, err := c.Find(key); err != nil {
			b.Fatal(err)
		}
		if err := x.Put(key, Location{2, uint32(n)}); err != nil {
			b.Fatal(err)
		}
	}
	must(b, x.Flush())
}

func benchmarkFlushes(b *testing.B, x *Index, next func() int) {
	const flushes = 30
	numbers := make([]int, flushKeys)
	for b.Loop() {
		for range flushes {
			for i := range numbers {
				numbers[i] = next()
			}
			slices.Sort(numbers)
			upsert(b, x, numbers)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*flushes*flushKeys), "ns/key")
}

func BenchmarkAscending(b *testing.B) {
	last := 0
	benchmarkFlushes(b, openStore(b, b.TempDir()).Index("t"), func() int { last++; return last })
}

func BenchmarkRandom(b *testing.B) {
	const keys = 20_000_000
	x := openStore(b, b.TempDir()).Index("t")
	fill(b, x, keys)
	benchmarkFlushes(b, x, func() int { return rand.IntN(keys) })
}
