// Package debezium reads Debezium's JSON events from files and standard input.
//
// One goroutine cuts the input into chunks of whole events. Chunks are parsed on
// every core, in one pass that notes where the members lie and builds no tree.
package debezium

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/connect"
	"github.com/plainrow/plainrow/internal/pattern"
	"github.com/plainrow/plainrow/internal/source"
)

// Config is what only this source needs.
type Config struct {
	// Files are read in order; "-" is Stdin.
	Files []string
	Stdin io.Reader
	// Catalog may be nil.
	Catalog source.Catalog
	Types   []TypeRule
	JSON    pattern.List
	Keys    []KeyRule
	// These are the connector's settings, or empty if the user has not named them.
	DecimalMode, BinaryMode string
	TimeDigits              int
	// QuoteDecimals writes a decimal of an untyped column as a string.
	QuoteDecimals bool
	DeadLetter    string
}

// Source implements source.Source.
type Source struct {
	config        Config
	options       source.Options
	ctx           context.Context
	cache         cache
	said, matched sync.Map

	// Only the pipeline's writer touches these.
	counts      counts
	deadLetters *os.File
}

// counts holds the events of each sort.
type counts [sorts]int

// New opens nothing yet. ctx bounds questions to the catalog.
func New(ctx context.Context, config Config, options source.Options) *Source {
	return &Source{config: config, options: options, ctx: context.WithoutCancel(ctx)}
}

// Details are the fields of the source blocks that are known, and the transaction block.
var Details, detailIndex = func() (details []change.Column, index map[string]int) {
	index = map[string]int{}
	add := func(field string) {
		if _, has := index[field]; !has {
			index[field] = len(details)
			details = append(details, change.Column{Name: connect.DetailName(field), Type: untyped})
		}
	}
	for _, system := range connect.Systems {
		for _, node := range connect.Source(system).Fields {
			if field := node.Field; field != "name" && field != "db" && field != "schema" && field != "table" && field != "ts_ms" {
				add(field)
			}
		}
	}
	add(transactionDetail)
	return details, index
}()

const transactionDetail = "transaction"

// HoldsOtherThanFlags implements source.Source. It looks at no rows, so that every process decides alike.
func (*Source) HoldsOtherThanFlags(_ context.Context, _ *change.Table, columns []int) ([]bool, error) {
	return make([]bool, len(columns)), nil
}

// Run implements source.Source.
func (s *Source) Run(ctx context.Context, saved *source.Saved, emit func(source.Unit) error) error {
	read, err := restore(saved)
	if err != nil {
		return err
	}
	for _, path := range s.config.Files {
		info, err := os.Stat(path)
		if err != nil && path != "-" {
			return err
		}
		if letters, _ := os.Stat(s.config.DeadLetter); os.SameFile(info, letters) {
			return fmt.Errorf("%s is both an input and the --dead-letter file", path)
		}
	}
	if err := emit(source.Unit{Checkpoint: &checkpoint{others: read}, Barrier: true}); err != nil {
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
	lists := map[string]pattern.List{"--tables": s.options.Tables, "--json": s.config.JSON}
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
	if s.deadLetters != nil {
		_ = s.deadLetters.Close() // every write was synced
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

// written counts a chunk's events, and sets its bad ones aside before a checkpoint can pass them.
func (s *Source) written(c *chunk) error {
	if c.setAside != nil {
		if err := s.setAside(c.setAside); err != nil {
			return fmt.Errorf("--dead-letter: %w", err)
		}
	}
	for _, reason := range c.reasons {
		s.options.Log.Warn("an event is set aside", "cause", reason)
	}
	for sort, count := range c.counts {
		s.counts[sort] += count
	}
	return nil
}

func (s *Source) setAside(events []byte) (err error) {
	if s.deadLetters == nil {
		s.deadLetters, err = os.OpenFile(s.config.DeadLetter, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	}
	if err != nil {
		return err
	}
	_, err = s.deadLetters.Write(events)
	return errors.Join(err, s.deadLetters.Sync())
}
