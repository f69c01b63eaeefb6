package parquet

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/parquetfile"
)

// A spool is spoolMagic and then blocks. The first block is the header as JSON, and each other one is whole rows.
// A block begins with its length in 8 bytes and its CRC-32 in 4. Fixed numbers are little-endian.
//
// A row has a value for each field. A value is the byte null, or the byte notNull and then:
//
//	Bool, Int, Date                a signed varint
//	Float32, Float64               the 8 bytes of a double
//	DateTime, Instant              microseconds in 8 bytes
//	Decimal, Text, JSON, Binary    a length as an unsigned varint, and the bytes
//	Array                          a count as an unsigned varint, and the values
//
// The byte noGroup stands for each field of a struct that is NULL. Only a spool with structs has the version 2.
//
// A later release must still read the spools of these versions.
const (
	spoolMagic    = "plainrow spool\n"
	spoolVersion  = 1
	groupsVersion = 2

	null, notNull, noGroup = 0, 1, 2
	blockPrefix            = 12
)

// ErrCutShort says that a spool ends inside a block.
var ErrCutShort = errors.New("the unfinished Parquet file is cut short")

var errDamaged = errors.New("the unfinished Parquet file is damaged")

type header struct {
	Version int               `json:"version"`
	Codec   parquetfile.Codec `json:"codec"`
	Fields  []headerField     `json:"fields"`
}

type headerField struct {
	Name string `json:"name"`
	// Arrays is how many arrays are around the values, which the other members describe.
	Arrays    uint8               `json:"arrays,omitempty"`
	Kind      change.Kind         `json:"kind"`
	Precision int                 `json:"precision,omitempty"`
	Scale     int                 `json:"scale,omitempty"`
	Part      parquetfile.MapPart `json:"part,omitempty"`
	Group     string              `json:"group,omitempty"`
}

func (h *header) add(name string, t change.Type, part parquetfile.MapPart) {
	f := headerField{Name: name, Part: part}
	for t.Kind == change.Array {
		t = *t.Element
		f.Arrays++
	}
	f.Kind, f.Precision, f.Scale = t.Kind, t.Precision, t.Scale
	h.Fields = append(h.Fields, f)
}

// group makes a struct of the fields from start on.
func (h *header) group(name string, start int) {
	h.Version = groupsVersion
	for i := start; i < len(h.Fields); i++ {
		h.Fields[i].Group = name
	}
}

func (h *header) fields() (fields []parquetfile.Field) {
	for _, f := range h.Fields {
		t := change.Type{Kind: f.Kind, Precision: f.Precision, Scale: f.Scale}
		for range f.Arrays {
			t = change.Type{Kind: change.Array, Element: new(t)}
		}
		fields = append(fields, parquetfile.Field{Name: f.Name, Type: t, Part: f.Part, Group: f.Group})
	}
	return fields
}

func (h *header) encode() []byte {
	text, _ := json.Marshal(h) //nolint:errchkjson // it has only numbers and strings
	return sealBlock(append([]byte(spoolMagic), text...), len(spoolMagic))
}

func readHeader(from io.Reader) (*header, error) {
	magic := make([]byte, len(spoolMagic))
	if _, err := io.ReadFull(from, magic); err != nil {
		return nil, asCutShort(err)
	}
	if string(magic) != spoolMagic {
		return nil, errDamaged
	}
	text, err := readBlock(from, nil)
	if err != nil {
		return nil, asCutShort(err)
	}
	h := new(header)
	err = json.Unmarshal(text, h)
	if h.Version > groupsVersion {
		return nil, fmt.Errorf("the unfinished Parquet file is of version %d, which needs a later plainrow", h.Version)
	}
	if err != nil {
		return nil, errDamaged
	}
	return h, nil
}

// sealBlock makes a block of data[start:].
func sealBlock(data []byte, start int) []byte {
	var prefix [blockPrefix]byte
	binary.LittleEndian.PutUint64(prefix[:8], uint64(len(data)-start))
	binary.LittleEndian.PutUint32(prefix[8:], crc32.ChecksumIEEE(data[start:]))
	return format.Prefix(data, start, prefix[:])
}

// readBlock reuses buffer. It returns io.EOF between two blocks.
func readBlock(from io.Reader, buffer []byte) ([]byte, error) {
	var prefix [blockPrefix]byte
	if _, err := io.ReadFull(from, prefix[:]); err != nil {
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, ErrCutShort
		}
		return nil, err
	}
	// The buffer grows as the bytes come, so that a damaged length cannot take all memory.
	block := buffer[:0]
	for left := binary.LittleEndian.Uint64(prefix[:8]); left > 0; {
		start := len(block)
		size := int(min(left, uint64(max(start, 1<<20))))
		block = slices.Grow(block, size)[:start+size]
		if _, err := io.ReadFull(from, block[start:]); err != nil {
			return nil, asCutShort(err)
		}
		left -= uint64(size)
	}
	if crc32.ChecksumIEEE(block) != binary.LittleEndian.Uint32(prefix[8:]) {
		return nil, errDamaged
	}
	return block, nil
}

func asCutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrCutShort
	}
	return err
}
