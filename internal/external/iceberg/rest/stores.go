package rest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
	"github.com/plainrow/plainrow/internal/external/iceberg/storage"
	"github.com/plainrow/plainrow/internal/external/s3"
)

const (
	cachedStores = 1024
	// assumedLife is that of keys whose end the catalog does not tell.
	assumedLife = 10 * time.Minute
	// shortestLife is what must be left of the keys from a load, for the first request to use them.
	shortestLife = 2 * time.Minute
)

// settings are Iceberg's properties of a client.
type settings map[string]string

// merge lets the later ones win.
func merge(layers ...settings) settings {
	merged := settings{}
	for _, layer := range layers {
		if layer[keyIDKey] != "" { // keys come as a whole
			delete(merged, sessionTokenKey)
			delete(merged, expiryKey)
		}
		maps.Copy(merged, layer)
		if region := layer[clientRegionKey]; region != "" && layer[regionKey] == "" {
			merged[regionKey] = region
		}
	}
	return merged
}

const expiryKey = "s3.session-token-expires-at-ms"

func (s settings) keys() s3.Keys {
	keys := s3.Keys{ID: s[keyIDKey], Secret: s[secretKeyKey], SessionToken: s[sessionTokenKey]}
	keys.Expires = time.Now().Add(assumedLife)
	if milliseconds, err := strconv.ParseInt(s[expiryKey], 10, 64); err == nil {
		keys.Expires = time.UnixMilli(milliseconds)
	}
	return keys
}

// stores gives each table a client of S3, and shares those that are alike.
type stores struct {
	client  *client
	options Options
	// catalogWide are the settings from the catalog, and given those from its address.
	catalogWide, given settings
	cache              *lru.Cache[storeKey, storage.Store]
}

type storeKey struct {
	endpoint, region, pathStyle string
	// path and uuid are those of the table, if the catalog gives keys for it.
	path, uuid string
}

func newStores(client *client, catalogWide settings, options Options) (*stores, error) {
	given := settings{}
	for name := range client.address.parameters {
		given[name] = client.address.parameters.Get(name)
	}
	cache, err := lru.New[storeKey, storage.Store](cachedStores)
	return &stores{client: client, options: options, catalogWide: catalogWide, given: given, cache: cache}, err
}

// settings picks the credentials with the longest prefix of the table's location.
func (s *stores) settings(location string, answer *tableAnswer) settings {
	var vended settings
	longest := -1
	for _, credential := range answer.Credentials {
		prefix := storage.Canonical(credential.Prefix)
		if strings.HasPrefix(storage.Canonical(location)+"/", prefix) && len(prefix) > longest {
			vended = credential.Config
			longest = len(prefix)
		}
	}
	return merge(s.catalogWide, answer.Config, vended, s.given)
}

// of returns the store of the table at a path of the catalog. It is never the local disk, whatever the catalog says.
func (s *stores) of(
	ctx context.Context, path string, table *metadata.Table, answer *tableAnswer,
) (storage.Store, error) {
	if _, err := s3.ParseLocation(table.Location); err != nil {
		return nil, fmt.Errorf("the catalog keeps it at %q, and behind a catalog plainrow works only with s3://",
			table.Location)
	}
	chosen := s.settings(table.Location, answer)
	key := storeKey{endpoint: chosen[endpointKey], region: chosen[regionKey], pathStyle: chosen[pathStyleKey]}
	config := s3.Config{Endpoint: key.endpoint, Region: key.region, Timeout: s.options.Timeout}
	if pathStyle, err := strconv.ParseBool(key.pathStyle); err == nil {
		config.PathStyle = &pathStyle
	}
	if s.given[keyIDKey] != "" {
		config.Keys = s.given.keys()
		config.Keys.Expires = time.Time{}
	} else if chosen[keyIDKey] != "" {
		key.path = path
		key.uuid = table.UUID
		config.Refresh = s.refresher(path, table.Location, chosen.keys())
	}
	if store, found := s.cache.Get(key); found {
		return store, nil
	}
	client, err := s3.New(ctx, config)
	if err != nil {
		return nil, err
	}
	store := storage.S3{Client: client, Outages: s.options.Outages, SpillDir: s.options.SpillDir}
	s.cache.Add(key, store)
	return store, nil
}

// refresher gives the first keys once, and after that gets new ones by loading the table.
func (s *stores) refresher(path, location string, first s3.Keys) func(context.Context) (s3.Keys, error) {
	var isUsed atomic.Bool
	return func(ctx context.Context) (s3.Keys, error) {
		if !isUsed.Swap(true) && time.Until(first.Expires) > shortestLife {
			return first, nil
		}
		var answer tableAnswer
		if err := s.client.call(ctx, path, nil, &answer); err != nil {
			return s3.Keys{}, err
		}
		keys := s.settings(location, &answer).keys()
		if keys.ID == "" {
			return s3.Keys{}, errors.New("the catalog has stopped giving them")
		}
		return keys, nil
	}
}
