package catalog_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
	"github.com/plainrow/plainrow/internal/external/s3"
	"github.com/plainrow/plainrow/internal/testenv"
)

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// forward returns SeaweedFS's answer to a request.
func forward(t testing.TB, r *http.Request) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: pool.Seaweed(t).CatalogAddress}).ServeHTTP(answer, r)
	return answer
}

func reply(w http.ResponseWriter, answer *httptest.ResponseRecorder) {
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
}

// setRef makes a tag or a branch, as another program would.
func setRef(t *testing.T, lake *catalog.Catalog, table *catalog.Table, name string, ref metadata.Ref) {
	if lake.Directory() != "" {
		editMetadata(t, lake, table, func(members map[string]any) { members["refs"].(map[string]any)[name] = ref })
		return
	}
	body := fmt.Sprintf(`{"updates":[{"action":"set-snapshot-ref","ref-name":%q,"type":%q,"snapshot-id":%d}]}`,
		name, ref.Type, ref.SnapshotID)
	path := "/v1/namespaces/" + table.Name.Namespace + "/tables/" + table.Name.Table
	answer := forward(t, httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, strings.NewReader(body)))
	if answer.Code != http.StatusOK {
		t.Fatal(answer.Body)
	}
}

// countObjects counts the files of a table's metadata folder that have an ending.
func countObjects(t *testing.T, lake *catalog.Catalog, table *catalog.Table, ending string) (count int) {
	if lake.Directory() != "" {
		found, err := filepath.Glob(filepath.Join(folderOf(lake, table), "metadata", "*"+ending))
		must(t, err)
		return len(found)
	}
	keys := s3.Keys{ID: testenv.SeaweedKeyID, Secret: testenv.SeaweedSecret}
	client, err := s3.New(t.Context(), s3.Config{Endpoint: pool.Seaweed(t).Endpoint(), Keys: keys})
	must(t, err)
	folder := s3.Location{Bucket: testenv.SeaweedWarehouse, Key: table.Name.Namespace + "/" + table.Name.Table + "/"}
	for object, err := range client.List(t.Context(), folder) {
		must(t, err)
		if strings.HasSuffix(object.Key, ending) {
			count++
		}
	}
	return count
}

// faultyCatalog stands before SeaweedFS's, and lets a test answer the next POSTs.
type faultyCatalog struct {
	lake   *catalog.Catalog
	faults chan http.HandlerFunc
}

func newFaultyCatalog(t *testing.T) faultyCatalog {
	pool.Seaweed(t)
	faults := make(chan http.HandlerFunc, 10)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && len(faults) > 0 {
			(<-faults)(w, r)
			return
		}
		reply(w, forward(t, r))
	})
	return faultyCatalog{connect(t, restAddress(t, server)), faults}
}

func TestACommitWithoutAnAnswerLandsOnce(t *testing.T) {
	t.Parallel()
	f := newFaultyCatalog(t)
	var late []byte
	for name, faults := range map[string][]http.HandlerFunc{
		"not applied": {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }},
		"applied": {func(w http.ResponseWriter, r *http.Request) {
			forward(t, r)
			w.WriteHeader(http.StatusGatewayTimeout)
		}},
		"cut": {func(_ http.ResponseWriter, r *http.Request) {
			forward(t, r)
			panic(http.ErrAbortHandler)
		}},
		"garbled": {func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(forward(t, r).Body.Bytes()[:50]) }},
		"sent twice by a gateway": {func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			forward(t, httptest.NewRequestWithContext(r.Context(), r.Method, r.URL.Path, bytes.NewReader(body)))
			reply(w, forward(t, httptest.NewRequestWithContext(r.Context(), r.Method, r.URL.Path, bytes.NewReader(body))))
		}},
		"late": {
			func(w http.ResponseWriter, r *http.Request) {
				late, _ = io.ReadAll(r.Body)
				w.WriteHeader(http.StatusBadGateway)
			},
			func(w http.ResponseWriter, r *http.Request) {
				forward(t, httptest.NewRequestWithContext(r.Context(), r.Method, r.URL.Path, bytes.NewReader(late)))
				reply(w, forward(t, r))
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			table := commit(t, create(t, f.lake, schemaOf(long)), catalog.Change{})
			file := catalog.File{Path: "a", Sequence: 2}
			for _, fault := range faults {
				f.faults <- fault
			}
			table = commit(t, table, catalog.Change{Add: []catalog.File{file}, Schema: schemaOf(long, text)})
			if len(reload(t, f.lake, table).History) != 2 {
				t.Error("the commit is not there once")
			}
			for _, fault := range faults {
				f.faults <- fault
			}
			table = expire(t, table, tomorrow())
			wantFiles(t, table, file)
			if len(table.History) != 1 || countObjects(t, f.lake, table, ".avro") != 2 {
				t.Error("the expiry is not complete")
			}
		})
	}
}

