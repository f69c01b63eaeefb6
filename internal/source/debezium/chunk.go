package debezium

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"sync"
	"unicode/utf8"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
	"github.com/plainrow/plainrow/internal/external/registry"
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
	// ownName is the topic that the present event itself tells of, which then counts in place of inputName.
	ownName []byte
	// headerOp is the op in the header of the present message, or nil.
	headerOp []byte
	// input is nil on a topic.
	input   *input
	lastRow rowKind
	// unitLayouts holds what the unit adds to rowLayouts.
	unitLayouts map[[2]string]*layout
	// tookName says that an event of the unit has named no table.
	tookName bool
	// earlier holds the readings that have passed the present event. It is emptied once that proves to be new.
	earlier []reading

	parser     parser
	key, value event
	aligned    []rawjson.Member
	members    []rawjson.Member
	spare      []byte
	// warned holds what this worker has passed to sayOnce.
	warned map[string]bool
	// ownAvro spares the wait for the turn, which Source.avroSchemas needs.
	ownAvro *simplelru.LRU[registry.ID, *kafkaconnect.Avro]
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
		*v = converter{Source: o.source, unitLayouts: map[[2]string]*layout{}, warned: map[string]bool{}}
	}
	v.batch = newBatch(into)
	v.outcome = o
	v.tookName = false
	v.earlier = nil
	v.input, v.lastRow = nil, noRow
	return v
}

// warn is sayOnce for what may hold of every event.
func (v *converter) warn(message string) {
	if !v.warned[message] {
		v.warned[message] = true
		v.sayOnce(message)
	}
}

// finish does what is left for the unit's turn, and passes that on.
func (v *converter) finish() {
	v.outcome.turn.wait()
	v.variety.converge(v.Batch)
	maps.Copy(v.rowLayouts, v.unitLayouts)
	clear(v.unitLayouts)
	v.outcome.turn.pass()
	v.outcome = nil
	converters.Put(v)
}

func (c *chunk) Decode(into *change.Batch) error {
	v := c.converter(into)
	defer v.finish()
	v.input, v.inputName, v.inputLacksName = c.input, c.input.tableName, c.input.lacksName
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
		c.input.table = v.nameFor(v.inputName).String()
	}
	if v.lastRow != noRow {
		c.input.endsBare = v.lastRow == bareRow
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
		if at > start && data[at-1] == '\n' && couldBeginEvent(data[at:]) {
			return at
		}
		ends.pass(data[at])
		if ends.closed && !bytes.HasPrefix(data[at+1:], []byte("\t")) {
			return at + 1
		}
	}
	return len(data)
}

func couldBeginEvent(line []byte) bool { return line[0] == 'n' || holdsObject(line) }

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
	v.ownName, v.headerOp = nil, nil
	valueStart := v.parseLine()
	switch {
	case s.Err != nil:
		return 0, cmp.Or(nameBinary(s.Data[valueStart:]), s.Err)
	case !utf8.Valid(s.Data[start:s.At]):
		return 0, errNotUTF8
	}
	if !v.value.isChange() {
		if err := v.openRecord(); err != nil {
			return 0, err
		}
	}
	return v.addEvent(s.At - start)
}

// parseLine reads a value, or a key, a tab and a value. It returns where the value begins.
func (v *converter) parseLine() (valueStart int) {
	s := &v.parser.scanner
	valueStart = s.At
	v.key.reset()
	if length := structLength(s.Data[s.At:]); length > 0 {
		v.value.reset()
		v.value.structText = s.Data[s.At : s.At+length]
		s.At += length
	} else {
		v.parser.parse(&v.value)
	}
	if s.Err != nil || s.At == len(s.Data) || s.Data[s.At] != '\t' || v.value.isChange() {
		return valueStart
	}
	valueStart = s.At + 1
	v.key, v.value = v.value, v.key
	// A tombstone is a key, a tab and the line's end. An input that ends after the tab was cut off.
	if rest := bytes.TrimLeft(s.Data[s.At:], "\t \r"); len(rest) > 0 && rest[0] == '\n' {
		v.value.isNull = true
	} else {
		v.parser.parse(&v.value)
	}
	return valueStart
}

// addEvent converts the parsed key and value, whatever their shape.
func (v *converter) addEvent(size int) (sort int, err error) {
	e := &v.value
	v.admit(size)
	if e.scalar != nil || v.key.scalar != nil {
		if err := v.unquote(); err != nil {
			return 0, err
		}
	}
	if max(len(e.top.members), len(e.source.members), len(v.key.top.members)) > mostColumns {
		return 0, errTooManyMembers
	}
	switch {
	case e.isChange() && !e.hasMarkers():
		return v.addEnvelope()
	case e.isNull:
		return v.addTombstone()
	case v.showsFlattened():
		return v.addFlattened()
	}
	if sort, isKnown := e.classifyOther(); isKnown {
		if sort == schemaChange && v.options.Definitions {
			v.addDefinition()
		}
		return sort, nil
	}
	switch {
	case bytes.Contains(e.schema, []byte(`.Key"`)):
		return 0, errors.New("this is the key of a Debezium message, with no tab and value after it")
	case v.config.Flattened && (e.has("isDdl") && e.isCanal() || e.has(extensionPrefix+"op")):
		return 0, notTheEvent{errHasEnvelope}
	case v.config.Flattened && e.scalar == nil:
		return v.addFlattened()
	case e.isCanal():
		return v.addCanal()
	case e.isCloudEvent():
		if err := v.openCloudEvent(); err != nil {
			return 0, err
		}
		return v.addEnvelope()
	}
	return 0, cmp.Or(e.nameForeign(), errNotAnEvent)
}

func (v *converter) addEnvelope() (sort int, err error) {
	e := &v.value
	if e.hasUnions() {
		if err := v.openEnvelope(); err != nil {
			return 0, err
		}
	}
	switch sort, err = e.classifyChange(); {
	case err != nil:
		return 0, cmp.Or(e.nameForeign(), err)
	case sort != rowEvent:
		return sort, nil
	case v.config.Flattened:
		return 0, notTheEvent{errHasEnvelope}
	}
	return v.addChange()
}
