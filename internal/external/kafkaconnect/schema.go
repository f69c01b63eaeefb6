// Package kafkaconnect holds what reading and writing Debezium's events share:
// Kafka Connect's schemas, and Debezium's mapping of types into them.
package kafkaconnect

import (
	"encoding/json"
	"strings"
)

// Placeholder stands for a value that the log does not carry.
const Placeholder = "__debezium_unavailable_value"

// The names of logical types.
const (
	kafka, data, temporal = "org.apache.kafka.connect.data.", "io.debezium.data.", "io.debezium.time."

	Decimal              = kafka + "Decimal"
	VariableScaleDecimal = data + "VariableScaleDecimal"
	Bits                 = data + "Bits"
	JSON                 = data + "Json"
	Enum                 = data + "Enum"
	EnumSet              = data + "EnumSet"
	UUID                 = data + "Uuid"
	XML                  = data + "Xml"
	FloatVector          = data + "FloatVector"
	Point                = data + "geometry.Point"
	Geometry             = data + "geometry.Geometry"
	Geography            = data + "geometry.Geography"
	Year                 = temporal + "Year"
	Date                 = temporal + "Date"
	ZonedTime            = temporal + "ZonedTime"
	ZonedTimestamp       = temporal + "ZonedTimestamp"
	MicroDuration        = temporal + "MicroDuration"
	Interval             = temporal + "Interval"
)

// Node is a schema, with its members in the order that Kafka's converter writes.
type Node struct {
	Type       string            `json:"type"`
	Fields     []Node            `json:"fields,omitzero"`
	Items      *Node             `json:"items,omitempty"`
	Keys       *Node             `json:"keys,omitempty"`
	Values     *Node             `json:"values,omitempty"`
	Optional   bool              `json:"optional"`
	Name       string            `json:"name,omitempty"`
	Version    int               `json:"version,omitempty"`
	Doc        string            `json:"doc,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Default    json.RawMessage   `json:"default,omitempty"`
	Field      string            `json:"field,omitempty"`
}

// Child returns a struct's field, or nil.
func (n *Node) Child(name string) *Node {
	if n == nil {
		return nil
	}
	for i := range n.Fields {
		if n.Fields[i].Field == name {
			return &n.Fields[i]
		}
	}
	return nil
}

// Fields reads a list such as "id:int32 note:string?", where ? marks an optional field.
func Fields(list string) (fields []Node) {
	for field := range strings.FieldsSeq(list) {
		name, literal, _ := strings.Cut(field, ":")
		literal, optional := strings.CutSuffix(literal, "?")
		fields = append(fields, Node{Type: literal, Optional: optional, Field: name})
	}
	return fields
}

// Named returns a logical type, with its parameters given in pairs.
func Named(literal, name string, parameters ...string) Node {
	n := Node{Type: literal, Name: name, Version: 1}
	for i := 0; i < len(parameters); i += 2 {
		if i == 0 {
			n.Parameters = map[string]string{}
		}
		n.Parameters[parameters[i]] = parameters[i+1]
	}
	return n
}

// Temporal returns the type of a Time or a Timestamp that counts so many digits of a second.
func Temporal(base string, digits int) Node {
	n := Named("int64", temporal+map[int]string{6: "Micro", 9: "Nano"}[digits]+base)
	if base == "Time" && digits == 3 {
		n.Type = "int32"
	}
	return n
}
