package debezium

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/source"
)

// offsets implements source.Checkpoint: those of base, moved past some records.
type offsets struct {
	base   kafka.Offsets
	passed []*kgo.Record
	owners *owners
	// These are nil unless a group holds the offsets.
	group  *kafka.Group
	stored chan<- struct{}
}

func (o *offsets) reached() kafka.Offsets {
	reached := kafka.Offsets{}
	for topic, partitions := range o.base {
		reached[topic] = maps.Clone(partitions)
	}
	for _, r := range o.passed {
		reached.Set(r.Topic, r.Partition, r.Offset+1)
	}
	return reached
}

func (o *offsets) Save() (source.Saved, error) {
	reached := o.reached()
	if o.group != nil {
		o.group.Reach(reached)
	}
	position, err := json.Marshal(reached)
	if err != nil || o.group != nil {
		return source.Saved{Position: position}, err // a group's owners are stored as they are claimed
	}
	owners, err := o.owners.save()
	return source.Saved{Position: position, Schemas: owners}, err
}

func (o *offsets) Stored() {
	if o.stored != nil {
		close(o.stored)
	}
}

func (s *Source) readTopics(ctx context.Context, saved *source.Saved, emit func(source.Unit) error) error {
	input, at := s.config.Topics, kafka.Offsets{}
	if saved != nil {
		if err := json.Unmarshal(saved.Position, &at); err != nil {
			return fmt.Errorf("cannot read the stored offsets: %w", err)
		}
	}
	if input.Group != nil {
		s.owners.group = input.Group.Names()
	}
	if err := input.Start(); err != nil {
		return err
	}
	defer input.Stop()
	s.options.Log.Info("started", "input", input.String())
	if err := emit(source.Unit{Checkpoint: &offsets{base: at, owners: &s.owners}, Barrier: true}); err != nil {
		return err
	}
	for {
		if s.options.UntilCaughtUp {
			if done, err := input.CaughtUp(at); done || err != nil {
				return err
			}
		}
		records, err := input.Poll(ctx, at)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
		case len(records) == 0:
			err = emit(source.Unit{Written: s.options.Board.CaughtUp})
		case input.Group != nil:
			err = s.emitAndCommit(ctx, records, emit)
		default:
			end := &offsets{base: at, passed: records, owners: &s.owners}
			err = s.emitRecords(end, 0, emit)
			at = end.reached()
		}
		if err != nil {
			return err
		}
	}
}

// emitAndCommit waits, since a group's transaction must hold exactly what was polled.
func (s *Source) emitAndCommit(ctx context.Context, records []*kgo.Record, emit func(source.Unit) error) error {
	group, stored := s.config.Topics.Group, make(chan struct{})
	if err := s.emitRecords(&offsets{passed: records, group: group, stored: stored}, group.Seq(), emit); err != nil {
		return err
	}
	select {
	case <-stored:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// emitRecords cuts one poll into units, of which the last has the checkpoint.
func (s *Source) emitRecords(end *offsets, afterSeq int64, emit func(source.Unit) error) error {
	for from := 0; from < len(end.passed); {
		m := &messages{outcome: s.newOutcome(!s.options.Stateless), poll: end, from: from}
		for ; from < len(end.passed) && m.bytes < 4*source.BlockSize; from++ {
			m.bytes += len(end.passed[from].Key) + len(end.passed[from].Value) + 200
		}
		m.to = from
		unit := source.Unit{Rows: m, AfterSeq: afterSeq, Written: m.written}
		if from == len(end.passed) {
			unit.Checkpoint = end
			unit.Barrier = end.stored != nil
		}
		if err := emit(unit); err != nil {
			return err
		}
	}
	return nil
}

// messages is some records of a poll. It implements source.Rows.
type messages struct {
	outcome
	poll            *offsets
	from, to, bytes int
}

func (m *messages) Weight() int { return m.bytes }

func (m *messages) Release() { m.turn.pass() }

func (m *messages) Decode(into *change.Batch) error {
	v := m.converter(into)
	defer v.finish()
	for i := m.from; i < m.to; i++ {
		r, before := m.poll.passed[i], v.extent()
		if r.Attrs.IsControl() {
			continue
		}
		v.inputName = r.Topic
		sort, err := v.convertMessage(r)
		if err == nil && len(into.Changes) > before.changes && into.Changes[before.changes].Op == change.Truncate {
			err = v.placeTruncate(r.Topic)
		}
		if err == nil {
			m.counts[sort]++
			continue
		}
		v.cutTo(before)
		_, fatal := errors.AsType[notTheEvent](err)
		err = fmt.Errorf("%s, partition %d, offset %d: %w", r.Topic, r.Partition, r.Offset, err)
		if fatal || v.options.DeadLetters == nil {
			reached := &offsets{
				base:   m.poll.base,
				passed: m.poll.passed[:i],
				owners: m.poll.owners,
				group:  m.poll.group,
			}
			return &source.StopError{Err: err, Checkpoint: reached}
		}
		event := r.Value
		if r.Key != nil {
			event = slices.Concat(r.Key, []byte("\t"), r.Value)
		}
		m.reject(event, err)
	}
	return nil
}

// placeTruncate lets the last change, a t, stand only where it has one place among the table's rows.
func (v *converter) placeTruncate(topic string) error {
	partitions, err := v.config.Topics.Partitions(topic)
	switch {
	case err != nil:
		return notTheEvent{err}
	case partitions <= 1:
	case v.config.SkipTruncates:
		v.options.Log.Warn("a truncate is left out, so the output keeps the rows from before it", "topic", topic)
		v.Changes = v.Changes[:len(v.Changes)-1]
	default:
		return notTheEvent{errors.New("a truncate has no order against the topic's other partitions, " +
			"so it could void rows that came after it; " +
			"--truncates skip leaves it out, and the rows from before it then stay in the output")}
	}
	return nil
}

func (v *converter) convertMessage(r *kgo.Record) (sort int, err error) {
	v.ownName, v.headerOp = nil, nil
	var keyID, valueID []byte
	for _, header := range r.Headers {
		switch header.Key {
		case opHeader:
			v.headerOp = header.Value
		case "apicurio.key.globalId":
			keyID = header.Value
		case "apicurio.value.globalId":
			valueID = header.Value
		case "apicurio.value.contentId", "__value_schema_id":
			return 0, notTheEvent{fmt.Errorf("the message names its schema in the header %s, which convert cannot "+
				"read; have the converter put the schema's id before the value", header.Key)}
		}
	}
	switch {
	case r.Value == nil && !v.config.Flattened:
		return tombstone, nil
	case r.Value == nil:
		v.value.reset()
		v.value.isNull = true
	default:
		if err := v.readValue(r.Value, valueID); err != nil {
			return 0, err
		}
	}
	if err := v.readKey(r.Key, keyID); err != nil {
		return 0, err
	}
	return v.addEvent(len(r.Key) + len(r.Value))
}