func TestAnotherWriterWhileTheAnswerIsLost(t *testing.T) {
	t.Parallel()
	f := newFaultyCatalog(t)
	for _, c := range []struct{ isApplied, expires bool }{{false, false}, {true, false}, {true, true}} {
		table := create(t, f.lake, schemaOf(long))
		var theirs int64
		f.faults <- func(w http.ResponseWriter, r *http.Request) {
			if c.isApplied {
				forward(t, r)
			}
			next := commit(t, reload(t, f.lake, table), catalog.Change{})
			if c.expires {
				expire(t, next, tomorrow())
			}
			theirs = next.History[0].ID
			w.WriteHeader(http.StatusInternalServerError)
		}
		ours, err := table.Commit(t.Context(), adding(catalog.File{Path: "a"}))
		switch {
		case c.expires:
			if err == nil || errors.Is(err, catalog.ErrConflict) {
				t.Errorf("an outcome that cannot be known: %v", err)
			}
		case c.isApplied:
			must(t, err)
			_, err = ours.Commit(t.Context(), catalog.Change{})
			if ours.History[0].ID == theirs || !errors.Is(err, catalog.ErrConflict) {
				t.Errorf("the other writer's snapshot was taken for ours: %v", err)
			}
		case !errors.Is(err, catalog.ErrConflict) || countObjects(t, f.lake, table, ".avro") != 3:
			t.Errorf("got %v, or the files of a request that may arrive are gone", err)
		}
	}
}

func TestACatalogThatIgnoresAnUpdateIsNoticed(t *testing.T) {
	t.Parallel()
	f := newFaultyCatalog(t)
	for _, ignored := range []string{"set-current-schema", "set-snapshot-ref", "set-properties"} {
		table := create(t, f.lake, schemaOf(long))
		f.faults <- func(w http.ResponseWriter, r *http.Request) {
			var question struct {
				Updates []json.RawMessage `json:"updates"`
			}
			_ = json.NewDecoder(r.Body).Decode(&question)
			question.Updates = slices.DeleteFunc(question.Updates, func(update json.RawMessage) bool {
				return bytes.Contains(update, []byte(ignored))
			})
			body, _ := json.Marshal(question)
			reply(w, forward(t, httptest.NewRequestWithContext(r.Context(), r.Method, r.URL.Path, bytes.NewReader(body))))
		}
		change := catalog.Change{Schema: schemaOf(long, text), Properties: map[string]string{"a": "b"}}
		_, err := table.Commit(t.Context(), change)
		wantError(t, err, "the catalog has the snapshot, but")
	}
}

func TestSignedRequests(t *testing.T) {
	t.Parallel()
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-3/s3/aws4_request") {
			t.Errorf("%s is not signed", r.URL)
		}
		reply(w, forward(t, r))
	})
	lake := connect(t, restAddress(t, server)+"&rest.signing-name=s3&rest.signing-region=eu-west-3")
	table, err := lake.Create(t.Context(), lake.Place("signed", "orders"), schemaOf(long), nil, nil)
	must(t, err)
	commit(t, table, catalog.Change{})
}

// tableAt is the answer of a catalog with one empty table.
func tableAt(t *testing.T, location string) map[string]any {
	table, err := metadata.New(schemaOf(long), nil, nil)
	must(t, err)
	table.Location = location
	return map[string]any{"metadata": table}
}

var orders = catalog.Name{Namespace: "shop", Table: "orders"}

