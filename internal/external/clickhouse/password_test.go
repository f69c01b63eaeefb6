package clickhouse

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/plainrow/plainrow/internal/base/secret"
	"github.com/plainrow/plainrow/internal/base/serverurl"
)

func TestARefusedPasswordIsAskedForAgain(t *testing.T) {
	var valid atomic.Value
	var inserts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // an empty one is not counted
		if _, password, _ := r.BasicAuth(); password != valid.Load() {
			http.Error(w, "Code: 516. DB::Exception: Authentication failed. (AUTHENTICATION_FAILED)", http.StatusForbidden)
		} else if len(body) > 0 {
			inserts.Add(1)
		}
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "password")
	command := secret.Command{Option: "--it", Text: "cat '" + file + "'"}
	u, _ := serverurl.ParseWithCommand("clickhouse://u@"+server.Listener.Addr().String()+"/db?tls=false", "", command)
	config, err := ParseURL(u)
	if err != nil {
		t.Fatal(err)
	}
	client := NewClient(config)
	defer client.Close()
	insert := func(printed, accepted string) error {
		valid.Store(accepted)
		if err := os.WriteFile(file, []byte(printed), 0o600); err != nil {
			t.Fatal(err)
		}
		return client.Insert(t.Context(), "INSERT", []byte("rows"))
	}
	for _, step := range [][2]string{{"a", "a"}, {"not asked for", "a"}, {"b", "b"}} {
		if err := insert(step[0], step[1]); err != nil {
			t.Fatal(step, err)
		}
	}
	if err := insert("", "c"); !IsLost(err) {
		t.Errorf("a command that fails gives %v", err)
	}
	if err := insert("wrong", "c"); !HasCode(err, authenticationFailed) || inserts.Load() != 3 {
		t.Errorf("a wrong password gives %v, after %d inserts", err, inserts.Load())
	}
}
