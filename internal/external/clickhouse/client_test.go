package clickhouse

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pierrec/lz4/v4"
)

func newServer(t *testing.T, handle http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handle)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	return server
}

func clientOf(t *testing.T, server *httptest.Server, login, parameters string) *Client {
	t.Helper()
	config, err := parse(t, "clickhouse://"+login+"@"+server.Listener.Addr().String()+"/db?"+parameters)
	if err != nil {
		t.Fatal(err)
	}
	client := NewClient(config)
	t.Cleanup(client.Close)
	return client
}

func serve(t *testing.T, handle http.HandlerFunc) *Client {
	server := newServer(t, handle)
	server.Start()
	return clientOf(t, server, "u:secret%0A", "tls=false")
}

func ignoreRow([][]byte) error { return nil }

// reply is what a server answers to any statement.
type reply struct {
	status  int
	headers map[string]string
	body    string
	// breaks leaves out the last chunk.
	breaks bool
}

func (r reply) handle(w http.ResponseWriter, request *http.Request) {
	_, _ = io.Copy(io.Discard, request.Body)
	for name, value := range r.headers {
		w.Header().Set(name, value)
	}
	w.WriteHeader(r.status)
	_, _ = io.WriteString(w, r.body)
	if r.breaks {
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
}

func TestWhatIsSent(t *testing.T) {
	seen := make(chan string, 2)
	client := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		p := r.URL.Query()
		seen <- fmt.Sprintf("%s %s %q %s %s %s%s %s %t", r.Method, user, password, p.Get("database"), p.Get("query_id"),
			p.Get("async_insert"), p.Get("wait_end_of_query"), body, strings.Contains(r.RequestURI, "secret"))
	})
	for n := 1; n <= 2; n++ {
		if err := client.Exec(t.Context(), "DROP TABLE t"); err != nil {
			t.Fatal(err)
		}
		want := fmt.Sprintf(`POST u "secret\n" db %s%d 01 DROP TABLE t false`, QueryPrefix(client.ID()), n)
		if got := <-seen; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestInsertsAtOnceKeepTheirData(t *testing.T) {
	dataOf := func(statement string) []byte { return bytes.Repeat([]byte(statement), 30_000) }
	client := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		data, err := io.ReadAll(lz4.NewReader(r.Body))
		if err != nil || r.Header.Get("Content-Encoding") != "lz4" || !bytes.Equal(data, dataOf(r.URL.Query().Get("query"))) {
			t.Errorf("%d bytes came, %v", len(data), err)
		}
	})
	var group sync.WaitGroup
	for writer := range 4 {
		group.Go(func() {
			for n := range 5 {
				statement := fmt.Sprintf("INSERT INTO `%d&%d+;` FORMAT Native", writer, n)
				if err := client.Insert(t.Context(), statement, dataOf(statement)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
}

const (
	exception = "Code: 241. DB::Exception: Too much. (MEMORY_LIMIT_EXCEEDED) (version 25.11.1.1)\n"
	tag       = "abcdefghijklmnop"
)

var (
	tagged = map[string]string{tagHeader: tag}
	frame  = fmt.Sprintf("\r\n__exception__\r\n%s\r\n%s%d %[1]s\r\n__exception__\r\n", tag, exception, len(exception))
)

func TestFailures(t *testing.T) {
	const tooMuch = "ClickHouse error 241: Too much (MEMORY_LIMIT_EXCEEDED)"
	rows := strings.Repeat(oneValue("a"), 50_000)
	// swallowing is the start of a block whose value the frame completes.
	swallowing := strings.TrimSuffix(oneValue(frame), frame)
	for name, c := range map[string]struct {
		reply
		want string
		lost bool
	}{
		"early":                 {reply{500, map[string]string{codeHeader: "241", tagHeader: tag}, exception, false}, tooMuch, false},
		"with no headers":       {reply{500, nil, exception, false}, tooMuch, false},
		"in the head":           {reply{200, map[string]string{codeHeader: "241"}, "", false}, "error 241", false},
		"as the body":           {reply{200, nil, exception, false}, tooMuch, false},
		"after rows":            {reply{200, nil, rows + exception, false}, tooMuch, false},
		"after a mark":          {reply{200, nil, rows + "__exception__\r\n" + exception, true}, tooMuch, false},
		"in a frame":            {reply{200, tagged, rows + frame, true}, tooMuch, false},
		"amid a block":          {reply{200, tagged, rows + swallowing + frame, false}, tooMuch, false},
		"after a quotation":     {reply{200, nil, oneValue("Code: 1. DB::Exception: x") + "__exception__\r\n" + exception, true}, tooMuch, false},
		"cut at the start":      {reply{200, nil, "", true}, "cut short", true},
		"cut after rows":        {reply{200, nil, rows, true}, "cut short", true},
		"cut after a quotation": {reply{200, nil, oneValue(exception), true}, "cut short", true},
		"a page":                {reply{200, nil, "<html>Welcome</html>", false}, "not ClickHouse's", false},
		"login":                 {reply{403, nil, "Code: 516. DB::Exception: u: Authentication failed", false}, "error 516", false},
		"proxy's login":         {reply{401, nil, "Who\nare you?", false}, "status 401: Who are you?", false},
		"gateway":               {reply{502, nil, "Bad Gateway", false}, "status 502", true},
		"unavailable":           {reply{503, nil, "", false}, "status 503", true},
		"own 503":               {reply{503, nil, "Code: 76. DB::Exception: Cannot open file", false}, "error 76", false},
		"own timeout":           {reply{503, nil, "Code: 209. DB::NetException: Timeout", false}, "error 209", true},
		"redirect":              {reply{307, map[string]string{"Location": "/other"}, "", false}, "does not follow", false},
		"native port":           {reply{400, nil, "Port 9001 is for clickhouse-client program", false}, "native protocol", false},
	} {
		client := serve(t, c.handle)
		_, queryErr := client.Query(t.Context(), "SELECT")
		for call, err := range map[string]error{
			"Exec":   client.Exec(t.Context(), "DROP"),
			"Insert": client.Insert(t.Context(), "INSERT", nil),
			"Query":  queryErr,
			"Each":   client.Each(t.Context(), "SELECT", ignoreRow),
		} {
			if err == nil || !strings.Contains(err.Error(), c.want) || IsLost(err) != c.lost {
				t.Errorf("%s: %s gives %v, lost: %t", name, call, err, IsLost(err))
			}
			if HasCode(err, 1, 241) != strings.Contains(c.want, "241") {
				t.Errorf("%s: %s gives the wrong code in %v", name, call, err)
			}
		}
	}
}

func TestRowsMayLookLikeAnException(t *testing.T) {
	lookalike := strings.ReplaceAll(frame, tag, "anothertaggggggg")
	for _, headers := range []map[string]string{nil, tagged} {
		rows, err := serve(t, reply{200, headers, oneValue(lookalike), false}.handle).Query(t.Context(), "SELECT")
		if err != nil || len(rows) != 1 || rows[0][0] != lookalike {
			t.Errorf("got %q, %v", rows, err)
		}
	}
}

func TestQueryRefusesNull(t *testing.T) {
	_, err := serve(t, reply{200, nil, mixed, false}.handle).Query(t.Context(), "SELECT")
	if err == nil || !strings.Contains(err.Error(), "column 2") {
		t.Errorf("got %v", err)
	}
}

func TestEachStreamsAndStops(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, oneValue("a"))
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	enough := errors.New("enough")
	if err := client.Each(t.Context(), "SELECT", func([][]byte) error { return enough }); !errors.Is(err, enough) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	err := client.Each(ctx, "SELECT", func([][]byte) error { cancel(); return nil })
	if !errors.Is(err, context.Canceled) || IsLost(err) {
		t.Errorf("a cancelled query gives %v", err)
	}
}

func TestAStatementIsNeverRepeated(t *testing.T) {
	var requests atomic.Int32
	client := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if requests.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
	})
	if err := client.Exec(t.Context(), "DROP"); err != nil {
		t.Fatal(err)
	}
	if err := client.Exec(t.Context(), "DROP"); !IsLost(err) || requests.Load() != 2 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestAnotherServerIsALoss(t *testing.T) {
	var requests atomic.Int32
	client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(serverHeader, []string{"a", "", "a", "b"}[requests.Add(1)-1])
	})
	for _, isLost := range []bool{false, false, false, true} {
		if err := client.Exec(t.Context(), "DROP"); IsLost(err) != isLost || (err != nil) != isLost {
			t.Errorf("request %d gives %v", requests.Load(), err)
		}
	}
}

