package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
)

// Run runs a pipeline. When ctx ends, it delivers what it has read, stores its position and returns nil.
func Run(ctx context.Context, s *spec.Spec) error {
	if s.Reading.SpillDir != "" {
		if err := os.MkdirAll(s.Reading.SpillDir, 0o700); err != nil {
			return fmt.Errorf("--spill-dir: %w", err)
		}
	}
	if s.Needs.CostlyCommits || s.Needs.CommitsOnTime {
		ctx = grace.Renewable(ctx) // the last commit may have a minute's rows to upload, or many tables
	}
	first := newSession(s, s.Log)
	return observe(ctx, first, func(ctx context.Context) error { return runUntilDone(ctx, s, first.board) })
}

// runUntilDone begins a new run whenever the last has asked for one.
func runUntilDone(ctx context.Context, s *spec.Spec, board *status.Board) error {
	for {
		r := new(run)
		err := r.run(ctx, s, board)
		switch {
		// Nobody fences the member of a group, so its transaction has only timed out.
		case errors.Is(err, kafka.ErrFenced) && r.held != nil && r.held.group != nil:
			s.Log.Warn("a transaction outlasted --timeout, so its events are read again")
		case err == nil && ctx.Err() == nil && r.requests.hasRestarted():
			s = s.Continued()
		default:
			return err
		}
	}
}

// run is one attempt at running a pipeline. Its fields are set in their order, each once.
type run struct {
	requests *requests
	session  *session
	// input is nil unless the source is topics.
	input       *kafka.Cluster
	connections []sink.Connection
	held        *heldState
	transforms  *transforms
}

func (r *run) run(ctx context.Context, s *spec.Spec, board *status.Board) (err error) {
	r.requests, err = openRequests(ctx, s, board)
	defer r.requests.close()
	var p *pipeline.Pipeline
	if err == nil {
		r.session = newSessionOn(r.requests.applyTo(s), s.Log, board)
		defer r.session.close()
		p, err = r.build(ctx)
	}
	if err != nil && ctx.Err() != nil {
		return nil // a stop that was asked for is no failure
	}
	if err == nil {
		s.ReportCostlyCommits()
		r.requests.watch(s.Continued())
		if hasNotes(s) && s.ShowsLifeByCommits() {
			go signLife(r.requests.ctx, s, r.held.state, board)
		}
		err = r.runPipeline(ctx, p)
	}
	return r.explain(ctx, err)
}

func (r *run) build(ctx context.Context) (_ *pipeline.Pipeline, err error) {
	s := r.session
	if err := r.takeState(ctx); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := s.reachMetastore(ctx); err != nil {
		return nil, err
	}

	if r.held.unrepeatable, err = r.unrepeatable(ctx); err != nil {
		return nil, err
	}

	opening := r.held.opening()
	r.transforms, opening.stale, err = startTransforms(ctx, s, r.held, opening)
	if err != nil {
		return nil, err
	}
	if err := r.startRoutes(ctx, opening); err != nil {
		return nil, err
	}

	outputs, err := r.openOutputs(ctx, opening.stale)
	if err != nil {
		return nil, err
	}
	mayRepeat := func(o pipeline.Output) bool { return o.Writer.MayRepeat() }
	opening.mayRepeat = !opening.stateless && slices.ContainsFunc(outputs, mayRepeat)
	opening.takesRefresh = r.newRefreshJudge(ctx).takesRefresh

	from := r.openSource(ctx, opening)
	planner := r.transforms.planner(from)
	planner.ExpectResnapshot(resnapshot(s.spec, r.held.opening().stale))
	planner.BeforeTruncate = r.newTruncateGuard(ctx)
	return &pipeline.Pipeline{
		Source:        r.withPlaces(r.withMoves(from), outputs),
		Planner:       planner,
		Outputs:       outputs,
		Needs:         s.spec.Needs,
		Admission:     admission(s.spec),
		ReadsEvents:   !s.spec.Source.IsDatabase(),
		State:         r.held.state,
		Store:         r.held.store,
		CommitsRows:   r.held.commitsRows(),
		CommitsOnTime: s.spec.CommitsOnTime,
		Remember:      remember(s.spec, r.held, outputs),
		Request:       r.requests.waiting.Last(),
		Restart:       r.requests.restart,
		Grace:         s.spec.Reading.Timeout,
		Board:         s.board,
		Log:           s.log,
	}, nil
}

// takeState reaches the input and the outputs, and keeps other runs from the state until the session ends.
func (r *run) takeState(ctx context.Context) (err error) {
	s := r.session
	if holder := s.spec.StateHolder(); holder != nil {
		notice := time.AfterFunc(s.spec.Reading.Timeout, func() {
			s.log.Warn("the start still waits for " + holder.System() + " to hand over the state")
		})
		defer notice.Stop()
	}
	if r.input, err = connectInput(ctx, s); err != nil {
		return err
	}
	if r.connections, err = s.connect(ctx); err != nil {
		return err
	}
	start := starter{session: s, connections: r.connections}
	r.held, err = start.take(ctx, r.input)
	return err
}

func (r *run) openOutputs(ctx context.Context, stale []pattern.Name) (outputs []pipeline.Output, err error) {
	s := r.session.spec
	coming := newForecast(ctx, s, r.held.state, stale)
	for i, connection := range r.connections {
		about := coming.run(i)
		about.Stateless = r.held.store == nil
		writer, err := connection.Open(ctx, about)
		if err != nil {
			for _, opened := range outputs {
				_ = opened.Writer.Close() // nothing is written yet
			}
			return nil, err
		}
		outputs = append(outputs, pipeline.Output{
			Name:    s.Outputs[i].Destination.String(),
			Writer:  writer,
			Hastens: s.MayHasten(s.Outputs[i]),
		})
	}
	return outputs, nil
}

func (r *run) listTables(ctx context.Context) []*change.Table {
	return listTables(ctx, r.session.spec, r.held.state.Pipeline)
}

func (r *run) openSource(ctx context.Context, o opening) source.Source {
	s := r.session
	if s.spec.Source.IsDatabase() {
		return s.openDatabase(ctx, o)
	}
	var topics *kafka.Input
	if r.input != nil {
		topics = &kafka.Input{
			Cluster: r.input,
			Origin:  *s.spec.Source.Topics,
			Group:   r.held.group,
			Adopt:   r.transforms.adoptDecisions,
		}
	}
	return s.spec.Source.OpenEvents(ctx, s.sourceOptions(o), s.spec.Needs, topics)
}

func (r *run) runPipeline(ctx context.Context, p *pipeline.Pipeline) error {
	defer p.Source.Close()
	if err := p.Run(ctx); err != nil {
		return err
	}
	return r.transforms.checkMasksAtEnd()
}

// explain names a takeover, since the database may be the first to turn this process away.
// It notes any other failure of a run that has the state.
func (r *run) explain(ctx context.Context, failure error) error {
	if failure == nil || r.held == nil || r.held.lease == nil {
		return failure
	}
	if !r.held.lease.TakenOver() {
		noteFailure(ctx, r.session.spec, r.held.state, failure)
		return failure
	}
	return fmt.Errorf("this pipeline was taken over by another process with the --name %s, "+
		"which goes on from the last commit; if that was not meant, give one of them another --name",
		r.session.spec.Name)
}
