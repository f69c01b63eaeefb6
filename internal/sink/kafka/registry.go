package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/plainrow/plainrow/internal/external/registry"
	"github.com/plainrow/plainrow/internal/format/protobuf"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Registry registers the schemas of keys and values.
type Registry struct{ *registry.Registry }

// NewRegistry connects to nothing yet.
func NewRegistry(text string, timeout time.Duration, log *slog.Logger) (*Registry, error) {
	client, err := registry.New(text, timeout, log)
	if err != nil {
		return nil, err
	}
	return &Registry{client}, nil
}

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
	id, err := r.Register(ctx, subject, request)
	if registry.StatusOf(err) == http.StatusConflict {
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
