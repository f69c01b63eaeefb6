package test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// lakeStore is a warehouse in SeaweedFS.
type lakeStore struct {
	server *testenv.Seaweed
	// url and environment are for plainrow, and settings for the readers.
	url         string
	environment []string
	settings    map[string]string
}

var warehouses atomic.Int32

func inSharedCatalog(t *testing.T) *lake { return inCatalogOf(servers.Seaweed(t))(t) }

func inCatalogOf(server *testenv.Seaweed) lakePlace {
	return func(t *testing.T) *lake {
		name := fmt.Sprint("lake", warehouses.Add(1))
		must(t, server.CreateWarehouse(name))
		warehouse := "s3://" + name + "/"
		l := newLake(t)
		l.store = &lakeStore{
			server:      server,
			url:         server.CatalogURL() + "?warehouse=" + warehouse + "&prefix=" + name,
			environment: server.Env(),
			settings: map[string]string{
				"uri":                  server.CatalogURL(),
				"warehouse":            warehouse,
				"prefix":               name, // without which SeaweedFS takes its first table bucket
				"s3.endpoint":          server.Endpoint(),
				"s3.access-key-id":     testenv.SeaweedKeyID,
				"s3.secret-access-key": testenv.SeaweedSecret,
				"s3.path-style-access": "true",
				"s3.region":            testenv.SeaweedRegion,
				"client.region":        testenv.SeaweedRegion,
			},
		}
		return l
	}
}

// addProxies leaves the readers their direct way.
func (s *lakeStore) addProxies(t *testing.T) (catalog, files *testenv.Proxy) {
	catalog, files = startProxy(t, s.server.CatalogAddress), startProxy(t, s.server.Address)
	s.url = strings.Replace(s.url, s.server.CatalogAddress, catalog.Address(), 1)
	for i, variable := range s.environment {
		s.environment[i] = strings.Replace(variable, s.server.Address, files.Address(), 1)
	}
	return catalog, files
}

func startProxy(t *testing.T, target string) *testenv.Proxy {
	proxy, err := testenv.NewProxy(target)
	must(t, err)
	t.Cleanup(func() { must(t, proxy.Close()) })
	return proxy
}
