package kafkaconnect

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/base/rawjson"
)

// mostAvroParts bounds a schema with its named types written out, which a short text can make very large.
// Names, defaults and parameters count as one more part for each partBytes.
const mostAvroParts, partBytes = 100_000, 64

// Avro turns the values of one Avro schema into what Kafka's JSON converter would have written.
type Avro struct {
	// Schema is the JSON converter's schema for the values.
	Schema []byte
	root   *avroType
}

// avroType is how a value lies in the bytes, and what it is to Kafka Connect.
type avroType struct {
	kind string
	// parts are the fields of a record, the branches of a union, or the one type in an array or a map.
	parts []*avroType
	// texts are the JSON of a record's names, each with a comma and a colon, or of an enum's symbols.
	texts [][]byte
	// size is the bytes of a fixed.
	size int

	node Node
	// weight counts the parts of node, and height is how deeply they nest.
	weight, height int
}

// avroDefinition is a type that is written as an object. The converters keep in connect.* what Avro cannot say.
type avroDefinition struct {
	Type, Items, Values json.RawMessage
	Name, LogicalType   string
	Namespace           *string
	Symbols             []string
	Size                int
	Precision, Scale    int
	Fields              []struct {
		Name          string
		Type, Default json.RawMessage
	}
	ConnectName       string            `json:"connect.name"`
	ConnectType       string            `json:"connect.type"`
	ConnectParameters map[string]string `json:"connect.parameters"`
}

// avroPrimitives holds Kafka Connect's name of each.
var avroPrimitives = map[string]string{
	"null": "string", "boolean": "boolean", "int": "int32", "long": "int64",
	"float": "float", "double": "double", "bytes": "bytes", "string": "string",
}

var avroLogicalTypes = map[string]string{
	"decimal": Decimal, "uuid": UUID, "date": Date,
	"time-millis": temporal + "Time", "time-micros": temporal + "MicroTime",
	"timestamp-millis": temporal + "Timestamp", "local-timestamp-millis": temporal + "Timestamp",
	"timestamp-micros": temporal + "MicroTimestamp", "local-timestamp-micros": temporal + "MicroTimestamp",
	"timestamp-nanos": temporal + "NanoTimestamp", "local-timestamp-nanos": temporal + "NanoTimestamp",
}

// ParseAvro reads the last of some schemas, which may use the types that those before it name.
// Unlike Avro's libraries it takes every decimal that the converters write, such as one with a negative scale.
func ParseAvro(texts ...string) (*Avro, error) {
	named := avroNames{}
	var root *avroType
	for _, text := range texts {
		if !rawjson.Valid([]byte(text)) {
			return nil, fmt.Errorf("it is not JSON, or is nested more than %d deep", rawjson.Deepest)
		}
		var err error
		if root, err = named.parse([]byte(strings.TrimSpace(text)), ""); err != nil {
			return nil, err
		}
	}
	schema, err := json.Marshal(root.node)
	return &Avro{Schema: schema, root: root}, err
}

// avroNames holds the types that are complete, so none can hold itself.
type avroNames map[string]*avroType

func (named avroNames) parse(text []byte, namespace string) (t *avroType, err error) {
	switch {
	case len(text) == 0:
		return nil, errors.New("a type is missing")
	case text[0] == '[':
		t, err = named.parseUnion(text, namespace)
	case text[0] == '{':
		t, err = named.parseDefinition(text, namespace)
	default:
		t, err = named.parseName(text, namespace)
	}
	if err == nil && (t.weight > mostAvroParts || t.height > rawjson.Deepest) {
		return nil, fmt.Errorf("it has more than 100,000 parts, or is nested more than %d deep", rawjson.Deepest)
	}
	return t, err
}

func (named avroNames) parseName(text []byte, namespace string) (*avroType, error) {
	var name string
	if err := json.Unmarshal(text, &name); err != nil {
		return nil, err
	}
	if literal, isPrimitive := avroPrimitives[name]; isPrimitive {
		return &avroType{kind: name, node: Node{Type: literal, Optional: name == "null"}}, nil
	}
	if t := cmp.Or(named[namespace+"."+name], named[name], named["."+name]); t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("the type %.100q is unknown, or holds itself", name)
}

func (t *avroType) add(part *avroType) {
	t.parts = append(t.parts, part)
	t.weight += part.weight + 1
	t.height = max(t.height, part.height+1)
}

