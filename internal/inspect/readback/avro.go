package readback

import (
	"io"
	"math"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

func inMap(members map[string]any) lookup {
	return func(name string) (any, bool) {
		value, found := members[name]
		return value, found
	}
}

func avroDecoder(text string) (decoder, error) {
	schema, err := avro.Parse(text)
	return func(data []byte) (lookup, error) {
		var members map[string]any
		if rest, err := schema.Decode(data, &members); err != nil || len(rest) > 0 {
			return nil, errForm
		}
		return inMap(members), nil
	}, err
}

func (r *Reader) readAvro(file io.Reader, visit func(*Record) error) error {
	// One row may be as large as the database allows.
	container, err := ocf.NewReader(file, ocf.WithMaxBlockBytes(math.MaxInt32), ocf.WithMaxDecompressedBlockBytes(math.MaxInt32))
	for members := map[string]any{}; err == nil; {
		var record *Record
		if err = container.Decode(&members); err == nil {
			record, err = r.flat(inMap(members), r.escaped, r.binaryStyle())
		}
		if err == nil {
			err = visit(record)
		}
	}
	return atEnd(err)
}
