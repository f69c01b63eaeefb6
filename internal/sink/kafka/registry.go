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
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return nil, errors.New("--schema-registry takes a URL such as https://user:password@host:8081; percent-encode a password's punctuation")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	if err := socket.LoadCertificates(transport.TLSClientConfig, u.Query()); err != nil {
		return nil, fmt.Errorf("--schema-registry: %w", err)
	}
	options := []sr.ClientOpt{sr.HTTPClient(&http.Client{Transport: transport, Timeout: timeout}), sr.UserAgent("plainrow")}
	if password, given := u.User.Password(); given {
		options = append(options, sr.BasicAuth(u.User.Username(), password))
	}
	u.User, u.RawQuery = nil, ""
	r := &Registry{Address: strings.TrimRight(u.String(), "/"), timeout: timeout, log: log}
	r.client, err = sr.NewClient(append(options, sr.URLs(r.Address))...)
	return r, err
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
	for attempt := 0; ; attempt++ {
		id, err := r.client.RegisterSchema(ctx, subject, request, -1, -1)
		refusal, answered := errors.AsType[*sr.ResponseError](err)
		switch {
		case err == nil && request.Type == sr.TypeProtobuf: // the zero stands for the file's first message
			return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), 0), nil
		case err == nil:
			return binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), nil
		case answered && refusal.StatusCode == http.StatusConflict:
			return nil, fmt.Errorf("the schema registry finds the new schema of %s %w; "+
				"once its consumers are ready for it, set the compatibility of that subject to NONE: %.400s",
				subject, errIncompatible, strings.Join(strings.Fields(err.Error()), " "))
		case answered && refusal.StatusCode < http.StatusInternalServerError && refusal.StatusCode != http.StatusTooManyRequests, ctx.Err() != nil:
			return nil, fmt.Errorf("the schema registry did not take the schema of %s: %s", subject, err.Error())
		}
		r.log.Warn("the schema registry does not answer", "cause", err)
		time.Sleep(min(100*time.Millisecond<<min(attempt, 10), r.timeout/2))
	}
}
