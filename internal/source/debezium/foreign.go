package debezium

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// otherConnectors are Debezium's whose events have the usual envelope, but documents or cells in place of columns.
var otherConnectors = map[string]string{"mongodb": "MongoDB", "cassandra": "Cassandra", "scylla": "ScyllaDB"}

// otherFormats holds the members by which the events of other tools are known.
var otherFormats = []struct{ members, name string }{
	{"op patch", "Debezium's MongoDB connector"},
	{"op updateDescription", "Debezium's MongoDB connector"},
	{"operationType ns", "a MongoDB change stream"},
	{"database type ts", "Maxwell"},
	{"database table type data", "Maxwell"},
	{"table op_type", "Oracle GoldenGate"},
	{"data metadata", "AWS DMS or a tool like it"},
	{"control metadata", "AWS DMS"},
	{"source_metadata payload", "Google Datastream"},
	{"action schema table", "wal2json"},
	{"change", "wal2json"},
	{"eventName dynamodb", "DynamoDB Streams"},
}

var errNotAnEvent = errors.New("this is not a Debezium event, which has op and before or after at its top or in its " +
	"payload, nor Canal's; if it is a row from ExtractNewRecordState, add --flattened")

func cannotRead(name string) error {
	return fmt.Errorf("this event is from %s, which convert cannot read; "+
		"it reads Debezium's events of relational databases, and Canal's", name)
}

// refuseConnector fails for a source.connector whose rows are not columns.
func refuseConnector(connector string) error {
	if name, isOther := otherConnectors[connector]; isOther {
		return cannotRead("Debezium's " + name + " connector")
	}
	return nil
}

// nameForeign returns an error that names the tool which has made an event, or nil if that is unknown.
func (e *event) nameForeign() error {
	lacks := func(name string) bool { return !e.has(name) }
	var err error
	for _, format := range otherFormats {
		if !slices.ContainsFunc(strings.Fields(format.members), lacks) {
			err = cannotRead(format.name)
			break
		}
	}
	return cmp.Or(refuseConnector(string(bytes.Trim(e.source.find("connector"), `"`))), err)
}

// nameBinary returns an error that names what data is in place of JSON, or nil if that is unknown.
func nameBinary(data []byte) error {
	switch {
	case bytes.HasPrefix(data, []byte("Obj\x01")):
		return errors.New("this is an Avro container file; convert reads Avro only from Kafka, with --schema-registry")
	case bytes.HasPrefix(data, []byte("\x00\x00")):
		return errors.New("this is in a schema registry's format, which convert reads only from Kafka")
	case bytes.HasPrefix(data, []byte("\x1f\x8b")):
		return errors.New("this is compressed with gzip; pipe it through gunzip")
	case bytes.HasPrefix(data, []byte("\x18\x07\x2a")), bytes.HasPrefix(data, []byte("\x10\x01\x18\x07")):
		// These are the type of Canal's packet, with or without its version.
		return errors.New("this is Canal's Protobuf; convert reads Canal's JSON, which canal.mq.flatMessage=true gives")
	case bytes.HasPrefix(data, structStart):
		return errors.New("this value is from StringConverter, which does not show where a text ends; " +
			"have the connector write its values with JsonConverter or AvroConverter")
	}
	return nil
}
