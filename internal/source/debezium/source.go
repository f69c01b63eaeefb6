// Package debezium reads Debezium's events and Canal's from files, standard input and Kafka.
//
// One goroutine cuts the input into chunks of whole events. Chunks are parsed on
// every core, in one pass that notes where the members lie and builds no tree.
//
// Every other shape, such as a flattened row, a CloudEvent, Avro or a row of Canal's, is first made
// to look like Debezium's envelope in JSON. So names, keys, types and limits have one path. See addEvent.
package debezium

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/external/hive"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
	"github.com/plainrow/plainrow/internal/external/registry"
	"github.com/plainrow/plainrow/internal/source"
)

// Config is what only this source needs.
type Config struct {
	// Files are read in order; "-" is Stdin.
	Files []string
	Stdin io.Reader
	// Topics, if set, is read instead.
	Topics *kafka.Input
	// Registry has the schemas of Avro messages. It may be nil.
	Registry *registry.Registry
	// Catalog may be nil.
	Catalog source.Catalog
	// CatalogSystem is hive.System, or the scheme of a database's URL.
	CatalogSystem string
	// CatalogTables names the counterparts of tables in a database. A metastore has its own copy.
	CatalogTables []hive.Rule

	Types []TypeRule
	JSON  pattern.List
	Keys  []KeyRule
	// Trusted matches the columns whose scale or precision in the catalog is that of the events.
	Trusted pattern.List
	// Databases, if set, chooses events by their database or server.database.
	Databases pattern.List
	// MergeDatabases lets the tables of several databases or servers share a name.
	MergeDatabases bool
	// SourceTable names the table of events that name none.
	SourceTable string
	// Flattened says that ExtractNewRecordState has made each event a row, and each delete a tombstone.
	Flattened bool
	// TimeZone is that of instants that come as text with no zone. It may be nil.
	TimeZone *time.Location
	// NeedsNames says that an output files records by their table.
	NeedsNames bool
	// FixedColumns says that an output's files have the same columns for all their records.
	FixedColumns bool
	// These are the connector's settings, or empty if the user has not named them.
	DecimalMode decimal.Form
	BinaryMode  BinaryMode
	TimeMode    TimeMode
	// QuoteDecimals writes a decimal of an untyped column as a string.
	QuoteDecimals bool
	// SkipTruncates leaves out those of a topic with several partitions.
	SkipTruncates bool
}

// Source implements source.Source. It samples no rows for the flag rule, so that every process decides alike.
type Source struct {
	config        Config
	options       source.Options
	cache         *cache
	owners        owners
	said, matched sync.Map

	// stopped is the context of Run, and catalogContext ends a little later.
	stopped, catalogContext context.Context
	endCatalog              context.CancelFunc

	// Only Run touches this.
	lastTurn turn

	// These need the turn.
	described   *simplelru.LRU[question, *change.Table]
	variety     variety
	avroSchemas *simplelru.LRU[registry.ID, *kafkaconnect.Avro]
	// rowLayouts holds, for its tombstones, the layout of each table's last flattened row.
	rowLayouts map[[2]string]*layout
	flatTables map[[2]string]flatTable

	// Only the pipeline's writer touches this.
	counts counts
}

// counts holds the events of each sort.
type counts [sorts]int

// New opens nothing yet.
func New(config Config, options source.Options) *Source {
	return &Source{
		config:      config,
		options:     options,
		cache:       newCache(),
		described:   newLRU[question, *change.Table](mostDescribed),
		variety:     newVariety(config.FixedColumns),
		avroSchemas: newLRU[registry.ID, *kafkaconnect.Avro](mostAvroSchemas),
		rowLayouts:  map[[2]string]*layout{},
		flatTables:  map[[2]string]flatTable{},
	}
}

// Details are the fields of the source blocks that are known, and the transaction block.
var Details, detailIndex = func() (details []change.Column, index map[string]int) {
	index = map[string]int{}
	add := func(field string) {
		if _, has := index[field]; !has {
			index[field] = len(details)
			details = append(details, change.Column{Name: kafkaconnect.DetailName(field), Type: untyped})
		}
	}
	for _, system := range kafkaconnect.Systems {
		for _, node := range kafkaconnect.Source(system).Fields {
			switch node.Field {
			case "name", "db", "schema", "table", "ts_ms": // the table and the origin have these
			default:
				add(node.Field)
			}
		}
	}
	add(transactionDetail)
	return details, index
}()

