package avro

import (
	"crypto/rand"
	"encoding/binary"

	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
)

// syncMarker is one for the process, so that layouts with the same schema can share a file.
var syncMarker = []byte(rand.Text()[:16])

// Frame implements fields.Encoding.
func (Encoding) Frame(_ *fields.Layout, s *format.Stream) {
	metadata := [][2]string{
		{"avro.schema", s.Layout.Value.Text},
		{"avro.codec", "null"},
		{"writer.proleptic", "true"}, // or Hive shifts dates before 1582
	}
	header := binary.AppendVarint([]byte("Obj\x01"), int64(len(metadata)))
	for _, pair := range metadata {
		header = appendString(header, pair[0])
		header = appendString(header, pair[1])
	}
	header = append(header, endOfBlocks)
	header = append(header, syncMarker...)
	s.Layout.Header = header
	s.Seal = sealBlock
}

func sealBlock(data []byte, start, count int) []byte {
	var room [2 * binary.MaxVarintLen64]byte
	sizes := binary.AppendVarint(room[:0], int64(count))
	sizes = binary.AppendVarint(sizes, int64(len(data)-start))
	return append(format.Prefix(data, start, sizes), syncMarker...)
}
