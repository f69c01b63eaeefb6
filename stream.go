package plainrow

import (
	"context"
	"errors"
	"iter"

	"github.com/plainrow/plainrow/internal/engine"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/sink/program"
)

// Stream describes values that are made from a source's changes. Nothing is read until All, Each, ByKey or To.
//
// With Config.State, the position is stored after the program has handled the changes before it.
// When the context ends, the stream ends at its next position and without an error, and nothing comes again.
// After a break, an error, a panic or a crash, the changes since the stored position come again.
type Stream[T any] struct {
	source Source
	derive func(c Change[Row], emit func(T) error) error
	state  any
	err    error
}

// Changes is short for Read[T](source).All(ctx).
func Changes[T any](ctx context.Context, source Source) iter.Seq2[Change[T], error] {
	return Read[T](source).All(ctx)
}

// Read gives a source's changes with their rows in a T, which is a struct or Row.
//
// A field takes the column in its `plainrow` or `db` tag, else the one of its name, ignoring case and underscores.
// A value that does not fit its field exactly ends the stream with an error. See docs/library.md.
func Read[T any](source Source) Stream[Change[T]] {
	rows := Stream[Change[Row]]{
		source: source, err: checkRowType[T](),
		derive: func(c Change[Row], emit func(Change[Row]) error) error { return emit(c) },
	}
	return Map(rows, As[T])
}

// Deserializer makes a program's own values from changes.
type Deserializer[T any] interface {
	// Deserialize is called for one change at a time, in order, and emits any number of values before it returns.
	Deserialize(c Change[Row], emit func(T) error) error
}

// Deserialize gives the values that d makes from a source's changes.
func Deserialize[T any](source Source, d Deserializer[T]) Stream[T] {
	return Stream[T]{source: source, derive: d.Deserialize}
}

func chain[T, U any](s Stream[T], step func(value T, emit func(U) error) error) Stream[U] {
	derive := func(c Change[Row], emit func(U) error) error {
		return s.derive(c, func(value T) error { return step(value, emit) })
	}
	return Stream[U]{source: s.source, state: s.state, err: s.err, derive: derive}
}

// Map gives what f makes of each value. An error ends the stream.
func Map[T, U any](s Stream[T], f func(T) (U, error)) Stream[U] {
	return chain(s, func(value T, emit func(U) error) error {
		mapped, err := f(value)
		if err != nil {
			return err
		}
		return emit(mapped)
	})
}

// Filter gives the values for which keep is true. Unlike Config.Where, it never turns an update into a delete.
func (s Stream[T]) Filter(keep func(T) bool) Stream[T] {
	return chain(s, func(value T, emit func(T) error) error {
		if !keep(value) {
			return nil
		}
		return emit(value)
	})
}

// WithState stores the variable that pointer points to with the position, as JSON, and loads it before
// the first change. It thus counts every change exactly once, whatever comes again. It needs Config.State.
//
// While the stream runs, only the stream's own functions may touch the variable.
// When the stream ends, the variable is as it was stored.
func (s Stream[T]) WithState(pointer any) Stream[T] {
	if s.state != nil || pointer == nil {
		s.err = errors.New("a stream has one state, which is a pointer; put all that it needs into one struct")
	}
	s.state = pointer
	return s
}

var errBreak = errors.New("the loop has ended")

// All runs the stream. A value counts as handled when the loop asks for the next. An error comes last.
func (s Stream[T]) All(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		wanted := true
		err := s.Each(ctx, func(value T) error {
			wanted = yield(value, nil)
			if !wanted {
				return errBreak
			}
			return nil
		})
		if err != nil && wanted {
			yield(*new(T), err)
		}
	}
}

// Each runs the stream, and calls handle for one value at a time, in the caller's goroutine.
func (s Stream[T]) Each(ctx context.Context, handle func(T) error) error {
	return s.run(ctx, func(_ *program.Change, value T) error { return handle(value) }, func() error { return nil })
}

// Sink is a program's own output, which may hold values back until it is flushed.
type Sink[T any] interface {
	Write(T) error
	// Flush makes all that was written durable. It is called before a position is stored, about twice a second.
	Flush() error
}

// To runs the stream into a sink, whose methods it calls in the caller's goroutine.
func (s Stream[T]) To(ctx context.Context, sink Sink[T]) error {
	return s.run(ctx, func(_ *program.Change, value T) error { return sink.Write(value) }, sink.Flush)
}

// ByKey runs the stream, and calls handle in so many goroutines. Values of one key are handled
// one at a time and in order. A nil key means the row's own: its table and its key's columns.
//
// What comes of a Truncate concerns every key, so it is handled alone, and key is not asked about it.
// The first error stops all handlers, and a handler's panic goes on in the caller's goroutine.
func (s Stream[T]) ByKey(ctx context.Context, handlers int, key func(T) string, handle func(T) error) error {
	pool, err := program.NewHandlers(handlers, key, handle)
	if err != nil {
		return &ConfigError{Err: err}
	}
	p, compiled, err := s.compile(pool.Handle, pool.Wait)
	if err != nil {
		return err
	}
	defer p.RollBack()
	pool.Start()
	defer pool.Stop()
	return serve(ctx, p, compiled)
}

func (s Stream[T]) run(ctx context.Context, handle func(*program.Change, T) error, flush func() error) error {
	p, compiled, err := s.compile(handle, flush)
	if err != nil {
		return err
	}
	defer p.RollBack()
	return serve(ctx, p, compiled)
}

func serve(ctx context.Context, p *program.Program, compiled *spec.Spec) error {
	return p.Serve(ctx, func(ctx context.Context) error { return engine.Run(ctx, compiled) })
}

// compile makes the stream the output of a pipeline. handle is also given the change that a value came of.
func (s Stream[T]) compile(
	handle func(*program.Change, T) error, flush func() error,
) (*program.Program, *spec.Spec, error) {
	if s.err != nil {
		return nil, nil, &ConfigError{Err: s.err}
	}
	if s.source == nil {
		return nil, nil, &ConfigError{Err: errors.New("the stream has no source; begin with Read or Deserialize")}
	}
	p, err := program.New(s.deriveFor(handle), flush, s.state)
	if err != nil {
		return nil, nil, &ConfigError{Err: err}
	}
	request := s.source.request()
	request.Program = p
	compiled, err := spec.Compile(request)
	return p, compiled, err
}

// deriveFor returns a function that takes each change through the stream's steps.
func (s Stream[T]) deriveFor(handle func(*program.Change, T) error) func(program.Change) error {
	var current program.Change
	// A failure stands even if a deserializer drops it.
	var failure error
	emit := func(value T) error {
		if failure == nil {
			failure = handle(&current, value)
		}
		return failure
	}
	return func(c program.Change) error {
		current = c
		err := s.derive(publicChange(c), emit)
		if failure != nil {
			return failure
		}
		return err
	}
}