const transactionDetail = "transaction"

// Run implements source.Source.
func (s *Source) Run(ctx context.Context, saved *source.Saved, emit func(source.Unit) error) error {
	s.stopped = ctx
	s.catalogContext, s.endCatalog = grace.Context(ctx, catalogGrace)
	var savedOwners []byte
	if saved != nil {
		savedOwners = saved.Schemas
	}
	if err := s.owners.load(savedOwners); err != nil {
		return err
	}
	if s.config.Topics != nil {
		return s.readTopics(ctx, saved, emit)
	}
	read, err := restore(saved)
	if err != nil {
		return err
	}
	var letters os.FileInfo
	if s.options.DeadLetters != nil {
		letters, _ = os.Stat(s.options.DeadLetters.Path)
	}
	for _, path := range s.config.Files {
		info, err := os.Stat(path)
		if err != nil && path != "-" {
			return err
		}
		if os.SameFile(info, letters) {
			return fmt.Errorf("%s is both an input and the --dead-letter file", path)
		}
	}
	if err := emit(source.Unit{Checkpoint: &checkpoint{others: read, owners: &s.owners}, Barrier: true}); err != nil {
		return err
	}
	for _, path := range s.config.Files {
		if read, err = s.readInput(ctx, path, read, emit); err != nil {
			return err
		}
	}
	return nil
}

// match notes which patterns have matched anything, since events do not tell their names in advance.
func (s *Source) match(list pattern.List, owner, name string) (found bool) {
	for _, p := range list {
		if p.Match(owner, name) {
			found = true
			s.matched.Store(p.Text, true)
		}
	}
	return found
}

func (s *Source) warnOfUnmatched() {
	lists := map[string]pattern.List{
		"--tables": s.options.Tables, "--databases": s.config.Databases,
		"--json": s.config.JSON, "--trust-catalog": s.config.Trusted,
	}
	for _, rule := range s.config.Types {
		lists["--types"] = append(lists["--types"], rule.Columns...)
	}
	for _, rule := range s.config.Keys {
		lists["--key"] = append(lists["--key"], rule.Tables...)
	}
	for flag, list := range lists {
		for _, p := range list {
			if _, matched := s.matched.Load(p.Text); !matched {
				s.options.Log.Warn("a pattern matched nothing in these events", "flag", flag, "pattern", p.Text)
			}
		}
	}
}

// Close implements source.Source, and says what was read.
func (s *Source) Close() {
	var summary []any
	for sort, count := range s.counts {
		if count > 0 {
			summary = append(summary, sortNames[sort], count)
		}
	}
	if summary != nil {
		s.warnOfUnmatched()
		s.options.Log.Info("converted", summary...)
	}
	if s.endCatalog != nil {
		s.endCatalog()
	}
	if s.config.Catalog != nil {
		s.config.Catalog.Close()
	}
}

func (s *Source) sayOnce(message string, arguments ...any) {
	if _, said := s.said.LoadOrStore(message, true); !said {
		s.options.Log.Warn(message, arguments...)
	}
}

// outcome is what became of a unit's events.
type outcome struct {
	source *Source
	turn   turn
	// comesAgain says that the next run reads what this one leaves of the unit.
	comesAgain bool

	counts   counts
	setAside [][]byte
	reasons  []string
	claims   map[string]owner
}

// newOutcome is called for each unit in order.
func (s *Source) newOutcome(comesAgain bool) outcome {
	return outcome{source: s, turn: s.takeTurn(), comesAgain: comesAgain, claims: map[string]owner{}}
}

func (s *Source) takeTurn() turn {
	s.lastTurn = s.lastTurn.next()
	return s.lastTurn
}

func (o *outcome) reject(event []byte, reason error) {
	o.counts[deadLetter]++
	o.setAside = append(o.setAside, bytes.Clone(event))
	o.reasons = append(o.reasons, reason.Error())
}

// written counts the events, and sets the bad ones aside before a checkpoint can pass them.
func (o *outcome) written() error {
	s := o.source
	for _, reason := range o.reasons {
		s.options.Log.Warn("an event is set aside", "cause", reason)
	}
	for sort, count := range o.counts {
		s.counts[sort] += count
	}
	s.owners.keep(o.claims)
	if len(o.setAside) == 0 {
		return nil // there may be no dead-letter file
	}
	return s.options.DeadLetters.AppendUnread(o.setAside)
}
