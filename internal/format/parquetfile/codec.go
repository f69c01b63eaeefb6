package parquetfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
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

// compress returns the content as it is stored, in memory that the encoder reuses.
func (e *pageEncoder) compress() ([]byte, error) {
	switch e.codec {
	case Zstd:
		encoder, err := zstdEncoder()
		if err != nil {
			return nil, err
		}
		e.compressed = encoder.EncodeAll(e.content, e.compressed[:0])
	case Snappy:
		e.compressed = s2.EncodeSnappy(e.compressed[:cap(e.compressed)], e.content)
	case Gzip:
		buffer := bytes.NewBuffer(e.compressed[:0])
		if e.gzip == nil {
			e.gzip = gzip.NewWriter(buffer)
		}
		e.gzip.Reset(buffer)
		if _, err := e.gzip.Write(e.content); err != nil {
			return nil, err
		}
		if err := e.gzip.Close(); err != nil {
			return nil, err
		}
		e.compressed = buffer.Bytes()
	default:
		return e.content, nil
	}
	return e.compressed, nil
}

// decompress reuses dst for the size bytes that src holds.
func decompress(codec format.CompressionCodec, dst, src []byte, size int) ([]byte, error) {
	// With some room to spare, zstd takes its faster path.
	dst = slices.Grow(dst[:0], size+16)[:size]
	if size == 0 {
		return dst, nil
	}
	var n int
	var err error
	switch codec {
	case format.Uncompressed:
		copy(dst, src)
		n = len(src)
	case format.Zstd:
		n, err = decompressZstd(dst, src)
	case format.Snappy:
		if n, err = s2.DecodedLen(src); n == size {
			_, err = s2.Decode(dst, src)
		}
	case format.Gzip:
		n, err = decompressGzip(dst, src)
	case format.Lz4, format.Lz4Raw:
		// Writers have used the older of the two names both with and without Hadoop's frames.
		if codec == format.Lz4 && decompressHadoopLZ4(dst, src) {
			return dst, nil
		}
		n, err = lz4.UncompressBlock(src, dst)
	default:
		return nil, fmt.Errorf("plainrow does not read Parquet's %s compression", codec)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	if n != size {
		return nil, damaged("a page has the wrong size")
	}
	return dst, nil
}

func decompressZstd(dst, src []byte) (int, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return 0, err
	}
	content, err := decoder.DecodeAll(src, dst[:0])
	if len(content) == len(dst) && &content[0] != &dst[0] {
		copy(dst, content)
	}
	return len(content), err
}

func decompressGzip(dst, src []byte) (int, error) {
	reader, err := gzip.NewReader(bytes.NewReader(src))
	if err != nil {
		return 0, err
	}
	n, err := io.ReadFull(reader, dst)
	if err != nil {
		return n, err
	}
	// The checksum is tested at the end.
	more, err := io.Copy(io.Discard, io.LimitReader(reader, 1))
	return n + int(more), err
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
