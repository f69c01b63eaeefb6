package parquetfile

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/brotli"
	"github.com/parquet-go/parquet-go/compress/gzip"
	lz4raw "github.com/parquet-go/parquet-go/compress/lz4"
	"github.com/parquet-go/parquet-go/compress/snappy"
	"github.com/parquet-go/parquet-go/compress/uncompressed"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// Codec is how a Writer compresses pages.
type Codec uint8

// The codecs. Zstd is the default. Unfinished files hold their numbers, and those of MapPart.
const (
	Zstd Codec = iota
	Snappy
	Gzip
	Uncompressed
)

func (c Codec) id() format.CompressionCodec {
	switch c {
	case Zstd:
		return format.Zstd
	case Snappy:
		return format.Snappy
	case Gzip:
		return format.Gzip
	default:
		return format.Uncompressed
	}
}

// zstdUsers is how many pages the shared encoder and decoder work on at once. Each takes some megabytes.
func zstdUsers() int { return min(runtime.GOMAXPROCS(0), 8) }

var zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil,
		zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithEncoderConcurrency(zstdUsers()),
		zstd.WithWindowSize(512<<10),
		zstd.WithEncoderCRC(false), // the page has its own
		zstd.WithZeroFrames(true))
})

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(zstdUsers()), zstd.WithDecodeAllCapLimit(true))
})

// zstdCodec takes the place of the library's, which has a window of megabytes and believes a damaged size.
type zstdCodec struct{}

func (zstdCodec) String() string { return "ZSTD" }

func (zstdCodec) CompressionCodec() format.CompressionCodec { return format.Zstd }

func (zstdCodec) Encode(dst, src []byte) ([]byte, error) {
	encoder, err := zstdEncoder()
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(src, dst[:0]), nil
}

// Decode fails if the content does not fit the capacity of dst.
func (zstdCodec) Decode(dst, src []byte) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(src, dst[:0])
}

// These keep their buffers between pages.
var (
	gzipCodec   = gzip.Codec{Level: gzip.DefaultCompression}
	brotliCodec brotli.Codec
)

// codecOf returns nil for an unknown codec.
func codecOf(id format.CompressionCodec) compress.Codec {
	switch id {
	case format.Uncompressed:
		return &uncompressed.Codec{}
	case format.Zstd:
		return zstdCodec{}
	case format.Snappy:
		return &snappy.Codec{}
	case format.Gzip:
		return &gzipCodec
	case format.Brotli:
		return &brotliCodec
	case format.Lz4, format.Lz4Raw:
		return &lz4raw.Codec{}
	default:
		return nil
	}
}

// decompress reuses dst for the size bytes that src holds.
func decompress(id format.CompressionCodec, dst, src []byte, size int) ([]byte, error) {
	codec := codecOf(id)
	if codec == nil {
		return nil, fmt.Errorf("plainrow does not read Parquet's %s compression", id)
	}
	// With some room to spare, zstd takes its faster path.
	dst = slices.Grow(dst[:0], size+16)[:size]
	if size == 0 {
		return dst, nil
	}
	// Writers have used the older of LZ4's two names both with and without Hadoop's frames.
	if id == format.Lz4 && decompressHadoopLZ4(dst, src) {
		return dst, nil
	}
	content, err := codec.Decode(dst, src)
	if err != nil {
		return nil, asDamage(err)
	}
	if len(content) != size {
		return nil, damaged("a page has the wrong size")
	}
	return content, nil
}

// decompressHadoopLZ4 reads frames: a size, and then blocks with their lengths until that size is reached.
func decompressHadoopLZ4(dst, src []byte) bool {
	missing := 0
	for len(src) >= 4 {
		number := int(binary.BigEndian.Uint32(src))
		src = src[4:]
		if missing == 0 {
			missing = number
			continue
		}
		if number > len(src) || missing > len(dst) {
			return false
		}
		n, err := lz4.UncompressBlock(src[:number], dst[:missing])
		if err != nil {
			return false
		}
		src, dst = src[number:], dst[n:]
		missing -= n
	}
	return len(src) == 0 && len(dst) == 0 && missing == 0
}
