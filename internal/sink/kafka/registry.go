package kafka

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/base/socket"
	"github.com/plainrow/plainrow/internal/format/protobuf"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Registry is a schema registry with Confluent's API.
type Registry struct {
	client *sr.Client
	// Address has no password.
	Address string

	timeout time.Duration
	log     *slog.Logger
}

// NewRegistry connects to nothing yet. Its errors never quote the URL, which may hold a password.
func NewRegistry(text string, timeout time.Duration, log *slog.Logger) (*Registry, error) {
	u, err := url.Parse(text)
	if err != nil || !isRegistryURL(u) {
		return nil, errors.New("--schema-registry takes a URL such as https://user:password@host:8081; " +
			"percent-encode a password's punctuation")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	if err := socket.LoadCertificates(transport.TLSClientConfig, u.Query()); err != nil {
		return nil, fmt.Errorf("--schema-registry: %w", err)
	}
	httpClient := &http.Client{Transport: transport, Timeout: timeout}
	options := []sr.ClientOpt{sr.HTTPClient(httpClient), sr.UserAgent("plainrow")}
	if password, given := u.User.Password(); given {
		options = append(options, sr.BasicAuth(u.User.Username(), password))
	}
	u.User, u.RawQuery = nil, ""
	r := &Registry{Address: strings.TrimRight(u.String(), "/"), timeout: timeout, log: log}
	r.client, err = sr.NewClient(append(options, sr.URLs(r.Address))...)
	return r, err
}

func isRegistryURL(u *url.URL) bool {
	isHTTP := u.Scheme == "http" || u.Scheme == "https"
	// Punctuation in a password ends the host early, and leaves the @ in what follows.
	passwordLeaks := strings.Contains(u.Path+u.RawQuery+u.Fragment, "@")
	return isHTTP && u.Host != "" && !passwordLeaks
}

// Reach fails if the registry does not answer, or does not know the user.
func (r *Registry) Reach(ctx context.Context) error {
	if _, err := r.client.Subjects(ctx); err != nil {
		return fmt.Errorf("cannot reach the schema registry %s: %w", r.Address, err)
	}
	return nil
}

// Client is for readers of what was written.
func (r *Registry) Client() *sr.Client { return r.client }

var errIncompatible = errors.New("incompatible")

// valuePrefix registers a value's schema. A registry takes a Protobuf message that is gone as an incompatible change,
// so the schema has those of all lists, whether a column uses them or not. A subject that began without them,
// and that must stay forward compatible, goes on without them.
func (r *Registry) valuePrefix(ctx context.Context, topic string, schema *record.Schema) ([]byte, error) {
	return r.either(ctx, topic+"-value", r.widened(schema), schema)
}

// keyPrefix prefers the schema as it is. Its id is part of each key, so a new one would defeat compaction.
func (r *Registry) keyPrefix(ctx context.Context, topic string, schema *record.Schema) ([]byte, error) {
	return r.either(ctx, topic+"-key", schema, r.widened(schema))
}

func (r *Registry) widened(schema *record.Schema) *record.Schema {
	if schema.Type != sr.TypeProtobuf.String() {
		return schema
	}
	return &record.Schema{Type: schema.Type, Text: protobuf.WithAllLists(schema.Text)}
}

func (r *Registry) either(ctx context.Context, subject string, first, second *record.Schema) ([]byte, error) {
	prefix, err := r.prefix(ctx, subject, first)
	if errors.Is(err, errIncompatible) && second.Text != first.Text {
		return r.prefix(ctx, subject, second)
	}
	return prefix, err
}

// prefix registers a schema, and returns the bytes that name it in the wire format.
func (r *Registry) prefix(ctx context.Context, subject string, schema *record.Schema) ([]byte, error) {
	request := sr.Schema{Schema: schema.Text}
	if err := request.Type.UnmarshalText([]byte(schema.Type)); err != nil {
		return nil, err
	}
	id, err := r.register(ctx, subject, request)
	if statusOf(err) == http.StatusConflict {
		return nil, fmt.Errorf("the schema registry finds the new schema of %s %w; "+
			"once its consumers are ready for it, set the compatibility of that subject to NONE: %.400s",
			subject, errIncompatible, strings.Join(strings.Fields(err.Error()), " "))
	}
	if err != nil {
		// A cancelled context must not pass for a clean stop.
		return nil, fmt.Errorf("the schema registry did not take the schema of %s: %s", subject, err.Error())
	}
	prefix := binary.BigEndian.AppendUint32([]byte{0}, uint32(id))
	if request.Type == sr.TypeProtobuf {
		prefix = append(prefix, 0) // it stands for the file's first message
	}
	return prefix, nil
}

// register tries until the registry takes the schema or refuses it.
func (r *Registry) register(ctx context.Context, subject string, schema sr.Schema) (id int, err error) {
	longest := r.timeout / 2
	backoff := retry.New(min(100*time.Millisecond, longest), longest)
	for {
		id, err := r.client.RegisterSchema(ctx, subject, schema, -1, -1)
		if err == nil || isRefusal(err) || ctx.Err() != nil {
			return id, err
		}
		r.log.Warn("the schema registry does not answer", "cause", err)
		if err := backoff.Wait(ctx); err != nil {
			return 0, err
		}
	}
}

func isRefusal(err error) bool {
	status := statusOf(err)
	return status != 0 && status < http.StatusInternalServerError && status != http.StatusTooManyRequests
}

// statusOf returns 0 unless the error is the registry's answer.
func statusOf(err error) int {
	if answer, answered := errors.AsType[*sr.ResponseError](err); answered {
		return answer.StatusCode
	}
	return 0
}
