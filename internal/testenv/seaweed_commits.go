package testenv

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
)

// WithAtomicCommits puts a front before the catalog, which lets one commit pass at a time.
// SeaweedFS alone may accept two that race, and then keeps only one.
func (s *Seaweed) WithAtomicCommits(t testing.TB) *Seaweed {
	catalog := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.CatalogAddress})
	catalog.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	var turn sync.Mutex
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			turn.Lock()
			defer turn.Unlock()
			// The turn lasts until the catalog is done, even if the client has given up.
			lasting, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
			defer cancel()
			r = r.WithContext(lasting)
		}
		catalog.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	s.CatalogAddress = front.Listener.Addr().String()
	return s
}
