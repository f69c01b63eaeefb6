package s3_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/external/s3"
	"github.com/plainrow/plainrow/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, config s3.Config) *s3.Client {
	t.Helper()
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	client, err := s3.New(t.Context(), config)
	must(t, err)
	return client
}

func TestStore(t *testing.T) {
	store := testenv.StartSeaweed(t)
	store.SetEnv(t)
	client, ctx := connect(t, s3.Config{}), t.Context()
	root := s3.Location{Bucket: testenv.SeaweedBucket, Key: "some folder"}

	for _, size := range []int{0, 10, 33 << 20} {
		at := root.Join(fmt.Sprintf("sizes/é+%%41=%d.gz", size))
		data := make([]byte, size)
		_, _ = rand.Read(data)
		written, err := client.PutLabelled(ctx, at, bytes.NewReader(data), int64(size), s3.Condition{Absent: true}, "Ours")
		must(t, err)
		if object, err := client.Stat(ctx, at); object.Label != "Ours" || object.Size != int64(size) {
			t.Errorf("%d bytes became %+v: %v", size, object, err)
		}
		for _, when := range []s3.Condition{{Absent: true}, {ETag: `"0123"`}} {
			if _, err := client.PutBytes(ctx, at, make([]byte, size), when); !errors.Is(err, s3.ErrCondition) {
				t.Errorf("%d bytes with %+v: %v", size, when, err)
			}
		}
		got, etag, err := client.Get(ctx, at)
		if err != nil || etag != written || !bytes.Equal(got, data) {
			t.Errorf("%d bytes with ETag %s came back as %d with %s: %v", size, written, len(got), etag, err)
		}
		tail := make([]byte, 8)
		n, err := client.ReaderAt(ctx, at, int64(size)).ReadAt(tail, int64(max(0, size-4)))
		if !errors.Is(err, io.EOF) || !bytes.Equal(tail[:n], data[max(0, size-4):]) {
			t.Errorf("the end of %d bytes is %x: %v", size, tail[:n], err)
		}
	}

	at := root.Join("state")
	etag, err := client.PutBytes(ctx, at, []byte("one"), s3.Condition{})
	must(t, err)
	_, err = client.PutBytes(ctx, at, []byte("two"), s3.Condition{ETag: etag})
	must(t, err)

	var sizes []int64
	for object, err := range client.List(ctx, root.Join("sizes/")) {
		must(t, err)
		if object.Modified.IsZero() {
			t.Errorf("%s has no time", object.Location)
		}
		sizes = append(sizes, object.Size)
	}
	if !slices.Equal(sizes, []int64{0, 10, 33 << 20}) {
		t.Errorf("listed %v", sizes)
	}

	must(t, client.Delete(ctx, at))
	must(t, client.Delete(ctx, at))
	if _, _, err := client.Get(ctx, at); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing object: %v", err)
	}
	if _, err := client.Stat(ctx, at); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing object: %v", err)
	}
	if _, err := client.PutBytes(ctx, at, nil, s3.Condition{ETag: etag}); !errors.Is(err, s3.ErrCondition) {
		t.Errorf("a version of a missing object: %v", err)
	}
	_, _, err = client.Get(ctx, s3.Location{Bucket: "missing", Key: "x"})
	if err == nil || errors.Is(err, fs.ErrNotExist) || s3.Retryable(err) {
		t.Errorf("a missing bucket: %v", err)
	}
	wrong := connect(t, s3.Config{Keys: s3.Keys{ID: testenv.SeaweedKeyID, Secret: "mistyped"}})
	_, _, err = wrong.Get(ctx, at)
	if !errors.Is(err, fs.ErrPermission) || strings.Contains(err.Error(), "mistyped") {
		t.Errorf("a wrong secret: %v", err)
	}
	store.Kill()
	if _, _, err := client.Get(ctx, at); !s3.Retryable(err) {
		t.Errorf("with the store down: %v", err)
	}
}

var (
	somewhere = s3.Location{Bucket: "bucket", Key: "key"}
	someKeys  = s3.Keys{ID: "id", Secret: "secret"}
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestStallTimesOut(t *testing.T) {
	for _, begun := range []bool{false, true} {
		endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if begun {
				_, _ = w.Write(make([]byte, 10_000))
			}
			<-r.Context().Done()
		})
		client := connect(t, s3.Config{Endpoint: endpoint, Keys: someKeys, Timeout: 50 * time.Millisecond})
		_, _, err := client.Get(t.Context(), somewhere)
		if !s3.Retryable(err) || !strings.Contains(err.Error(), "silent") {
			t.Errorf("after the answer has begun (%t): %v", begun, err)
		}
	}
}

func TestConditionalWriteIsSentOnce(t *testing.T) {
	requests := make(chan struct{}, 10)
	endpoint := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		requests <- struct{}{}
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	client := connect(t, s3.Config{Endpoint: endpoint, Keys: someKeys})
	_, err := client.PutBytes(t.Context(), somewhere, nil, s3.Condition{Absent: true})
	if !s3.Retryable(err) || len(requests) != 1 {
		t.Errorf("%d requests: %v", len(requests), err)
	}
}

func TestExpiredKeysAreRefreshedAndTheRegionIsFound(t *testing.T) {
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.Contains(r.Header.Get("Authorization"), "/eu-west-3/"):
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-3")
			w.WriteHeader(http.StatusMovedPermanently)
		case r.Header.Get("X-Amz-Security-Token") == "x":
			http.Error(w, "<Error><Code>ExpiredToken</Code></Error>", http.StatusBadRequest)
		}
	})
	keys := someKeys
	client := connect(t, s3.Config{Endpoint: endpoint, Refresh: func(context.Context) (s3.Keys, error) {
		keys.SessionToken += "x"
		return keys, nil
	}})
	if _, _, err := client.Get(t.Context(), somewhere); !s3.Retryable(err) {
		t.Errorf("with expired keys: %v", err)
	}
	_, _, err := client.Get(t.Context(), somewhere)
	must(t, err)
}
