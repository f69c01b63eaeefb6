package database_test

import (
	"bytes"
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

var faultStep = flag.Int("fault-step", 1499, "the statements from one fault in ClickHouse to the next; 1 tries them all")

// breaker is a proxy that loses the answer to one of the statements that change something.
type breaker struct {
	server http.Handler
	// crashes says that all later statements are refused, which ends the process.
	crashes bool

	mu        sync.Mutex
	at, calls int
	struck    string
}

var onlyReads = regexp.MustCompile(`^(SELECT|EXISTS|CHECK)`)

func (b *breaker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil || b.crashes && b.struck != "" {
		http.Error(w, errCrash.Error(), http.StatusForbidden)
		return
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
	run := func(address string) error {
		options := sink.Options{Name: "p", Timeout: time.Minute}
		destination, err := database.Parser(clickhouse.ParseURL, "clickhouse")(address, options)
		if err != nil {
			return err
		}
		return (&process{ctx: t.Context(), destination: destination, files: files}).run()
	}

	target := &url.URL{Scheme: "http", Host: server.Address}
	b := &breaker{server: httputil.NewSingleHostReverseProxy(target), crashes: crashes, at: at}
	proxy := httptest.NewServer(b)
	err := run(strings.Replace(d.URL, server.Address, proxy.Listener.Addr().String(), 1))
	proxy.Close()
	if crashes && err != nil {
		err = run(d.URL)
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
