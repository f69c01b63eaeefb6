package kafka

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/plainrow/plainrow/internal/format/record"
)

// answers stands in for a registry. It gives its statuses in turn, and the last for ever.
type answers []int

func (a *answers) RoundTrip(*http.Request) (*http.Response, error) {
	status := (*a)[0]
	if len(*a) > 1 {
		*a = (*a)[1:]
	}
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(`{"id":258}`))}, nil
}

func register(ctx context.Context, t *testing.T, statuses ...int) ([]byte, error) {
	client, err := sr.NewClient(sr.HTTPClient(&http.Client{Transport: new(answers(statuses))}))
	must(t, err)
	registry := &Registry{client: client, timeout: time.Minute, log: slog.New(slog.DiscardHandler)}
	return registry.prefix(ctx, "subject", &record.Schema{Type: "AVRO", Text: "{}"})
}

func TestARegistryIsTriedAgainUnlessItRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if prefix, err := register(t.Context(), t, 503, 429, 200); err != nil || string(prefix) != "\x00\x00\x00\x01\x02" {
			t.Errorf("got %q, %v", prefix, err)
		}
		if _, err := register(t.Context(), t, 503, 409, 200); !errors.Is(err, errIncompatible) {
			t.Errorf("a conflict gives %v", err)
		}
		if _, err := register(t.Context(), t, 401, 200); err == nil {
			t.Error("a refusal is tried again")
		}
	})
}

func TestTheWaitForARegistryEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Hour, cancel)
		began := time.Now()
		_, err := register(ctx, t, 503)
		if err == nil || errors.Is(err, context.Canceled) || time.Since(began) != time.Hour {
			t.Errorf("after %s: %v", time.Since(began), err)
		}
	})
}
