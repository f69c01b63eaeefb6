// Package plainrow turns database changes into plain rows: flat, readable, and
// exactly the values that the database holds.
package plainrow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/shape"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/state"
)

// Run reads the source's rows and then its changes, and writes them to the
// outputs. When ctx ends, it delivers what it has read, stores its position and
// returns nil.
func Run(ctx context.Context, config Config) (err error) {
	r, err := prepare(config)
	if err != nil {
		return &ConfigError{err}
	}
	if config.SpillDir != "" {
		if err := os.MkdirAll(config.SpillDir, 0o700); err != nil {
			return fmt.Errorf("--spill-dir: %w", err)
		}
	}
	p := r.pipeline
	if p.State = state.New(r.database.identity); r.stateDir != "" {
		var store *state.Store
		if store, p.State, err = state.Open(r.stateDir, r.database.identity); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, store.Close()) }()
		p.Store = store
		r.options.MayRepeat = slices.ContainsFunc(p.Outputs, func(o pipeline.Output) bool { return o.Sink.MayRepeat() })
		r.options.SpillDir = cmp.Or(r.options.SpillDir, r.stateDir)
	}
	if err := p.Shaper.Decisions.Load(p.State.Decisions); err != nil {
		return err
	}
	r.options.Pipeline, r.options.Stateless = p.State.Pipeline, p.Store == nil
	p.Source = r.database.open(ctx, r.options)
	defer p.Source.Close()
	p.Shaper.HoldsOtherThanFlags = p.Source.HoldsOtherThanFlags
	return p.Run(ctx)
}

// run is a checked Config, turned into parts that have touched nothing yet.
type run struct {
	database database
	options  source.Options
	pipeline pipeline.Pipeline
	stateDir string
}

func prepare(c Config) (r run, err error) {
	if err := c.normalize(); err != nil {
		return r, err
	}
	u, err := c.sourceURL()
	if err != nil {
		return r, err
	}
	c.Name = cmp.Or(c.Name, databaseName(u), u.Hostname())
	if r.options, err = c.sourceOptions(); err != nil {
		return r, err
	}
	if r.database, err = c.database(u, r.options.Start); err != nil {
		return r, err
	}
	shaper := &shape.Shaper{Boolean: r.options.Boolean, NotBoolean: r.options.NotBoolean, Decisions: &shape.Decisions{}}
	r.pipeline = pipeline.Pipeline{Shaper: shaper, AcceptNewOutputs: c.NewOutputs == "changes" || r.options.Resnapshot.MatchesAll()}
	r.pipeline.Outputs, r.stateDir, err = c.outputs(r.database.details, shaper.Decisions)
	return r, err
}
