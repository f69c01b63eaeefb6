package plainrow

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/record"
)

// delivery is the format and the sink through which a pipeline feeds a Stream.
//
// The pipeline has a goroutine of its own, and all of the program's code runs
// in the caller's. So a panic there reaches the caller, and the pipeline ends
// as after any failed write.
type delivery struct {
	handle func(Change[Row]) error
	// flush returns once all that handle was given is done with.
	flush func() error

	prepared prepared
	state    programState
	// unflushed says that handle has been called since flush, and ahead since the last checkpoint.
	unflushed, ahead bool

	calls     chan func() error
	results   chan error
	abandoned chan struct{}
}

// delivered is a change on its way to the program.
type delivered struct {
	Change[Row]
	tentative bool
}

func (d *delivery) prepare(source Source, state any) (err error) {
	if source == nil {
		return errors.New("the stream has no source; begin with Read or Deserialize")
	}
	if d.prepared, err = source.prepared(); err != nil {
		return err
	}
	r := &d.prepared
	switch c := &r.config; {
	case len(c.To) != 1 || c.To[0] != "-" || c.Format != "flat":
		return errors.New("a stream's changes go to the program, so Config.To and Config.Format must be empty")
	case state != nil && c.State == "":
		return errors.New("WithState needs a directory in Config.State")
	}
	r.askForOldRows()
	r.pipeline.StopsEarly = true
	r.pipeline.Outputs[0].Format, r.pipeline.Outputs[0].Sink = d, d
	return d.state.adopt(state)
}

func (d *delivery) run(ctx context.Context) error {
	d.calls, d.results, d.abandoned = make(chan func() error), make(chan error), make(chan struct{})
	ctx, cancel := context.WithCancel(ctx)
	var err error
	go func() {
		defer close(d.calls)
		err = d.prepared.run(ctx)
	}()
	defer func() {
		close(d.abandoned)
		cancel()
		for range d.calls { // after a panic too, the state is unlocked before the caller goes on
		}
	}()
	var failure error
	for call := range d.calls {
		if failure == nil {
			failure = call()
		}
		d.results <- failure
	}
	if err == nil && failure == nil {
		err = d.flushIfNeeded()
	}
	// What the stop cut short in the program comes again.
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

var errAbandoned = errors.New("the program has left the stream")

// inProgram runs call in the caller's goroutine.
func (d *delivery) inProgram(call func() error) error {
	d.calls <- call
	select {
	case err := <-d.results:
		return err
	case <-d.abandoned:
		return errAbandoned
	}
}

// Encoder implements format.Format.
func (d *delivery) Encoder(table *change.Table) (format.Encoder, error) {
	if table.HoldsDefinitions() {
		return format.Skip{}, nil
	}
	return d.prepared.changeMaker(table), nil
}

// InfersFlags implements format.Format.
func (*delivery) InfersFlags() bool { return true }

// Encode implements format.Encoder.
func (m changeMaker) Encode(into *record.Set, batch *change.Batch, changes []change.Change) error {
	made := make([]delivered, len(changes))
	for i := range changes {
		made[i] = delivered{m.change(batch, &changes[i]), changes[i].Tentative}
	}
	into.Objects = append(into.Objects, made)
	return nil
}

// Write implements sink.Sink.
func (d *delivery) Write(records *record.Set) error {
	return d.inProgram(func() error {
		for _, object := range records.Objects {
			for _, c := range object.([]delivered) {
				if err := d.deliver(c); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// deliver keeps a tentative change out of the program's state. Such a change puts right what the
// program did with a snapshot's row before a crash, but the stored state has never counted that row.
func (d *delivery) deliver(c delivered) error {
	if !c.tentative || d.state.pointer == nil {
		d.unflushed, d.ahead, d.state.changed = true, true, true
		return d.handle(c.Change)
	}
	if err := d.flushIfNeeded(); err != nil {
		return err
	}
	before, err := d.state.marshal()
	if err != nil {
		return err
	}
	if err := d.deliver(delivered{Change: c.Change}); err != nil {
		return err
	}
	if err := d.flushIfNeeded(); err != nil {
		return err
	}
	return d.state.load(before)
}

func (d *delivery) flushIfNeeded() error {
	if !d.unflushed {
		return nil
	}
	d.unflushed = false
	return d.flush()
}

// Prepare implements sink.Sink.
func (d *delivery) Prepare() (json.RawMessage, error) {
	err := d.Publish()
	return d.state.stored, err
}

// Publish implements sink.Sink. It does Prepare's work, since a run that keeps nothing calls only this.
func (d *delivery) Publish() error {
	if !d.ahead {
		return nil
	}
	d.ahead = false
	return d.inProgram(func() error {
		if err := d.flushIfNeeded(); err != nil {
			return err
		}
		return d.state.capture()
	})
}

// Restore implements sink.Sink. It is called at the start, and at the end to drop all that followed the stored position.
func (d *delivery) Restore(stored json.RawMessage) error {
	d.ahead = false
	return d.state.restore(stored)
}

// Claim implements sink.Sink.
func (*delivery) Claim(string) (string, error) { return "program", nil }

// Due implements sink.Sink.
func (*delivery) Due() bool { return false }

// MayRepeat implements sink.Sink.
func (*delivery) MayRepeat() bool { return true }

// Close implements sink.Sink.
func (*delivery) Close() error { return nil }

func (*delivery) String() string { return "the Go program" }