func TestOAuth2AndVendedKeys(t *testing.T) {
	t.Parallel()
	var signedWith sync.Map
	store := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "Credential=narrow/") {
			signedWith.Store(r.Header.Get("X-Amz-Security-Token"), true)
		}
	})
	var tokens, loads, validToken atomic.Int32
	table := tableAt(t, "s3://bucket/orders")
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/api/v1/oauth/tokens" && r.FormValue("client_secret") == "s/cret" && r.FormValue("scope") == "all":
			validToken.Store(tokens.Add(1))
			_, _ = fmt.Fprintf(w, `{"access_token":"token%d","token_type":"bearer","expires_in":3600}`, tokens.Load())
		case r.Header.Get("Authorization") != fmt.Sprint("Bearer token", validToken.Load()):
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/api/v1/config" && r.FormValue("warehouse") == "my lake" && r.Header.Get("Realm") == "r":
			_, _ = fmt.Fprintf(w, `{"defaults":{"prefix":"no","s3.endpoint":%q},"overrides":{"prefix":"a%%2Fb"}}`, store)
		case r.URL.EscapedPath() == "/api/v1/a%2Fb/namespaces/shop/tables/orders":
			keys := func(id string) map[string]string {
				return map[string]string{
					"s3.access-key-id": id, "s3.secret-access-key": "key", "s3.session-token": fmt.Sprint(loads.Load()),
					"s3.session-token-expires-at-ms": fmt.Sprint(time.Now().Add(30 * time.Second).UnixMilli()),
				}
			}
			loads.Add(1)
			table["config"] = keys("general")
			table["storage-credentials"] = []map[string]any{
				{"prefix": "s3://bucket/orders", "config": keys("narrow")},
				{"prefix": "s3://", "config": keys("wide")},
				{"prefix": "s3://bucket/other-table", "config": keys("other")},
			}
			_ = json.NewEncoder(w).Encode(table)
		default:
			http.NotFound(w, r)
		}
	})
	address := strings.Replace(server, "//", "//me:s%2Fcret@", 1) + "/api/?warehouse=my+lake&scope=all&header.Realm=r"
	lake := connect(t, address)
	validToken.Store(0)
	loaded, err := lake.Load(t.Context(), orders)
	must(t, err)
	upload(t, loaded, catalog.Data)
	upload(t, loaded, catalog.Data)
	_, usedOld := signedWith.Load("1")
	_, usedLast := signedWith.Load(fmt.Sprint(loads.Load()))
	if tokens.Load() != 2 || usedOld || !usedLast {
		t.Errorf("%d tokens; keys that were about to expire: %t; the latest: %t", tokens.Load(), usedOld, usedLast)
	}
	_, err = lake.Load(t.Context(), catalog.Name{Namespace: "behind", Table: "gateway"})
	wantError(t, err, "404")
}

func TestSecretsStaySecret(t *testing.T) {
	t.Parallel()
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	redirects := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
	})
	repeats := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = fmt.Fprintf(w, `{"error":{"message":"bad %s%s"}}`, r.Header.Get("Authorization"), r.FormValue("client_secret"))
	})
	for _, c := range [][2]string{
		{redirects, "no redirect"},
		{strings.Replace(redirects, "//", "//me@", 1), "status 307"},
		{repeats + "?s3.access-key-id=id&s3.secret-access-key=hunter2", "bad Bearer ***"},
		{strings.Replace(repeats, "//", "//me:hunter2@", 1), "status 401"},
	} {
		address, err := catalog.Parse(c[0], catalog.Options{Secret: "hunter2"})
		must(t, err)
		_, err = address.Connect(t.Context(), nil)
		if wantError(t, err, c[1]); strings.Contains(fmt.Sprint(address, err), "hunter2") {
			t.Errorf("the secret shows in %s: %v", address, err)
		}
	}
	for address, want := range map[string]string{
		"https://me:hunter2/x@host":           "not a URL",
		"https://me:1/hunter2@host":           "not a URL",
		"https://me:1?hunter2@host":           "not a URL",
		"https://host?token=hunter2":          "PLAINROW_TO_PASSWORD",
		"https://host?s3.secret=hunter2":      `no parameter "s3.secret"`,
		"https://host?s3.endpoint=hunter2":    "not a URL",
		"https://host?s3.access-key-id=id":    "or neither",
		"https://host?scope=all":              "OAuth2 client",
		"https://host?prefix=a&prefix=b":      "twice",
		"https://host?s3.path-style-access=y": "true or false",
		"s3://id:hunter2@bucket/lake":         "need a REST catalog",
		"thrift://host":                       "folder",
		"":                                    "folder",
	} {
		_, err := catalog.Parse(address, catalog.Options{})
		if wantError(t, err, want); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the secret shows in %v", err)
		}
	}
}

func TestACatalogCannotReachLocalFiles(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	local := filepath.Join(folder, "file")
	write(t, local, local)
	store := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the store was asked for %s", r.URL) })
	load := func(answer map[string]any) (*catalog.Table, error) {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(answer) })
		return connect(t, server+"?s3.access-key-id=a&s3.secret-access-key=b&s3.endpoint="+store).Load(t.Context(), orders)
	}
	for _, location := range []string{folder, "file://" + folder} {
		_, err := load(tableAt(t, location))
		wantError(t, err, "only with s3://")
	}

	answer := tableAt(t, "s3://bucket/orders")
	answer["metadata"].(*metadata.Table).Properties["write.data.path"] = folder
	table, err := load(answer)
	must(t, err)
	_, err = table.NewFile(".parquet")
	wantError(t, err, "s3://")
	_, err = table.Open(t.Context(), local, 1)
	wantError(t, err, "s3://")
	table.Discard(t.Context(), []string{"s3://bucket/orders2/a", "s3://bucket/orders/../a", local})
	if read(t, local) != local {
		t.Error("the file has changed")
	}
}
