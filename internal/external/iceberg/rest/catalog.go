// Package rest is a client of Iceberg's REST catalog, for tables whose files are on S3.
package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
	"github.com/plainrow/plainrow/internal/external/iceberg/outage"
	"github.com/plainrow/plainrow/internal/external/iceberg/storage"
)

const defaultTimeout = 30 * time.Second

// creationKey is a property that tells the table that we have asked for from one that was there. SeaweedFS answers
// a request for a table that exists with that table, as if it had made it.
const creationKey = "plainrow.creation-id"

// Options are those of Connect.
type Options struct {
	Timeout time.Duration
	// SpillDir is for files on their way to the store. It may be empty.
	SpillDir string
	Outages  *outage.Policy
}

// Catalog may be used by many goroutines.
type Catalog struct {
	client  *client
	outages *outage.Policy
	// namespaces is the path of their list.
	namespaces string
	stores     *stores
}

// Connect reads the catalog's settings, and checks that it knows us.
func (a *Address) Connect(ctx context.Context, options Options) (*Catalog, error) {
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	client, err := newClient(ctx, a, options.Timeout)
	if err != nil {
		return nil, err
	}
	c := &Catalog{client: client, outages: options.Outages, namespaces: "namespaces"}

	path := "config"
	if warehouse := a.parameters.Get(warehouseKey); warehouse != "" {
		path += "?warehouse=" + strings.ReplaceAll(url.QueryEscape(warehouse), "+", "%20")
	}
	var config struct{ Defaults, Overrides settings }
	err = c.call(ctx, path, nil, &config)
	if hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusBadRequest) {
		return nil, fmt.Errorf("%w; check the path, and the parameter warehouse", err)
	}
	if err != nil {
		return nil, err
	}
	prefix := cmp.Or(config.Overrides[prefixKey], a.parameters.Get(prefixKey), config.Defaults[prefixKey])
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		c.namespaces = prefix + "/namespaces"
	}
	// Many catalogs show their settings to anyone. We do not need the right to list, so only 401 counts.
	if err := client.call(ctx, c.namespaces, nil, nil); hasStatus(err, http.StatusUnauthorized) {
		return nil, err
	}
	c.stores, err = newStores(client, merge(config.Defaults, config.Overrides), options)
	return c, err
}

// call is for a request that may be repeated.
func (c *Catalog) call(ctx context.Context, path string, question, answer any) error {
	return c.outages.Do(ctx, isTemporary, func() error { return c.client.call(ctx, path, question, answer) })
}

func (c *Catalog) tables(namespace string) string {
	return c.namespaces + "/" + url.PathEscape(namespace) + "/tables"
}

func (c *Catalog) table(namespace, name string) string {
	return c.tables(namespace) + "/" + url.PathEscape(name)
}

// tableAnswer is the answer to a load, a creation or a commit.
type tableAnswer struct {
	File        string          `json:"metadata-location"`
	Metadata    json.RawMessage `json:"metadata"`
	Config      settings        `json:"config"`
	Credentials []struct {
		Prefix string   `json:"prefix"`
		Config settings `json:"config"`
	} `json:"storage-credentials"`
}

func (a *tableAnswer) decode() (*metadata.Table, error) {
	table, err := metadata.Decode(a.Metadata)
	if err != nil {
		return nil, err
	}
	table.File = a.File
	return table, nil
}

func (c *Catalog) open(ctx context.Context, path string, answer *tableAnswer) (*metadata.Table, storage.Store, error) {
	table, err := answer.decode()
	if err != nil {
		return nil, nil, err
	}
	store, err := c.stores.of(ctx, path, table, answer)
	return table, store, err
}

// Load returns nil if there is no such table.
func (c *Catalog) Load(ctx context.Context, namespace, name string) (*metadata.Table, storage.Store, error) {
	var answer tableAnswer
	err := c.call(ctx, c.table(namespace, name), nil, &answer)
	if isMissing(err) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	return c.open(ctx, c.table(namespace, name), &answer)
}

// Repair has nothing to do, since the catalog finishes its own commits.
func (*Catalog) Repair(string, string) error { return nil }

// Create fails with metadata.ErrConflict if the table is there.
func (c *Catalog) Create(
	ctx context.Context, namespace, name string, first *metadata.Table,
) (*metadata.Table, storage.Store, error) {
	if err := c.createNamespace(ctx, namespace); err != nil {
		return nil, nil, fmt.Errorf("cannot create its namespace: %w", err)
	}
	properties := maps.Clone(first.Properties)
	properties["format-version"] = "2"
	properties[creationKey] = first.UUID
	question := object{
		"name":           name,
		"schema":         &first.Schemas[0],
		"partition-spec": first.Specs[0],
		"properties":     properties,
	}
	var answer tableAnswer
	err := c.call(ctx, c.tables(namespace), question, &answer)
	if hasStatus(err, http.StatusConflict) {
		return nil, nil, metadata.ErrConflict
	}
	if err != nil {
		return nil, nil, err
	}
	table, store, err := c.open(ctx, c.table(namespace, name), &answer)
	if err == nil && table.Properties[creationKey] != first.UUID {
		return nil, nil, metadata.ErrConflict
	}
	return table, store, err
}

func (c *Catalog) createNamespace(ctx context.Context, namespace string) error {
	err := c.call(ctx, c.namespaces+"/"+url.PathEscape(namespace), nil, nil)
	if err == nil || hasStatus(err, http.StatusForbidden) {
		return nil // we may have the right to create tables, and no other
	}
	if !hasStatus(err, http.StatusNotFound) {
		return err
	}
	err = c.call(ctx, c.namespaces, object{"namespace": []string{namespace}, "properties": object{}}, nil)
	if hasStatus(err, http.StatusConflict) {
		return nil
	}
	return err
}

// Commit sends an update once. It fails with metadata.ErrUnknown if that may have taken effect, or may still do so.
func (c *Catalog) Commit(
	ctx context.Context, namespace, name string, update *metadata.Update,
) (*metadata.Table, error) {
	question := object{
		"identifier":   object{"namespace": []string{namespace}, "name": name},
		"requirements": requirements(update),
		"updates":      actions(update),
	}
	var answer tableAnswer
	err := c.client.call(ctx, c.table(namespace, name), question, &answer)
	switch {
	case err == nil:
		table, err := answer.decode()
		if err != nil {
			return nil, fmt.Errorf("%w: %w", metadata.ErrUnknown, err)
		}
		return table, nil
	case isTemporary(err):
		return nil, fmt.Errorf("%w: %w", metadata.ErrUnknown, err)
	case hasStatus(err, http.StatusConflict), isMissing(err):
		return nil, fmt.Errorf("%w (%w)", metadata.ErrConflict, err)
	case hasStatus(err, http.StatusBadRequest):
		// No requirement covers the sequence number, which a commit to another branch may have taken.
		if latest, _, _ := c.Load(ctx, namespace, name); latest != nil && !update.Fits(latest) {
			return nil, metadata.ErrConflict
		}
	}
	return nil, err
}