func TestAServerThatIsDownIsALoss(t *testing.T) {
	server := newServer(t, nil)
	server.Start()
	client := clientOf(t, server, "u:secret", "tls=false")
	server.Close()
	if err := client.Exec(t.Context(), "DROP"); !IsLost(err) || !strings.Contains(err.Error(), "cannot reach") {
		t.Errorf("got %v", err)
	}
}

func writePEM(t *testing.T, kind string, data []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600); err != nil {
		t.Fatal(err)
	}
	return url.QueryEscape(path)
}

func TestTLS(t *testing.T) {
	showLogin := func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		login := fmt.Sprintf("basic=%s:%s user=%s key=%s certificate=%s", user, password, r.Header.Get("X-ClickHouse-User"),
			r.Header.Get("X-ClickHouse-Key"), r.Header.Get("X-ClickHouse-SSL-Certificate-Auth"))
		_, _ = io.WriteString(w, oneValue(login))
	}
	plain, secure, mutual := newServer(t, showLogin), newServer(t, showLogin), newServer(t, showLogin)
	mutual.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}
	plain.Start()
	secure.StartTLS()
	mutual.StartTLS()
	key, err := x509.MarshalPKCS8PrivateKey(secure.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certificate := writePEM(t, "CERTIFICATE", secure.Certificate().Raw)
	trusting := "ssl-ca=" + certificate
	certified := trusting + "&ssl-cert=" + certificate + "&ssl-key=" + writePEM(t, "PRIVATE KEY", key)

	for _, c := range []struct {
		server                  *httptest.Server
		login, parameters, want string
	}{
		{secure, "u:p", trusting, "basic=u:p user= key= certificate=]"},
		{secure, "a%3Ab:p", "ssl-mode=required", "basic=: user=a:b key=p certificate=]"},
		{mutual, "u:p", certified, "basic=u:p user= key= certificate=]"},
		{mutual, "u", certified, "basic=: user=u key= certificate=on]"},
		{secure, "u:secret", "", "cannot trust the certificate"},
		{mutual, "u:secret", trusting, "check ssl-cert and ssl-key"},
		{plain, "u:secret", "", "add ?tls=false"},
	} {
		rows, err := clientOf(t, c.server, c.login, c.parameters).Query(t.Context(), "SELECT")
		got := fmt.Sprint(rows, err)
		if !strings.Contains(got, c.want) || strings.Contains(got, "secret") || IsLost(err) {
			t.Errorf("%s with %s gives %s", c.login, c.parameters, got)
		}
	}
}
