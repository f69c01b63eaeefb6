package bucket

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/s3"
	"github.com/plainrow/plainrow/internal/format/compression"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/contract"
)

var servers testenv.Pool

func TestMain(m *testing.M) {
	flag.Parse()
	m.Run()
	if err := servers.Close(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// place is an empty prefix.
type place struct {
	t       *testing.T
	address string
	options sink.Options
}

func newPlace(t *testing.T) *place {
	servers.Seaweed(t).SetEnv(t)
	return &place{t, "s3://" + testenv.SeaweedBucket + "/" + rand.Text(), sink.Options{
		Name: "test", Format: contract.Format, Timeout: time.Minute, SpillDir: t.TempDir(),
		FileSize: 1 << 30, FileAge: time.Hour,
	}}
}

func (p *place) destination() *Destination {
	destination, err := Parse(p.address, p.options)
	must(p.t, err)
	return destination.(*Destination)
}

func (p *place) session() *sink.Session {
	session := &sink.Session{Log: slog.New(slog.DiscardHandler)}
	p.t.Cleanup(session.Close)
	return session
}

func (p *place) home() state.Home {
	home, err := p.destination().Home(p.t.Context(), p.session())
	must(p.t, err)
	return home
}

func (p *place) connect() sink.Connection {
	connection, err := p.destination().Connect(p.t.Context(), p.session())
	must(p.t, err)
	return connection
}

// open starts a process from a checkpoint.
func (p *place) open(share json.RawMessage) sink.Writer {
	w, err := p.connect().Open(p.t.Context(), &sink.Run{State: state.State{Pipeline: "one"}})
	must(p.t, err)
	p.t.Cleanup(func() { must(p.t, w.Close()) })
	must(p.t, w.Restore(p.t.Context(), share))
	return w
}

// objects returns the content of those under a prefix, in the order of their names.
func (p *place) objects(prefix string) (contents []string) {
	d := p.destination()
	client, err := d.client()
	must(p.t, err)
	for object, err := range client.List(p.t.Context(), d.root.Join(prefix)) {
		must(p.t, err)
		content, _, err := client.Get(p.t.Context(), object.Location)
		must(p.t, err)
		if strings.HasSuffix(object.Key, ".gz") {
			reader, err := gzip.NewReader(bytes.NewReader(content))
			must(p.t, err)
			content, err = io.ReadAll(reader)
			must(p.t, err)
		}
		contents = append(contents, string(content))
	}
	return contents
}

func (p *place) requireFiles(want ...string) {
	p.t.Helper()
	if got := p.objects("db."); !slices.Equal(got, want) {
		p.t.Fatalf("the files hold %.100q, not %.100q", got, want)
	}
}

// through sends the requests of later processes through a handler, which may pass them on.
func (p *place) through(handle func(w http.ResponseWriter, r *http.Request, store http.Handler)) {
	target, err := url.Parse(servers.Seaweed(p.t).Endpoint())
	must(p.t, err)
	store := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, store) }))
	p.t.Cleanup(server.Close)
	p.address += "?endpoint=" + server.URL
}

func write(t *testing.T, w sink.Writer, table string, seq int64, text string) {
	layout := &record.Layout{Table: &change.Table{Database: "db", Name: table}}
	runs := []record.Run{{Layout: layout, FirstSeq: seq, End: len(text)}}
	must(t, w.Write(t.Context(), &record.Set{Data: []byte(text), Runs: runs}))
}

func checkpoint(t *testing.T, w sink.Writer) json.RawMessage {
	t.Helper()
	share, err := w.Prepare(t.Context())
	must(t, err)
	must(t, w.Publish(t.Context()))
	return share
}

func requireError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("the error lacks %q: %v", words, err)
	}
}

func TestWriterContract(t *testing.T) {
	for name, adjust := range map[string]func(*sink.Options){
		"files that grow":       func(o *sink.Options) { o.Compression = compression.Gzip },
		"a file for each write": func(o *sink.Options) { o.FileSize = 1 },
	} {
		t.Run(name, func(t *testing.T) {
			contract.Writer(t, func(t *testing.T) contract.Output {
				p := newPlace(t)
				adjust(&p.options)
				visible := func() []int { return contract.IDs(t, []byte(strings.Join(p.objects("db.t/"), ""))) }
				return contract.Output{Destination: p.destination(), Visible: visible}
			})
		})
	}
}