func (named avroNames) parseUnion(text []byte, namespace string) (*avroType, error) {
	var branches []json.RawMessage
	if err := json.Unmarshal(text, &branches); err != nil {
		return nil, err
	}
	t := &avroType{kind: "union", node: Node{Type: "string"}}
	others := 0
	for _, text := range branches {
		branch, err := named.parse(text, namespace)
		if err != nil {
			return nil, err
		}
		t.add(branch)
		if branch.kind != "null" {
			t.node = branch.node
			others++
		}
	}
	if others > 1 {
		return nil, errors.New("a union has several types beside null, so a column would have no single type")
	}
	t.node.Optional = len(branches) > others
	return t, nil
}

func (named avroNames) parseDefinition(text []byte, namespace string) (t *avroType, err error) {
	var d avroDefinition
	if err := json.Unmarshal(text, &d); err != nil {
		return nil, err
	}
	if dot := strings.LastIndexByte(d.Name, '.'); dot >= 0 {
		namespace, d.Name = d.Name[:dot], d.Name[dot+1:]
	} else if d.Namespace != nil {
		namespace = *d.Namespace
	}
	t = &avroType{kind: strings.Trim(string(d.Type), `"`)}
	switch t.kind {
	case "record":
		t.node = Node{Type: "struct", Name: strings.TrimPrefix(namespace+"."+d.Name, "."), Fields: []Node{}}
		err = named.addFields(t, &d, namespace)
	case "enum":
		t.node = Node{Type: "string"}
		for _, symbol := range d.Symbols {
			t.texts = append(t.texts, rawjson.Quote(symbol))
		}
	case "fixed":
		t.node, t.size = Node{Type: "bytes"}, d.Size
	case "array":
		t.node.Type = "array"
		t.node.Items, err = named.addPart(t, d.Items, namespace)
	case "map":
		t.node = Node{Type: "map", Keys: &Node{Type: "string"}}
		t.node.Values, err = named.addPart(t, d.Values, namespace)
	default:
		if t, err = named.parse(d.Type, namespace); err == nil {
			t = new(*t) // what follows must not change a named type
		}
	}
	if err != nil {
		return nil, err
	}
	d.refine(&t.node)
	t.weight += (len(t.node.Name) + len(fmt.Sprint(d.ConnectParameters))) / partBytes
	if d.Name != "" {
		named[namespace+"."+d.Name] = t
	}
	return t, nil
}

func (named avroNames) addPart(t *avroType, text []byte, namespace string) (*Node, error) {
	part, err := named.parse(text, namespace)
	if err != nil {
		return nil, err
	}
	t.add(part)
	return &part.node, nil
}

func (named avroNames) addFields(t *avroType, d *avroDefinition, namespace string) error {
	for _, f := range d.Fields {
		node, err := named.addPart(t, f.Type, namespace)
		if err != nil {
			return fmt.Errorf("field %s: %w", f.Name, err)
		}
		field := *node
		field.Field, field.Default = f.Name, f.Default
		var text string
		if string(f.Default) == "null" {
			field.Default = nil
		} else if field.Type == "bytes" && json.Unmarshal(f.Default, &text) == nil {
			data, _ := AppendLatin1(nil, []byte(text)) // a default only helps to notice made-up values
			field.Default = rawjson.Quote(base64.StdEncoding.EncodeToString(data))
		}
		t.weight += (len(f.Name) + len(f.Default)) / partBytes
		t.node.Fields = append(t.node.Fields, field)
		t.texts = append(t.texts, rawjson.Key(f.Name))
	}
	return nil
}

// refine adds the logical type: Kafka Connect's, or else Avro's own.
func (d *avroDefinition) refine(n *Node) {
	if d.ConnectType == "int8" || d.ConnectType == "int16" {
		n.Type = d.ConnectType
	}
	n.Name = cmp.Or(d.ConnectName, avroLogicalTypes[d.LogicalType], n.Name)
	if n.Name == UUID && n.Type != "string" {
		n.Name = ""
	}
	if d.ConnectParameters != nil {
		n.Parameters = d.ConnectParameters
	} else if d.LogicalType == "decimal" {
		n.Parameters = map[string]string{
			"scale": strconv.Itoa(d.Scale), "connect.decimal.precision": strconv.Itoa(d.Precision),
		}
	}
}
