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
	if err != nil {
		return nil, err
	}
	return func(data []byte) (lookup, error) {
		var members map[string]any
		if rest, err := schema.Decode(data, &members); err != nil || len(rest) > 0 {
			return nil, errForm
		}
		return inMap(members), nil
	}, nil
}

func (r *Reader) readAvro(file io.Reader, visit func(*Record) error) error {
	const largestBlock = math.MaxInt32 // one row may be as large as the database allows
	container, err := ocf.NewReader(file,
		ocf.WithMaxBlockBytes(largestBlock), ocf.WithMaxDecompressedBlockBytes(largestBlock))
	if err != nil {
		return atEnd(err)
	}
	members := map[string]any{}
	next := func() (lookup, error) {
		err := container.Decode(&members)
		return inMap(members), err
	}
	return r.readFlat(next, r.escaped, r.binaryStyle(), visit)
}
