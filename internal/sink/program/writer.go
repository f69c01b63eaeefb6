package program

import (
	"context"
	"encoding/json"

	"github.com/plainrow/plainrow/internal/sink"
)

// writer implements sink.Writer. Its share of a checkpoint is the program's variable.
type writer struct {
	program *Program
	// ahead says that the program has been given changes since the last checkpoint.
	ahead bool
}

func (*writer) ID() string { return id }

func (w *writer) Restore(_ context.Context, stored json.RawMessage) error {
	w.ahead = false
	return w.program.variable.restore(stored)
}

func (w *writer) Write(_ context.Context, p sink.Payload) error {
	return w.program.call(func() error {
		for _, c := range p.(*payload).changes {
			w.ahead = true
			deliver := w.program.deliver
			if c.tentative {
				deliver = w.program.deliverTentative
			}
			if err := deliver(c.change); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *writer) Prepare(context.Context) (json.RawMessage, error) {
	if !w.ahead {
		return w.program.variable.stored, nil
	}
	w.ahead = false
	err := w.program.call(func() error {
		if err := w.program.flushIfNeeded(); err != nil {
			return err
		}
		return w.program.variable.capture()
	})
	return w.program.variable.stored, err
}

func (*writer) Publish(context.Context) error { return nil }

func (*writer) Due() bool { return false }

func (*writer) MayRepeat() bool { return true }

func (*writer) Close() error { return nil }
