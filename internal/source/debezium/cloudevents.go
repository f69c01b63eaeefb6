package debezium

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// extensionPrefix begins the attributes in which Debezium's CloudEvents hold the op and the source block.
const extensionPrefix = "iodebezium"

// extension is the field of a source block that an attribute stands for. A long number has become a string there.
type extension struct {
	field    []byte
	isNumber bool
}

// extensions goes by the attribute's name.
var extensions = func() map[string]extension {
	all := map[string]extension{}
	for _, system := range kafkaconnect.Systems {
		for _, node := range kafkaconnect.Source(system).Fields {
			name := extensionPrefix + strings.ReplaceAll(node.Field, "_", "")
			all[name] = extension{[]byte(node.Field), node.Type == "int64" || all[name].isNumber}
		}
	}
	return all
}()

var errNoExtensions = errors.New("this CloudEvent does not say whether it is an insert, an update or a delete; " +
	"convert reads those of Debezium's CloudEventsConverter with extension.attributes.enable=true")

func (e *event) isCloudEvent() bool {
	return e.has("specversion") && e.has("type") && (e.has("data") || e.has("data_base64"))
}

// openCloudEvent replaces the value with the envelope that it was made from.
func (v *converter) openCloudEvent() error {
	e := &v.value
	op := e.top.find(extensionPrefix + "op")
	if op == nil {
		return notTheEvent{errNoExtensions}
	}
	v.members = v.members[:0]
	v.gatherSource(&e.top)
	transaction := v.transactionBlock(&e.top)
	if err := v.readCloudData(); err != nil {
		return fmt.Errorf("the CloudEvent's data: %w", err)
	}
	e.op, _ = openUnion(op)
	e.source = image{members: append(e.source.members[:0], v.members...), present: true}
	if transaction != nil {
		e.top.add([]byte(transactionDetail), transaction)
	}
	return nil
}

// gatherSource puts the source block into v.members. What the extensions say comes last, and so wins.
func (v *converter) gatherSource(attributes *image) {
	add := func(name, value []byte) { v.members = append(v.members, rawjson.Member{Name: name, Value: value}) }
	path, isPath := bytes.CutPrefix(content(&v.batch, attributes.find("source")), []byte("/debezium/"))
	connector, server, _ := bytes.Cut(path, []byte("/"))
	if isPath {
		add(connectorField, v.Keep(rawjson.AppendString(v.Scratch, connector)))
		add(nameField, v.Keep(rawjson.AppendString(v.Scratch, server)))
	}
	var at time.Time
	if at.UnmarshalText(content(&v.batch, attributes.find("time"))) == nil {
		add(timeField, v.Keep(strconv.AppendInt(v.Scratch, at.UnixMilli(), 10)))
	}
	for _, m := range attributes.members {
		known, isKnown := extensions[string(m.Name)]
		if !isKnown {
			continue
		}
		// Oracle's txId is a text that may consist of digits.
		if known.isNumber && (string(connector) != "oracle" || string(known.field) != "txId") {
			m.Value = asNumber(m.Value)
		}
		add(known.field, m.Value)
	}
}

// asNumber takes the quotes from an integer.
func asNumber(value []byte) []byte {
	if digits := bytes.Trim(value, `"`); isInteger(digits) {
		return digits
	}
	return value
}

func (v *converter) transactionBlock(attributes *image) []byte {
	id := attributes.find(extensionPrefix + "txid")
	total := attributes.find(extensionPrefix + "txtotalorder")
	inTable := attributes.find(extensionPrefix + "txdatacollectionorder")
	if !v.options.Details || !isString(id) || total == nil || inTable == nil {
		return nil
	}
	return v.Keep(fmt.Appendf(v.Scratch, `{"id":%s,"total_order":%s,"data_collection_order":%s}`,
		id, asNumber(total), asNumber(inTable)))
}

// readCloudData takes an object, JSON in a string, or Avro in base64.
func (v *converter) readCloudData() (err error) {
	top := &v.value.top
	data := top.find("data")
	switch {
	case data == nil:
		data, err = fromBase64(&v.batch, top.find("data_base64"))
	case isString(data) && holdsObject(data):
		data = content(&v.batch, data)
	case isString(data):
		data, err = fromBase64(&v.batch, data)
	}
	if err != nil {
		return err
	}
	return v.readValue(data, nil)
}
