// Package program is the destination that is a Go program: it hands changes to the program's own functions.
//
// The pipeline has a goroutine of its own, and all of the program's code runs in the caller's.
// So a panic there reaches the caller, and the pipeline ends as after any failed write.
package program

import (
	"context"
	"errors"
)

// Program is the functions that take a stream's changes. It serves one call of Serve.
type Program struct {
	handle func(Change) error
	// flush returns once all that handle was given is done with.
	flush    func() error
	variable variable
	// unflushed says that handle has been called since flush.
	unflushed bool

	calls     chan func() error
	results   chan error
	abandoned chan struct{}
}

// New returns a program. variable is nil, or points to what is stored with the position.
func New(handle func(Change) error, flush func() error, variable any) (*Program, error) {
	p := &Program{
		handle:    handle,
		flush:     flush,
		calls:     make(chan func() error),
		results:   make(chan error),
		abandoned: make(chan struct{}),
	}
	return p, p.variable.adopt(variable)
}

// HasVariable reports whether the program needs a state.
func (p *Program) HasVariable() bool { return p.variable.pointer != nil }

// Serve runs a pipeline that writes to the program, and makes its calls in this goroutine.
func (p *Program) Serve(ctx context.Context, runPipeline func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	var err error
	go func() {
		defer close(p.calls)
		err = runPipeline(ctx)
	}()
	defer func() {
		close(p.abandoned)
		cancel()
		for range p.calls { // after a panic too, the state is unlocked before the caller goes on
		}
	}()
	var failure error
	for call := range p.calls {
		if failure == nil {
			failure = call()
		}
		p.results <- failure
	}
	if err == nil && failure == nil {
		err = p.flushIfNeeded()
	}
	// What the stop cut short in the program comes again.
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

// RollBack sets the variable to what was stored, so that the program can run the stream again.
// No handler may be running.
func (p *Program) RollBack() { p.variable.rollBack() }

// rollBackEarlierRun is for the next run of one stream. The last may have ended past its stored position.
func (p *Program) rollBackEarlierRun() error {
	if !p.variable.loaded {
		return nil
	}
	return p.call(func() error {
		err := p.flushIfNeeded()
		if err == nil {
			p.RollBack()
		}
		return err
	})
}

var errAbandoned = errors.New("the program has left the stream")

// call runs a function in the goroutine of Serve.
func (p *Program) call(f func() error) error {
	p.calls <- f
	select {
	case err := <-p.results:
		return err
	case <-p.abandoned:
		return errAbandoned
	}
}

func (p *Program) deliver(c Change) error {
	p.unflushed = true
	p.variable.changed = true
	return p.handle(c)
}

// deliverTentative keeps a change out of the variable. Such a change puts right what the program
// did with a snapshot's row before a crash, but the stored variable has never counted that row.
func (p *Program) deliverTentative(c Change) error {
	if p.variable.pointer == nil {
		return p.deliver(c)
	}
	if err := p.flushIfNeeded(); err != nil {
		return err
	}
	before, err := p.variable.marshal()
	if err != nil {
		return err
	}
	if err := p.deliver(c); err != nil {
		return err
	}
	if err := p.flushIfNeeded(); err != nil {
		return err
	}
	return p.variable.load(before)
}

func (p *Program) flushIfNeeded() error {
	if !p.unflushed {
		return nil
	}
	p.unflushed = false
	return p.flush()
}