func TestHomeContract(t *testing.T) {
	contract.Home(t, func(t *testing.T) contract.Place { return newPlace(t).home })
}

func TestOnlyOneOfRacingProcessesKeepsTheState(t *testing.T) {
	p := newPlace(t)
	var racing sync.WaitGroup
	leases := make([]state.Lease, 6)
	for i := range leases {
		home := p.home()
		racing.Go(func() {
			var err error
			if leases[i], err = home.Take(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	racing.Wait()
	holders := 0
	for _, lease := range leases {
		if lease != nil && lease.Commit() == nil {
			holders++
		}
	}
	if holders != 1 {
		t.Errorf("%d processes can commit", holders)
	}
}

func TestACheckpointIsOnePieceAndNoFile(t *testing.T) {
	const tables = 100
	p := newPlace(t)
	first := p.open(nil)
	var share json.RawMessage
	for round := range 3 {
		for n := range tables {
			write(t, first, fmt.Sprint("t", n), int64(round*tables+n), fmt.Sprint(round))
		}
		share = checkpoint(t, first)
	}
	p.requireFiles()
	if pieces := p.objects(piecesFolder); len(pieces) != 3 {
		t.Errorf("3 checkpoints made %d pieces", len(pieces))
	}

	second := p.open(share)
	checkpoint(t, second)
	p.requireFiles(slices.Repeat([]string{"012"}, tables)...)
	if last := checkpoint(t, second); last != nil || p.objects(piecesFolder) != nil {
		t.Errorf("pieces are left, or the share %s", last)
	}
}

func TestAFencedProcessDoesNoHarm(t *testing.T) {
	p := newPlace(t)
	p.options.FileSize = 4
	fenced := p.open(nil)
	write(t, fenced, "a", 1, "full")
	write(t, fenced, "b", 2, "x")
	stored, err := fenced.Prepare(t.Context())
	must(t, err)

	heir := p.open(stored)
	write(t, heir, "b", 3, "y")
	stored = checkpoint(t, heir)

	// It goes on as far as the save that fails. Another one has paused before its first step.
	must(t, fenced.Publish(t.Context()))
	write(t, fenced, "b", 3, "wrong")
	_, err = fenced.Prepare(t.Context())
	must(t, err)
	p.open(nil)

	last := p.open(stored)
	checkpoint(t, last)
	checkpoint(t, last)
	p.requireFiles("full", "x", "y")
	if left := p.objects(piecesFolder); left != nil {
		t.Errorf("%d pieces are left", len(left))
	}
}

func TestEachWriteBearsTheLossOfItsAnswer(t *testing.T) {
	p := newPlace(t)
	var losing atomic.Bool
	var seen sync.Map
	p.through(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		request := r.Method + r.URL.Path + r.Header.Get("X-Amz-Content-Sha256")
		if _, again := seen.LoadOrStore(request, true); again || !losing.Load() {
			store.ServeHTTP(w, r)
			return
		}
		store.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
	})
	p.options.FileSize = 1
	d, session := p.destination(), p.session()
	home, err := d.Home(t.Context(), session)
	must(t, err)
	lease, err := home.Take(t.Context())
	must(t, err)
	connection, err := d.Connect(t.Context(), session)
	must(t, err)
	w, err := connection.Open(t.Context(), &sink.Run{State: state.State{Pipeline: "one"}})
	must(t, err)

	losing.Store(true)
	must(t, w.Restore(t.Context(), nil))
	for seq, text := range []string{"one", "two"} {
		write(t, w, "t", int64(seq), text)
		checkpoint(t, w)
		must(t, lease.Commit())
	}
	p.requireFiles("one", "two")
	must(t, w.Close())
}

func TestAStopWhileTheStoreIsDownIsAFailure(t *testing.T) {
	p := newPlace(t)
	ctx, stop := context.WithCancel(t.Context())
	var failuresLeft atomic.Int32
	p.through(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if failuresLeft.Load() == 0 {
			store.ServeHTTP(w, r)
			return
		}
		if failuresLeft.Add(-1) == 1 {
			stop()
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	w := p.open(nil)
	failuresLeft.Store(4)
	if _, err := w.Prepare(ctx); err == nil || errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}

func TestAStoreThatIgnoresAConditionIsRefused(t *testing.T) {
	newPlace(t)
	for _, ignored := range []string{"If-Match", "If-None-Match"} {
		var content []byte
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Header.Del(ignored)
			version := r.Header.Get("If-Match")
			if version != "" && version != string(content) || r.Header.Get("If-None-Match") != "" && content != nil {
				w.WriteHeader(http.StatusPreconditionFailed)
				return
			}
			content, _ = io.ReadAll(r.Body)
			w.Header().Set("ETag", string(content))
		}))
		defer server.Close()
		p := &place{t, "s3://bucket?endpoint=" + server.URL, sink.Options{Format: contract.Format}}
		_, err := p.home().Take(t.Context())
		requireError(t, err, "does not support conditional writes")
	}
}

func TestWhatIsNotThePipelinesIsRefused(t *testing.T) {
	p := newPlace(t)
	p.options.FileSize = 1
	w := p.open(nil)
	write(t, w, "t", 1, "first")
	share := checkpoint(t, w)
	checkpoint(t, w)

	_, err := p.connect().ID("two")
	requireError(t, err, "belongs to another pipeline")

	// These are the runs of states from a backup.
	requireError(t, p.open(nil).Restore(t.Context(), share), "committed records are lost")
	w = p.open(nil)
	write(t, w, "t", 1, "other")
	_, err = w.Prepare(t.Context())
	must(t, err)
	requireError(t, w.Publish(t.Context()), "is there already")
	p.requireFiles("first")

	d := p.destination()
	client, err := d.client()
	must(t, err)
	must(t, client.Delete(t.Context(), d.root.Join(".plainrow-owner")))
	_, err = p.connect().ID("one")
	requireError(t, err, "already holds records")
}

func TestBrowseShowsCommittedRecordsThatAreHidden(t *testing.T) {
	p := newPlace(t)
	p.options.FileSize = 4
	w := p.open(nil)
	write(t, w, "t", 1, "full")
	share := checkpoint(t, w)
	folderOf, err := p.destination().Browse(t.Context(), p.session(),
		func(context.Context, string) (json.RawMessage, error) { return share, nil })
	must(t, err)
	folder := folderOf(contract.Table)
	for _, want := range []string{"x", "xx"} {
		write(t, w, "t", 2, "x")
		share = checkpoint(t, w)
		names, err := folder.Names(t.Context())
		must(t, err)
		slices.Sort(names)
		if !slices.Equal(names, []string{".part-0000000000000002.jsonl", "part-0000000000000001.jsonl"}) {
			t.Fatalf("the names are %q", names)
		}
		file, err := folder.Open(t.Context(), names[0])
		must(t, err)
		got, err := io.ReadAll(file)
		must(t, errors.Join(err, file.Close()))
		if string(got) != want {
			t.Errorf("the hidden file has %q, not %q", got, want)
		}
	}
}

func TestAddresses(t *testing.T) {
	options := sink.Options{Format: contract.Format}
	for address, want := range map[string]s3.Location{
		"s3://b":      {Bucket: "b"},
		"S3://b/x/y/": {Bucket: "b", Key: "x/y"},
		"s3://b/a@b?endpoint=http://127.0.0.1:1&region=r&path-style=false": {Bucket: "b", Key: "a@b"},
	} {
		d, err := Parse(address, options)
		if err != nil || d.(*Destination).root != want {
			t.Errorf("%s gives %v: %v", address, d, err)
		}
	}
	for _, address := range []string{
		"s3://", "s3://b//x", "s3://b/../x", "s3://id:hush@b/x", "s3://id:hush/more@b/x", "s3://b?secret=hush",
		"s3://b?endpoint=host", "s3://b?endpoint=http://id:hush@host", "s3://b?path-style=hush",
	} {
		if _, err := Parse(address, options); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", address, err)
		}
	}
}
