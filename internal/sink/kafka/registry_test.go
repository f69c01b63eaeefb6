package kafka

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/format/record"
)

// register asks a registry that always answers with one status.
func register(ctx context.Context, t *testing.T, status int) ([]byte, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, `{"id":258}`) // the client tells of a failure
	}))
	defer server.Close()
	registry, err := NewRegistry(server.URL, time.Minute, slog.New(slog.DiscardHandler))
	must(t, err)
	return registry.prefix(ctx, "subject", &record.Schema{Type: "AVRO", Text: "{}"})
}

func TestWhatARegistrysAnswersMean(t *testing.T) {
	if prefix, err := register(t.Context(), t, 200); err != nil || string(prefix) != "\x00\x00\x00\x01\x02" {
		t.Errorf("got %q, %v", prefix, err)
	}
	if _, err := register(t.Context(), t, 409); !errors.Is(err, errIncompatible) {
		t.Errorf("a conflict gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := register(ctx, t, 503); err == nil || errors.Is(err, context.Canceled) {
		t.Errorf("a stop gives %v", err)
	}
}
