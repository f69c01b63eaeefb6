package clickhouse

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

func TestAFencedSessionChangesNothing(t *testing.T) {
	first := newSite(t)
	into := first.create("t", "id", "id Int64", "a Int64")
	first.add("t", "id a", row{1, 1})
	first.commit()
	first.add("t", "id a", row{1, 2}, row{2, 2})

	second := claimIn(t, first.db, "p")
	second.add("t", "id a", row{3, 3})
	second.commit()
	for call, err := range map[string]error{
		"Commit": first.Commit(t.Context()),
		"Insert": first.Insert(t.Context(), into, rowsOf(into, "id a", row{4, 4})),
		"Create": first.Create(t.Context(), &database.Table{Name: into.Name, Columns: columnsOf("b Int64")}),
	} {
		if !errors.Is(err, database.ErrLost) {
			t.Errorf("%s gives %v", call, err)
		}
	}
	second.expect("SELECT * FROM t", "1,1|3,3")
}

func TestAnAlterThatComesAfterATakeoverFails(t *testing.T) {
	first := newSite(t)
	first.create("t", "id", "id Int64", "a Int64")
	first.must(first.LockLayouts(t.Context()))
	late, err := first.fencedAlter(t.Context(), "_plainrow_rows_t", []string{"DROP COLUMN a"})
	first.must(err)

	second := claimIn(t, first.db, "p")
	second.add("t", "id a", row{1, 1})
	second.commit()
	if _, err := first.db.Try(late); err == nil {
		t.Error("the server has taken the statement")
	}
	second.expect("SELECT * FROM t", "1,1")
}

func TestALaterChangeWinsThoughTheClockIsBehind(t *testing.T) {
	first := newSite(t)
	first.create("t", "id", "id Int64", "a Int64")
	const year = 365 * 24 * 3600 * 1e9
	first.transaction.versions.serverStart += year
	first.add("t", "id a", row{1, 1}, row{2, 1})
	first.must(first.Put(t.Context(), []database.Entry{{Pipeline: "p", Name: "n", Data: []byte("old")}}))
	first.commit()

	second := claimIn(t, first.db, "p")
	second.add("t", "id a", row{1, 2})
	into := second.opened("t")
	second.must(second.Delete(t.Context(), into, rowsOf(into, "id", row{2})))
	second.must(second.Put(t.Context(), []database.Entry{{Pipeline: "p", Name: "n", Data: []byte("new")}}))
	second.commit()
	second.expect("SELECT * FROM t", "1,2")
	second.expect("SELECT data FROM _plainrow_state FINAL WHERE name = 'n'", "new")
}

func TestAStageLandsInATableThatAnotherPipelineHasChanged(t *testing.T) {
	first := newSite(t)
	first.create("t", "_shard id", "id Int64", "a Int32", "_shard String")
	first.must(first.Arrange(t.Context(), first.nameOf("t"), database.Arrangement{IsMerged: true}))
	first.add("t", "id a _shard", row{1, 1, "p"}, row{2, 1, "p"}, row{3, 1, "p"})
	first.commit()
	first.add("t", "id a _shard", row{1, 2, "p"}, row{4, 2, "p"})
	into := first.opened("t")
	first.must(first.Delete(t.Context(), into, rowsOf(into, "_shard id", row{"p", 2})))

	second := claimIn(t, first.db, "q")
	second.alter("t", database.Alteration{Add: columnsOf("b String"), Change: columnsOf("a Int64")})
	byValue := database.Arrangement{IsMerged: true, OrderBy: []table.Term{{Column: "a", Transform: "identity"}}}
	second.must(second.Arrange(t.Context(), second.nameOf("t"), byValue))
	second.add("t", "id a b _shard", row{1, 1 << 40, "new", "q"})
	second.commit()

	first.commit()
	first.expect("SELECT * FROM t", "1,1099511627776,q,new|1,2,p,-|3,1,p,-|4,2,p,-")
}

func TestAnExchangeAmidATakeoverIsNotUndone(t *testing.T) {
	first := newSite(t)
	emptied := first.create("emptied", "id", "id Int64")
	first.add("emptied", "id", row{1}, row{2})
	first.commit()
	first.must(first.Empty(t.Context(), emptied, ""))
	first.add("emptied", "id", row{3})
	stages := []*stage{first.transaction.stages["emptied"]}
	r, err := first.transaction.newRecord(t.Context(), stages)
	first.must(err)
	first.must(first.transaction.sendRecord(t.Context(), r))

	// The first session publishes after the second has listed the stage, and before it has renamed it.
	var hasPublished atomic.Bool
	server := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: first.db.Server.Address})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // a short one fails the statement
		if bytes.HasPrefix(body, []byte("RENAME TABLE "+quote(stages[0].name))) {
			hasPublished.Store(first.transaction.publishAll(t.Context(), stages) == nil)
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		server.ServeHTTP(w, request)
	}))
	t.Cleanup(proxy.Close)
	proxied := *first.db
	proxied.URL = strings.Replace(proxied.URL, first.db.Server.Address, proxy.Listener.Addr().String(), 1)

	second := claimIn(t, &proxied, "p")
	if !hasPublished.Load() {
		t.Fatal("the first session has not published")
	}
	second.expect("SELECT * FROM emptied", "3")
}
