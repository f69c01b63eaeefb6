package testenv

import (
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
)

// StartServer starts a server for one test, with the given options added to its command line.
func StartServer(t testing.TB, kind Kind, options ...string) *Server {
	t.Helper()
	server := launch(t, kind, options...)
	t.Cleanup(func() { must(t, server.Close()) })
	return server
}

// StartKafka starts a broker for one test, with settings as for KafkaRelease.Start.
func StartKafka(t testing.TB, release KafkaRelease, settings ...string) *Kafka {
	t.Helper()
	SkipIfShort(t)
	broker, err := release.Start(settings...)
	must(t, err)
	t.Cleanup(func() { must(t, broker.Close()) })
	return broker
}

// Pool shares servers with default settings among the tests of a run. Its zero value is ready for use.
//
// A database server is lent to one test at a time. Tests on one server would not be independent even in databases
// of their own: each reads the whole log, and meets the others' open transactions, slots and global settings.
// So a pool starts as many servers of a kind as tests need at the same time.
type Pool struct {
	mutex sync.Mutex
	idle  map[Kind][]*Server

	startBroker sync.Once
	broker      *Kafka
	brokerErr   error

	startRegistry sync.Once
	registry      *Registry
	registryErr   error

	startStore sync.Once
	store      *Seaweed
	storeErr   error

	startClickHouse sync.Once
	clickHouse      *ClickHouse
	clickHouseErr   error
}

// Borrow returns a server that no other test uses until this one ends. The test must leave its settings as they were.
func (p *Pool) Borrow(t testing.TB, kind Kind) *Server {
	t.Helper()
	server := p.take(kind)
	if server == nil {
		server = launch(t, kind)
	}
	t.Cleanup(func() {
		if t.Failed() {
			must(t, server.Close()) // what the test has left behind must not fail the next one
			return
		}
		p.put(server)
	})
	return server
}

// take returns an idle server, or nil.
func (p *Pool) take(kind Kind) *Server {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	idle := p.idle[kind]
	if len(idle) == 0 {
		return nil
	}
	p.idle[kind] = idle[1:]
	return idle[0]
}

func (p *Pool) put(server *Server) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.idle == nil {
		p.idle = map[Kind][]*Server{}
	}
	p.idle[server.Kind] = append(p.idle[server.Kind], server)
}

// Kafka returns the one broker, which tests use at the same time. They keep apart by the names of their topics.
func (p *Pool) Kafka(t testing.TB) *Kafka {
	t.Helper()
	SkipIfShort(t)
	p.startBroker.Do(func() { p.broker, p.brokerErr = NewestKafka.Start() })
	must(t, p.brokerErr)
	return p.broker
}

// Registry returns the one schema registry. Tests keep apart by the names of their subjects.
func (p *Pool) Registry(t testing.TB) *Registry {
	t.Helper()
	SkipIfShort(t)
	p.startRegistry.Do(func() { p.registry, p.registryErr = StartRegistry() })
	must(t, p.registryErr)
	return p.registry
}

// Close ends the servers. It is called once all tests have ended.
func (p *Pool) Close() error {
	var closing errgroup.Group // removing hundreds of databases takes seconds
	for _, servers := range p.idle {
		for _, server := range servers {
			closing.Go(server.Close)
		}
	}
	if p.broker != nil {
		closing.Go(p.broker.Close)
	}
	if p.registry != nil {
		closing.Go(p.registry.Close)
	}
	if p.store != nil {
		closing.Go(p.store.Close)
	}
	if p.clickHouse != nil {
		closing.Go(p.clickHouse.Close)
	}
	return closing.Wait()
}

func launch(t testing.TB, kind Kind, options ...string) *Server {
	t.Helper()
	SkipIfShort(t)
	installation, err := Install(kind)
	must(t, err)
	server, err := installation.Start(options...)
	must(t, err)
	return server
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
