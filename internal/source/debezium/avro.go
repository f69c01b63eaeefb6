package debezium

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
	"github.com/plainrow/plainrow/internal/external/registry"
)

// avroMagic is the first byte of a message in a schema registry's format.
const avroMagic = 0

// mostAvroSchemas bounds those that the source remembers, and mostOwnAvroSchemas those that a worker does.
const mostAvroSchemas, mostOwnAvroSchemas = 1 << 12, 1 << 8

var (
	errNoRegistry = errors.New("the message is in a schema registry's format; " +
		"for Debezium's Avro, add --schema-registry URL")
	errNoSchemaID = errors.New("the message is too short to name its schema in a registry")
)

// cutSchemaID reads Confluent's four bytes after the magic byte. Apicurio has eight, there or in a header.
func cutSchemaID(data, globalID []byte) (id registry.ID, rest []byte, err error) {
	switch {
	case len(globalID) == 8:
		return registry.ID{Number: int64(binary.BigEndian.Uint64(globalID)), Global: true}, data, nil
	case globalID != nil || len(data) < 5:
		return id, nil, errNoSchemaID
	}
	if number := binary.BigEndian.Uint32(data[1:]); number != 0 {
		return registry.ID{Number: int64(number)}, data[5:], nil
	}
	if len(data) < 9 {
		return id, nil, errNoSchemaID
	}
	return cutSchemaID(data[9:], data[1:9])
}

// readAvro parses a key or a value as the JSON that the same connector would have written, with its schema.
func (v *converter) readAvro(e *event, data, globalID []byte) error {
	if v.config.Registry == nil {
		return notTheEvent{errNoRegistry}
	}
	id, data, err := cutSchemaID(data, globalID)
	if err != nil {
		return err
	}
	avro, err := v.avroOf(id)
	if err != nil {
		return notTheEvent{err}
	}
	grown, err := avro.AppendJSON(v.Scratch, data)
	if err != nil {
		return fmt.Errorf("%w, which has the id %d", err, id.Number)
	}
	text := v.Keep(grown)
	v.mostBytes += (1 + mostGrowth) * len(text)
	if err := v.parser.parseBare(e, text); err != nil {
		return err
	}
	e.schema, e.wasAvro = avro.Schema, true
	return nil
}

func (v *converter) avroOf(id registry.ID) (*kafkaconnect.Avro, error) {
	if v.ownAvro == nil {
		v.ownAvro = newLRU[registry.ID, *kafkaconnect.Avro](mostOwnAvroSchemas)
	}
	if avro, known := v.ownAvro.Get(id); known {
		return avro, nil
	}
	v.outcome.turn.wait()
	avro, known := v.avroSchemas.Get(id)
	if !known {
		texts, err := v.config.Registry.AvroSchemas(v.catalogContext, id)
		if err != nil {
			return nil, v.serverError("--schema-registry", err)
		}
		if avro, err = kafkaconnect.ParseAvro(texts...); err != nil {
			return nil, fmt.Errorf("cannot read the Avro schema %d: %w", id.Number, err)
		}
		v.avroSchemas.Add(id, avro)
	}
	v.ownAvro.Add(id, avro)
	return avro, nil
}
