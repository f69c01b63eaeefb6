package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
)

// mostReferences bounds the schemas that one schema may refer to, also through others.
const mostReferences = 1000

// ID is what a message names its schema by.
type ID struct {
	Number int64
	// Global marks Apicurio's global id, which is not the id in its Confluent API.
	Global bool
}

// AvroSchemas returns the schemas that one refers to, each after those that it needs, and last that schema itself.
// It gives up when the registry has not answered for the length of the timeout.
func (r *Registry) AvroSchemas(ctx context.Context, id ID) ([]string, error) {
	if id.Global && r.apicurio == nil || strings.Contains(r.Address, "/apis/registry/") {
		return nil, errors.New("for Apicurio's messages, --schema-registry takes the URL of its Confluent API, " +
			"such as http://host:8080/apis/ccompat/v6")
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	f := fetcher{Registry: r, seen: map[string]bool{}}
	var err error
	if id.Global {
		err = f.fromApicurio(ctx, fmt.Sprint("/ids/globalIds/", id.Number))
	} else {
		err = f.fromConfluent(ctx, fmt.Sprint("/schemas/ids/", id.Number))
	}
	if err != nil {
		// A context that has ended must not pass for a clean stop.
		return nil, fmt.Errorf("cannot get the schema %d from %s: %.400s", id.Number, r.Address, err.Error())
	}
	return f.texts, nil
}

// fetcher gathers a schema and those that it refers to.
type fetcher struct {
	*Registry
	seen  map[string]bool
	texts []string
}

func (f *fetcher) get(ctx context.Context, client *sr.Client, path string, into any) error {
	return f.retry(ctx, func() error { return client.Do(ctx, http.MethodGet, path, nil, into) })
}

// follow fetches a reference, unless it has come before.
func (f *fetcher) follow(ctx context.Context, path string, fetch func(context.Context, string) error) error {
	if f.seen[path] {
		return nil
	}
	if len(f.seen) == mostReferences {
		return errors.New("it refers to more than 1,000 others")
	}
	f.seen[path] = true
	return fetch(ctx, path)
}

func (f *fetcher) fromConfluent(ctx context.Context, path string) error {
	var schema sr.Schema
	if err := f.get(ctx, f.client, path, &schema); err != nil {
		return err
	}
	if schema.Type != sr.TypeAvro {
		return fmt.Errorf("its type is %s, and convert reads only Avro through a registry", schema.Type)
	}
	for _, reference := range schema.References {
		path := fmt.Sprintf("/subjects/%s/versions/%d", url.PathEscape(reference.Subject), reference.Version)
		if err := f.follow(ctx, path, f.fromConfluent); err != nil {
			return err
		}
	}
	f.texts = append(f.texts, schema.Schema)
	return nil
}

func (f *fetcher) fromApicurio(ctx context.Context, path string) error {
	var schema json.RawMessage
	if err := f.get(ctx, f.apicurio, path, &schema); err != nil {
		return err
	}
	var references []struct{ GroupID, ArtifactID, Version string }
	err := f.get(ctx, f.apicurio, path+"/references", &references)
	if err != nil && StatusOf(err) != http.StatusNotFound { // early releases have no references
		return err
	}
	for _, reference := range references {
		if reference.GroupID == "" {
			reference.GroupID = "default"
		}
		path := fmt.Sprintf("/groups/%s/artifacts/%s/versions/%s",
			url.PathEscape(reference.GroupID), url.PathEscape(reference.ArtifactID), url.PathEscape(reference.Version))
		if err := f.follow(ctx, path, f.fromApicurio); err != nil {
			return err
		}
	}
	f.texts = append(f.texts, string(schema))
	return nil
}
