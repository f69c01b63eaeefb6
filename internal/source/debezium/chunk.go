package debezium

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/source"
)

// The sorts of event.
const (
	rowEvent = iota
	tombstone
	heartbeat
	transactionMarker
	schemaChange
	message
	notSelected
	convertedBefore
	deadLetter
	sorts
)

var sortNames = [sorts]string{
	"rows", "tombstones", "heartbeats", "transaction_markers", "schema_changes", "messages",
	"not_selected", "converted_before", "dead_letters",
}

// chunk is whole events of one input. It implements source.Rows.
type chunk struct {
	outcome
	input *input
	data  []byte
	// start and end are the checkpoints around it. Decode adds what only it can tell.
	start checkpoint
	end   *checkpoint
}

func (c *chunk) Weight() int { return cap(c.data) }

func (c *chunk) Release() {
	c.turn.pass()
	releaseBuffer(c.data)
}

// notTheEvent is a failure that setting the event aside would not cure.
type notTheEvent struct{ error }

func (e notTheEvent) Unwrap() error { return e.error }

// converter is the memory that converting one unit needs.
type converter struct {
	*Source
	batch
	outcome *outcome
	// inputName is that of the topic or the file, for events that name no table.
	inputName      string
	inputLacksName bool
	// tookName says that an event of the unit has named no table.
	tookName bool
	// earlier holds the readings that have passed the present event. It is emptied once that proves to be new.
	earlier []reading

	parser     parser
	key, value event
	aligned    []rawjson.Member
	// These make a run of events of one table cheap.
	layout    *layout
	layoutKey []byte
}

var converters = sync.Pool{New: func() any { return new(converter) }}

var byteOrderMark = []byte("\ufeff")

// converter takes one from the pool. The caller ends with finish.
func (o *outcome) converter(into *change.Batch) *converter {
	v := converters.Get().(*converter)
	if v.Source != o.source {
		*v = converter{Source: o.source}
	}
	v.batch = newBatch(into)
	v.outcome = o
	v.tookName = false
	v.earlier = nil
	return v
}

// finish does what is left for the unit's turn, and passes that on.
func (v *converter) finish() {
	v.outcome.turn.wait()
	v.variety.converge(v.Batch)
	v.outcome.turn.pass()
	v.outcome = nil
	converters.Put(v)
}

func (c *chunk) Decode(into *change.Batch) error {
	v := c.converter(into)
	defer v.finish()
	v.inputName, v.inputLacksName = c.input.tableName, c.input.lacksName
	v.parser.scanner = rawjson.Scanner{Data: c.data}
	line, counted := c.start.mark.Lines+1, 0
	for s := &v.parser.scanner; c.nextEvent(s); {
		start, before := s.At, v.extent()
		v.earlier = c.input.readingsAt(c.start.mark.Bytes + int64(start))
		sort, err := v.convertEvent()
		if err == nil {
			c.counts[sort]++
			continue
		}
		v.cutTo(before)
		_, fatal := errors.AsType[notTheEvent](err)
		if len(v.earlier) > 0 && !fatal {
			// It is bad whatever the patterns are, so the earlier run has set it aside.
			c.skipBadEvent(s, start)
			c.counts[convertedBefore]++
			continue
		}
		line += bytes.Count(c.data[counted:start], []byte("\n"))
		counted = start
		if s.Err != nil {
			// The rest of a file's last event may yet be appended.
			fatal = c.start.resumable && s.At >= len(c.data) && !bytes.HasSuffix(c.data, []byte("\n"))
			err = fmt.Errorf("%w, %d bytes into the event", err, s.At-start)
		}
		err = fmt.Errorf("%s:%d: %w", c.input.name, line, err)
		if fatal || v.options.DeadLetters == nil {
			reached := c.start
			reached.mark.pass(c.data[:start])
			c.complete(&reached.mark, v)
			return &source.StopError{Err: err, Checkpoint: &reached}
		}
		c.skipBadEvent(s, start)
		c.reject(bytes.TrimRight(c.data[start:s.At], "\r\n"), err)
	}
	c.complete(&c.end.mark, v)
	return nil
}

func (c *chunk) skipBadEvent(s *rawjson.Scanner, start int) {
	if s.Err != nil {
		s.At = resync(c.data, start)
		s.Err = nil
	}
}

// complete adds to a mark what the events up to here have shown.
func (c *chunk) complete(m *mark, v *converter) {
	c.turn.wait()
	if v.tookName {
		c.input.table = v.givenName().String()
	}
	c.input.complete(m)
}

// arrays returns those that are open in the input, which only the turn can tell.
func (c *chunk) arrays() *arrays {
	c.turn.wait()
	return &c.input.arrays
}

// resync finds where broken JSON ends: where its brackets close, or before the next line that is not indented
// and could begin an event.
func resync(data []byte, start int) int {
	var ends eventEnds
	for at := start; at < len(data); at++ {
		if at > start && data[at-1] == '\n' && (data[at] == '{' || data[at] == 'n') {
			return at
		}
		ends.pass(data[at])
		if ends.closed && !bytes.HasPrefix(data[at+1:], []byte("\t")) {
			return at + 1
		}
	}
	return len(data)
}

// nextEvent passes all that may stand between events. It stops at a bracket that closes nothing.
func (c *chunk) nextEvent(s *rawjson.Scanner) bool {
	for {
		switch next := s.Peek(); {
		case next == ',':
			s.At++
		case next == '[':
			c.arrays().Open++
			s.At++
		case next == ']' && c.arrays().close():
			s.At++
		case next == byteOrderMark[0] && bytes.HasPrefix(s.Data[s.At:], byteOrderMark):
			s.At += len(byteOrderMark)
		default:
			return s.At < len(s.Data)
		}
	}
}

var errNoArrayToEnd = errors.New("an array ends here that has not begun, so the start of the input was cut off")

func (v *converter) convertEvent() (sort int, err error) {
	s := &v.parser.scanner
	start := s.At
	if s.Data[start] == ']' {
		return 0, notTheEvent{errNoArrayToEnd}
	}
	v.key.reset()
	v.parser.parse(&v.value)
	if s.Err == nil && s.At < len(s.Data) && s.Data[s.At] == '\t' && !v.value.isChange() {
		v.key, v.value = v.value, v.key
		// A tombstone is a key, a tab and the line's end. An input that ends after the tab was cut off.
		if rest := bytes.TrimLeft(s.Data[s.At:], "\t \r"); len(rest) > 0 && rest[0] == '\n' {
			v.value.isNull = true
		} else {
			v.parser.parse(&v.value)
		}
	}
	switch {
	case s.Err != nil:
		return 0, s.Err
	case !utf8.Valid(s.Data[start:s.At]):
		return 0, errors.New("the event is not UTF-8")
	}
	return v.addEvent(s.At - start)
}

func (v *converter) addEvent(size int) (sort int, err error) {
	if max(len(v.value.top.members), len(v.value.source.members), len(v.key.top.members)) > mostColumns {
		return 0, errTooManyMembers
	}
	v.admit(size)
	if sort, err = v.value.classify(); err != nil {
		return 0, err
	} else if sort == schemaChange && v.options.Definitions {
		v.addDefinition()
	} else if sort == rowEvent {
		return v.addChange()
	}
	return sort, nil
}
