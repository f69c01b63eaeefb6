package database_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table/clickhouse"
	"github.com/plainrow/plainrow/internal/sink/table/database"
	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/contract"
)

var faultStep = flag.Int("fault-step", 97, "the statements from one fault in ClickHouse to the next; 1 tries them all")

// breaker is a proxy that loses the answer to one of the statements that change something.
type breaker struct {
	server http.Handler
	// crash is nil if the process goes on. Otherwise no later statement reaches the server.
	crash func()

	mu        sync.Mutex
	at, calls int
	struck    string
}

var onlyReads = regexp.MustCompile(`^(SELECT|EXISTS|CHECK)`)

func (b *breaker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil || b.crash != nil && b.struck != "" {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	statement := r.URL.Query().Get("query")
	if statement == "" {
		statement = string(body)
	}
	if onlyReads.MatchString(statement) {
		b.server.ServeHTTP(w, r)
		return
	}
	if b.calls++; b.calls != b.at {
		b.server.ServeHTTP(w, r)
		return
	}
	b.server.ServeHTTP(httptest.NewRecorder(), r)
	b.struck = statement
	if b.crash != nil {
		b.crash()
	}
	panic(http.ErrAbortHandler)
}

// ClickHouse has no transactions, so there every statement lasts.
func TestAFaultAfterAnyStatementInClickHouse(t *testing.T) {
	t.Parallel()
	server := testenv.StartClickHouse(t)
	for n, c := range []struct{ holdsState, crashes bool }{{true, true}, {true, false}, {false, true}} {
		for at, hasStruck := 1+n**faultStep/3, true; hasStruck; at += *faultStep {
			name := fmt.Sprintf("statement %d, a crash: %t, holds the state: %t", at, c.crashes, c.holdsState)
			hasStruck = false
			t.Run(name, func(t *testing.T) {
				hasStruck = true // a failure does not end the series
				hasStruck = tryStatement(t, server, at, c.crashes, c.holdsState)
			})
		}
	}
}

// tryStatement reports whether the log needed so many statements.
func tryStatement(t *testing.T, server *testenv.ClickHouse, at int, crashes, holdsState bool) bool {
	d := server.NewDatabase(t)
	var files state.Files
	if !holdsState {
		files = contract.Memory{}
	}
	run := func(ctx context.Context, address string) error {
		options := sink.Options{Name: "p", Timeout: time.Minute}
		destination, err := database.Parser(clickhouse.ParseURL, "clickhouse")(address, options)
		if err != nil {
			return err
		}
		return (&process{ctx: ctx, destination: destination, files: files}).run()
	}

	ctx, crash := context.WithCancel(t.Context())
	defer crash()
	b := &breaker{server: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Address}), at: at}
	if crashes {
		b.crash = crash
	}
	proxy := httptest.NewServer(b)
	err := run(ctx, strings.Replace(d.URL, server.Address, proxy.Listener.Addr().String(), 1))
	proxy.Close()
	if ctx.Err() != nil {
		err = run(t.Context(), d.URL)
	}
	if err != nil {
		t.Fatalf("after %.200s: %v", b.struck, err)
	}
	for query, want := range afterEventfulLog {
		lines := d.Query(strings.Replace(query, "FROM s.", "FROM ", 1))
		for i, line := range lines {
			lines[i] = strings.NewReplacer("\t", " ", `\N`, "-").Replace(line)
		}
		slices.Sort(lines)
		if got := strings.Join(lines, "|"); got != want {
			t.Fatalf("after %.200s: %s gives\n%s\nand not\n%s", b.struck, query, got, want)
		}
	}
	return b.struck != ""
}
