package registry

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
)

// answers stands in for a registry. It gives its statuses in turn, and the last for ever.
type answers []int

func (a *answers) RoundTrip(*http.Request) (*http.Response, error) {
	status := (*a)[0]
	if len(*a) > 1 {
		*a = (*a)[1:]
	}
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(`{"id":258,"schema":"1"}`))}, nil
}

func answering(t *testing.T, statuses ...int) *Registry {
	client, err := sr.NewClient(sr.HTTPClient(&http.Client{Transport: new(answers(statuses))}))
	if err != nil {
		t.Fatal(err)
	}
	return &Registry{client: client, timeout: time.Minute, log: slog.New(slog.DiscardHandler)}
}

func TestARegistryIsTriedAgainUnlessItRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if id, err := answering(t, 503, 429, 200).Register(t.Context(), "s", sr.Schema{}); err != nil || id != 258 {
			t.Errorf("got %d, %v", id, err)
		}
		for _, status := range []int{401, 409} {
			if _, err := answering(t, 503, status, 200).Register(t.Context(), "s", sr.Schema{}); StatusOf(err) != status {
				t.Errorf("the status %d gives %v", status, err)
			}
		}
		if texts, err := answering(t, 503, 200).AvroSchemas(t.Context(), ID{Number: 1}); err != nil || texts[0] != "1" {
			t.Errorf("got %q, %v", texts, err)
		}
	})
}

func TestTheWaitForARegistryEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Hour, cancel)
		began := time.Now()
		if _, err := answering(t, 503).Register(ctx, "s", sr.Schema{}); err == nil || time.Since(began) != time.Hour {
			t.Errorf("a writer, after %s: %v", time.Since(began), err)
		}
		began = time.Now()
		if _, err := answering(t, 503).AvroSchemas(t.Context(), ID{Number: 1}); err == nil || time.Since(began) != time.Minute {
			t.Errorf("a reader, after %s: %v", time.Since(began), err)
		}
	})
}
