package debezium

// Tools that print or carry a message put it inside something else. This file takes it out again.

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/internal/base/rawjson"
)

// mostLayers bounds the strings around an event.
const mostLayers = 3

// opHeader is where ExtractNewRecordState puts the op under add.headers.
const opHeader = "__op"

// recordMembers are those of a message as kcat, rpk or a REST proxy prints it.
var recordMembers = setOf("key", "value", "payload", "topic", "partition", "offset", "timestamp", "headers")

// messageDetails are further members that hold no value.
var messageDetails = setOf("ts", "tstype", "broker", "timestampType", "key_schema_id")

func isString(value []byte) bool { return len(value) > 0 && value[0] == '"' }

// holdsObject reports whether a value is an object, or a string with one in it.
func holdsObject(value []byte) bool {
	value = bytes.TrimPrefix(value, []byte(`"`))
	return bytes.HasPrefix(value, []byte("{")) || bytes.HasPrefix(value, structStart)
}

// unquote replaces a key or a value that is a string with the JSON in that.
func (v *converter) unquote() error {
	for range mostLayers {
		if isString(v.key.scalar) && holdsObject(v.key.scalar) {
			if err := v.readKey(content(&v.batch, v.key.scalar), nil); err != nil {
				return err
			}
		}
		if !isString(v.value.scalar) {
			break
		}
		if err := v.readValue(content(&v.batch, v.value.scalar), nil); err != nil {
			return fmt.Errorf("the string holds no Debezium event: %w", err)
		}
	}
	return nil
}

// isRecord reports whether the value is a whole message of a topic. A flattened row may have
// columns called key and value too, so those names alone are not enough.
func (v *converter) isRecord() bool {
	e := &v.value
	if e.schema != nil || v.key.exists() || e.isChange() || e.hasMarkers() {
		return false
	}
	if e.has("topic") && e.has("partition") && e.has("offset") {
		return e.has("key") || e.has("value") || e.has("payload")
	}
	isOther := func(m rawjson.Member) bool { return !recordMembers[string(m.Name)] }
	if !e.has("value") || slices.ContainsFunc(e.top.members, isOther) {
		return false
	}
	return holdsObject(e.top.find("key")) || holdsObject(e.top.find("value")) && !v.config.Flattened
}

// openRecord replaces a value that is a whole message with that message's key and value.
func (v *converter) openRecord() error {
	if err := v.unquote(); err != nil || !v.isRecord() {
		return err
	}
	top := &v.value.top
	if top.find("payload_error") != nil || top.find("key_error") != nil {
		return errors.New("kcat could not decode this message")
	}
	key, value := top.find("key"), top.find("payload")
	if value == nil {
		value = top.find("value")
	}
	v.ownName = content(&v.batch, top.find("topic"))
	v.headerOp = v.printedHeader(top.find("headers"), opHeader)
	if value == nil {
		if i := slices.IndexFunc(top.members, mayHoldValue); i >= 0 {
			return fmt.Errorf("this message has no value or payload; if %.40q is its value, name that member so",
				top.members[i].Name)
		}
		value = []byte("null")
	}
	if err := v.parser.parseWhole(&v.value, value); err != nil {
		return err
	}
	if isString(key) {
		key = content(&v.batch, key)
	}
	return v.readKey(key, nil)
}

// mayHoldValue keeps a message whose value has an unknown name from passing for a tombstone.
func mayHoldValue(m rawjson.Member) bool {
	return !recordMembers[string(m.Name)] && !messageDetails[string(m.Name)]
}

// printedHeader finds a header in an object, in a list of names and values, or in a list of key and value objects.
func (v *converter) printedHeader(headers []byte, name string) []byte {
	if len(headers) == 0 || headers[0] != '[' {
		return content(&v.batch, bytes.Trim(field(headers, name), "[]"))
	}
	s := rawjson.Scanner{Data: headers}
	for more := s.Item(true); more; more = s.Item(false) {
		header := s.Value(0)
		key, value := field(header, "key"), field(header, "value")
		if header[0] != '{' && s.Item(false) {
			key, value = header, s.Value(0)
		} else if header[0] != '{' {
			break
		}
		if string(content(&v.batch, key)) == name {
			return content(&v.batch, value)
		}
	}
	return nil
}

// readValue parses the bytes of a message's value. globalID is Apicurio's header, or nil.
func (v *converter) readValue(data, globalID []byte) error {
	if globalID != nil || len(data) > 0 && data[0] == avroMagic {
		return v.readAvro(&v.value, data, globalID)
	}
	if err := v.parser.parseWhole(&v.value, data); err != nil {
		return cmp.Or(nameBinary(data), err)
	}
	return nil
}

// readKey parses the bytes of a message's key, after its value. A key that cannot be read counts only if it is needed.
func (v *converter) readKey(data, globalID []byte) error {
	v.key.reset()
	// A key that is a binary number may begin with the same byte as Avro.
	mayBeAvro := v.value.wasAvro || v.config.Flattened && v.config.Registry != nil
	switch {
	case len(data) == 0:
	case globalID != nil, mayBeAvro && data[0] == avroMagic:
		return v.readAvro(&v.key, data, globalID)
	case bytes.HasPrefix(data, structStart):
		v.key.structText = data
	case v.parser.parseWhole(&v.key, data) != nil:
		v.key.reset()
		v.key.isUnread = true
	}
	return nil
}
