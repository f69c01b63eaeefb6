package parquetfile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// pageEncoder has the buffers that it takes to finish a page. Writers share them.
type pageEncoder struct {
	codec Codec
	// content is the page before compression.
	content, compressed, runs []byte
	indexes                   []int32
	header                    bytes.Buffer
	thrift                    *thrift.Encoder
}

var pageEncoders = sync.Pool{New: func() any {
	e := &pageEncoder{}
	e.thrift = thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&e.header))
	return e
}}

func (e *pageEncoder) release() {
	if cap(e.content) <= 2*mostPagesBytes {
		pageEncoders.Put(e)
	}
}

// begin starts the content with the levels of a column's page.
func (e *pageEncoder) begin(c *column) error {
	e.content = e.content[:0]
	if err := e.addLevels(c.repetitions, c.depth); err != nil {
		return err
	}
	return e.addLevels(c.definitions, c.defined)
}

func (e *pageEncoder) addLevels(levels []byte, highest byte) (err error) {
	if highest == 0 {
		return nil
	}
	encoding := rle.Encoding{BitWidth: bits.Len8(highest)}
	e.runs, err = encoding.EncodeLevels(e.runs, levels)
	e.content = binary.LittleEndian.AppendUint32(e.content, uint32(len(e.runs)))
	e.content = append(e.content, e.runs...)
	return err
}

func (e *pageEncoder) addIndexes(dictionarySize int) (err error) {
	// Some readers mishandle a width of 0.
	encoding := rle.Encoding{BitWidth: max(bits.Len(uint(dictionarySize-1)), 1)}
	e.runs, err = encoding.EncodeInt32(e.runs, e.indexes)
	e.content = append(e.content, byte(encoding.BitWidth))
	e.content = append(e.content, e.runs...)
	return err
}

func (e *pageEncoder) addBooleans(values []byte) {
	for eight := range slices.Chunk(values, 8) {
		var packed byte
		for i, value := range eight {
			packed |= value << i
		}
		e.content = append(e.content, packed)
	}
}

// end returns the page in memory of its own, and the size that it would have without compression.
func (e *pageEncoder) end(header format.PageHeader) (data []byte, uncompressed int64, err error) {
	e.compressed, err = codecOf(e.codec.id()).Encode(e.compressed[:cap(e.compressed)], e.content)
	if err != nil {
		return nil, 0, err
	}
	const headerRoom = 100
	if max(len(e.content), len(e.compressed)) > math.MaxInt32-headerRoom {
		return nil, 0, errPageSize
	}
	header.UncompressedPageSize = int32(len(e.content))
	header.CompressedPageSize = int32(len(e.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(e.compressed))
	e.header.Reset()
	if err := e.thrift.Encode(&header); err != nil {
		return nil, 0, err
	}
	return slices.Concat(e.header.Bytes(), e.compressed), int64(e.header.Len() + len(e.content)), nil
}
