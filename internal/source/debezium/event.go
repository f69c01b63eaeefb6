package debezium

import (
	"bytes"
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

// event is where the parts of a key or a value lie.
type event struct {
	isNull bool
	// text is the payload, and schema its schema if it has one.
	text, schema               []byte
	top, before, after, source image
	op                         []byte
}

func (e *event) reset() {
	*e = event{top: image{members: e.top.members[:0]}, before: image{members: e.before.members[:0]},
		after: image{members: e.after.members[:0]}, source: image{members: e.source.members[:0]}}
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

// parseWhole reads a text that must hold nothing else.
func (p *parser) parseWhole(e *event, text []byte) error {
	p.scanner = rawjson.Scanner{Data: text}
	p.parse(e)
	switch {
	case p.scanner.Err != nil:
		return p.scanner.Err
	case p.scanner.Peek() != 0 || p.scanner.At < len(text):
		return errors.New("the message goes on after its JSON")
	case !utf8.Valid(text):
		return errors.New("the event is not UTF-8")
	}
	return nil
}

func (p *parser) parseObject(e *event, mayWrap bool) {
	s := &p.scanner
	if s.Peek() != '{' {
		e.isNull = string(s.Value(0)) == "null"
		return
	}
	start := s.At
	for name, more := s.Name(true); more; name, more = s.Name(false) {
		first := s.Peek()
		var inner *image
		switch string(name) {
		case "schema", "payload":
			if mayWrap && (first == '{' || first == 'n') {
				p.parseWrapper(e, string(name) == "schema")
				continue
			}
		case "before":
			inner = &e.before
		case "after":
			inner = &e.after
		case "source":
			inner = &e.source
		}
		valueStart := s.At
		if inner != nil && first == '{' {
			inner.read(s)
		} else {
			value := s.Value(1)
			if string(name) == "op" {
				e.op = value
			}
		}
		e.top.add(name, s.Data[valueStart:s.At])
	}
	if e.text == nil {
		e.text = s.Data[start:s.At]
	}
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

func (e *event) classify() (sort int, err error) {
	has := func(name string) bool { return e.top.find(name) != nil }
	switch {
	case e.isChange():
		return e.classifyChange()
	case e.isNull:
		return tombstone, nil
	case has("source") && (has("ddl") || has("historyRecord") || has("tableChanges")):
		return schemaChange, nil
	case has("status") && has("id") && has("event_count"):
		return transactionMarker, nil
	case has("ts_ms") && !slices.ContainsFunc(e.top.members, isNoTimestamp):
		return heartbeat, nil
	case bytes.Contains(e.schema, []byte(`.Key"`)):
		return 0, errors.New("this is the key of a Debezium message, with no tab and value after it")
	}
	return 0, errors.New("this is not a Debezium event, which has op and before or after at its top or in its payload")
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
