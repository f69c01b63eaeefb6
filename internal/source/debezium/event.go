package debezium

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/plainrow/plainrow/internal/base/rawjson"
)

// image is the members of an object, or no object.
type image struct {
	members []rawjson.Member
	present bool
}

func (i *image) reset() { i.members, i.present = i.members[:0], false }

// add keeps only one member more than the limit, which is enough to refuse the object.
func (i *image) add(name, value []byte) {
	if len(i.members) <= mostColumns {
		i.members = append(i.members, rawjson.Member{Name: name, Value: value})
	}
}

// read takes the members of the object at which the scanner stands.
func (i *image) read(s *rawjson.Scanner) {
	i.members, i.present = i.members[:0], true
	for name, more := s.Name(true); more; name, more = s.Name(false) {
		i.add(name, s.Value(2))
	}
}

func (i *image) find(name string) []byte {
	for _, m := range i.members {
		if string(m.Name) == name {
			return m.Value
		}
	}
	return nil
}

// These are names of members that other shapes are given.
var connectorField, nameField, timeField = []byte("connector"), []byte("name"), []byte("ts_ms")

// event is where the parts of a key or a value lie.
type event struct {
	isNull bool
	// text is the payload, and schema its schema if it has one.
	text, schema               []byte
	top, before, after, source image
	// handled is the envelope's ts_ms.
	op, handled []byte
	// scalar is the JSON of a payload that is no object.
	scalar []byte
	shape
}

// shape is how an event differs from Debezium's plain JSON.
type shape struct {
	// structText is a key from StringConverter. isUnread marks a key in no known form.
	structText []byte
	isUnread   bool
	// wasAvro marks JSON that was made from Avro here, and isAvroJSON such JSON from another tool.
	wasAvro, isAvroJSON bool
	// byTombstones marks a flattened row that a tombstone may delete, and that tombstone.
	isFlat, byTombstones, isTombstone bool
	// stated has such a row's __db, __schema and __table. They do not name the table, since the tombstone has none.
	stated place
	// These are members of Canal's message.
	mysqlTypes, sqlTypes []byte
	// typesHash stands for them in the key of each row's layout.
	typesHash [sha256.Size]byte
}

func (e *event) has(name string) bool { return e.top.find(name) != nil }

func (e *event) reset() {
	e.isNull, e.shape = false, shape{}
	e.text, e.schema, e.op, e.handled, e.scalar = nil, nil, nil, nil, nil
	e.top.reset()
	e.before.reset()
	e.after.reset()
	e.source.reset()
}

// parser notes where the parts of events lie.
type parser struct {
	scanner rawjson.Scanner
	// recent holds the last two schemas, which need no scan when they come again.
	recent [2]*schema
}

// parse reads the key or the value at which the scanner stands.
func (p *parser) parse(e *event) {
	e.reset()
	p.parseObject(e, true)
}

// parseWhole reads a text that must hold nothing else. The scanner stays where it is.
func (p *parser) parseWhole(e *event, text []byte) error {
	if err := p.parseApart(e, text, true); err != nil {
		return err
	}
	if !utf8.Valid(text) {
		return errNotUTF8
	}
	return nil
}

// parseBare is parseWhole for UTF-8 that has no schema around it.
func (p *parser) parseBare(e *event, text []byte) error { return p.parseApart(e, text, false) }

var errNotUTF8 = errors.New("the event is not UTF-8")

func (p *parser) parseApart(e *event, text []byte, mayWrap bool) error {
	outer := p.scanner
	p.scanner = rawjson.Scanner{Data: text}
	e.reset()
	p.parseObject(e, mayWrap)
	own := p.scanner
	p.scanner = outer
	if own.Err == nil && (own.Peek() != 0 || own.At < len(text)) {
		return errors.New("the message goes on after its JSON")
	}
	return own.Err
}

func (p *parser) parseObject(e *event, mayWrap bool) {
	s := &p.scanner
	if s.Peek() != '{' {
		e.scalar = s.Value(0)
		e.isNull = string(e.scalar) == "null"
		return
	}
	start := s.At
	var wraps, hasOthers bool
	for name, more := s.Name(true); more; name, more = s.Name(false) {
		first := s.Peek()
		var inner *image
		var noted *[]byte
		switch string(name) {
		case "schema", "payload":
			if mayWrap && (first == '{' || first == 'n' || e.schema != nil) {
				p.parseWrapper(e, string(name) == "schema")
				wraps = true
				continue
			}
		case "before":
			inner = &e.before
		case "after":
			inner = &e.after
		case "source":
			inner = &e.source
		case "op":
			noted = &e.op
		case "ts_ms":
			noted = &e.handled
		}
		valueStart := s.At
		if inner != nil && first == '{' {
			inner.read(s)
		} else {
			s.Value(1)
		}
		value := s.Data[valueStart:s.At]
		if noted != nil {
			*noted = value
		}
		e.top.add(name, value)
		hasOthers = true
	}
	if wraps && hasOthers && s.Err == nil && !e.mayHaveExtras() {
		// It is a row with a column called schema or payload, or a whole message as a tool prints it.
		e.reset()
		s.At = start
		p.parseObject(e, false)
	} else if e.text == nil {
		e.text = s.Data[start:s.At]
	}
}

// mayHaveExtras reports whether a wrapper's other members can be passed over, since it holds an envelope.
func (e *event) mayHaveExtras() bool {
	isMessage := e.schema == nil && (e.has("key") || e.has("topic"))
	return (e.isChange() || e.source.present) && !isMessage && !e.hasMarkers()
}

func (p *parser) parseWrapper(e *event, isSchema bool) {
	s := &p.scanner
	if !isSchema {
		p.parseObject(e, false)
		return
	}
	// A schema is most of an event, and is usually one that was just seen.
	for _, recent := range p.recent {
		if recent != nil && bytes.HasPrefix(s.Data[s.At:], recent.text) {
			e.schema = recent.text
			s.At += len(recent.text)
			return
		}
	}
	if text := s.Value(1); len(text) > 0 && text[0] == '{' {
		e.schema = text
	}
}

func (e *event) isChange() bool {
	return e.op != nil && (e.before.present || e.after.present || e.source.present)
}

// classifyOther returns the sort of a message that Debezium sends beside its changes.
func (e *event) classifyOther() (sort int, isKnown bool) {
	switch {
	case e.source.present && (e.has("ddl") || e.has("historyRecord") || e.has("tableChanges")):
		return schemaChange, true
	case e.has("status") && e.has("id") && e.has("event_count") && e.isBeginOrEnd():
		return transactionMarker, true
	case e.handled != nil && !slices.ContainsFunc(e.top.members, isNoTimestamp):
		return heartbeat, true
	}
	return 0, false
}

func (e *event) isBeginOrEnd() bool {
	status := e.top.find("status")
	return string(status) == `"BEGIN"` || string(status) == `"END"`
}

func isNoTimestamp(m rawjson.Member) bool { return !bytes.HasPrefix(m.Name, []byte("ts_")) }

func (e *event) classifyChange() (sort int, err error) {
	switch string(e.op) {
	case `"c"`, `"u"`, `"r"`:
		if !e.after.present {
			err = fmt.Errorf("the Debezium event has the op %s but no object in after", e.op)
		}
	case `"d"`:
		if !e.before.present {
			err = errors.New("the Debezium event is a delete with no object in before")
		}
	case `"t"`:
	case `"m"`:
		return message, nil
	default:
		err = fmt.Errorf("the Debezium event has the unknown op %.20s", e.op)
	}
	return rowEvent, err
}
