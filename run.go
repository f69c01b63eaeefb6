// Package plainrow turns database changes into plain rows: flat, readable, and
// exactly the values that the database holds.
package plainrow

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform/decisions"
	"github.com/plainrow/plainrow/internal/transform/flags"
)

// Run reads the source's rows and then its changes, and writes them to the
// outputs. When ctx ends, it delivers what it has read, stores its position and
// returns nil.
func Run(ctx context.Context, config Config) error {
	r, err := prepare(config, (*Config).database)
	if err != nil {
		return &ConfigError{err}
	}
	return r.run(ctx)
}

// prepared is a checked Config, turned into parts that have touched nothing yet.
type prepared struct {
	config   Config
	kind     sourceKind
	options  source.Options
	pipeline pipeline.Pipeline
	// outputs describes those of the pipeline.
	outputs  []output
	stateDir string
	// givenStart is Config.Start before it got its default.
	givenStart string
	// producer is set if Kafka holds the state, and another process can take it over.
	producer *kafka.Producer
	closers  []func()
}

func (r *prepared) closeLater(closer func()) { r.closers = append(r.closers, closer) }

// close ends the connections and the locks that were taken.
func (r *prepared) close() {
	for _, closer := range slices.Backward(r.closers) {
		closer()
	}
	r.closers = nil
}

func prepare(c Config, kindOf func(*Config, source.Options) (sourceKind, error)) (r prepared, err error) {
	r.givenStart = c.Start
	if err := c.normalize(); err != nil {
		return r, err
	}
	if r.options, err = c.sourceOptions(); err != nil {
		return r, err
	}
	if r.kind, err = kindOf(&c, r.options); err != nil {
		return r, err
	}
	r.options.Name = c.Name
	r.pipeline = pipeline.Pipeline{
		Board:            r.options.Board,
		Log:              c.Log,
		Shaper:           &flags.Shaper{Boolean: r.options.Boolean, NotBoolean: r.options.NotBoolean, Decisions: &decisions.Store{}, Log: c.Log},
		ReadsAllAgain:    r.options.Resnapshot.MatchesAll(),
		AcceptNewOutputs: c.NewOutputs == "changes" || c.Reconfigure || r.options.Resnapshot.MatchesAll(),
	}
	r.config = c
	if err := r.addMasks(&c); err != nil {
		return r, err
	}
	if err := r.addOutputs(&c); err != nil {
		return r, err
	}
	return r, cmp.Or(r.addQuery(), r.addCatalog())
}

func (r *prepared) run(ctx context.Context) error {
	if r.options.SpillDir != "" {
		if err := os.MkdirAll(r.options.SpillDir, 0o700); err != nil {
			return fmt.Errorf("--spill-dir: %w", err)
		}
	}
	return r.observe(ctx, r.takeAndRun)
}

func (r *prepared) takeAndRun(ctx context.Context) error {
	defer r.close()
	if err := r.takeState(ctx); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	p := &r.pipeline
	if r.options.Stateless = p.Store == nil; !r.options.Stateless {
		r.options.MayRepeat = slices.ContainsFunc(p.Outputs, func(o pipeline.Output) bool { return o.Sink.MayRepeat() })
	}
	for _, output := range p.Outputs {
		if stream, mayBlock := output.Sink.(sink.Stopper); mayBlock {
			stream.StopWith(ctx, r.config.Log)
		}
	}
	if err := r.openSource(ctx); err != nil {
		return err
	}
	defer p.Source.Close()
	return r.explainTakeover(r.runMasked(ctx))
}

// explainTakeover names the true cause, since the database may be the first to turn this process away.
func (r *prepared) explainTakeover(failure error) error {
	if failure == nil || r.producer == nil || !r.producer.TakenOver() {
		return failure
	}
	return fmt.Errorf("this pipeline was taken over by another process with the --name %s, which goes on from the last commit; "+
		"if that was not meant, give one of them another --name", r.config.Name)
}

// openSource needs the state.
func (r *prepared) openSource(ctx context.Context) error {
	if err := r.reachCatalog(ctx); err != nil {
		return err
	}
	p := &r.pipeline
	if err := p.Shaper.Decisions.LoadParts(p.State.Decisions, p.State.RecentDecisions); err != nil {
		return err
	}
	r.options.Pipeline = p.State.Pipeline
	p.Source = r.kind.open(ctx, r.options)
	p.Shaper.HoldsOtherThanFlags = sampler(p.Source)
	return nil
}

func sampler(s source.Source) func(context.Context, *change.Table, []int) ([]bool, error) {
	if sampler, canSample := s.(source.FlagSampler); canSample {
		return sampler.HoldsOtherThanFlags
	}
	return func(_ context.Context, _ *change.Table, columns []int) ([]bool, error) {
		return make([]bool, len(columns)), nil
	}
}
