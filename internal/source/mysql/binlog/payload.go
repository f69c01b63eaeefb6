package binlog

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/zlib"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/plainrow/plainrow/internal/base/cursor"
)

// payload is a compressed transaction. It is inflated as it arrives, so its size does not matter.
type payload struct {
	open      bool
	end, size uint32
	packet    packetReader
	zstd      *zstd.Decoder
	inflated  *bufio.Reader
	event     bytes.Buffer
}

// packetReader reads one packet across its fragments and sums what it reads.
type packetReader struct {
	packets Packets
	rest    []byte
	more    bool
	sum     uint32
	err     error
}

func (r *packetReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		if !r.more {
			return 0, io.EOF
		}
		if r.rest, r.more, r.err = r.packets.ReadFragment(); r.err != nil {
			return 0, r.err
		}
	}
	n := copy(p, r.rest)
	r.sum, r.rest = crc32.Update(r.sum, crc32.IEEETable, p[:n]), r.rest[n:]
	return n, nil
}

func (s *Stream) openPayload(data []byte, more bool) (err error) {
	const sizeField, compressionField, withZstd, uncompressed = 1, 2, 0, 255
	fields := cursor.New(data[headerSize:])
	var size, compression uint64
	for field := fields.Packed(); field != 0; field = fields.Packed() {
		value := cursor.New(fields.PackedBytes())
		switch field {
		case sizeField:
			size = value.Packed()
		case compressionField:
			compression = value.Packed()
		}
	}
	if fields.Err() != nil {
		return s.damaged(fields.Err())
	}
	p := &s.payload
	p.end, p.size = s.event.end, s.event.size
	sumSoFar := crc32.ChecksumIEEE(data[:len(data)-fields.Len()])
	p.packet = packetReader{packets: s.packets, rest: fields.Rest(), more: more, sum: sumSoFar}
	content := io.LimitReader(&p.packet, int64(size))
	switch compression {
	case withZstd:
		if p.zstd == nil {
			p.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<27))
			if err != nil {
				return err
			}
		}
		if err := p.zstd.Reset(content); err != nil {
			return s.payloadError(err)
		}
		content = p.zstd
	case uncompressed:
	default:
		return s.damaged(fmt.Errorf("its compression %d is unknown", compression))
	}
	if p.inflated == nil {
		p.inflated = bufio.NewReader(nil)
	}
	p.inflated.Reset(content)
	p.open = true
	return nil
}

func (s *Stream) payloadError(err error) error {
	if s.payload.packet.err != nil {
		return s.payload.packet.err
	}
	return s.damaged(unexpectedEnd(err))
}

func (s *Stream) nextInPayload() (*Event, error) {
	p, e := &s.payload, &s.event
	header, err := p.inflated.Peek(headerSize)
	if err == nil {
		err = e.parseHeader(header)
	}
	if err != nil {
		return nil, s.payloadError(err)
	}
	p.event.Reset()
	if p.event.Cap() > 4<<20 {
		p.event = bytes.Buffer{}
	}
	if _, err := io.CopyN(&p.event, p.inflated, int64(e.size)); err != nil {
		return nil, s.payloadError(err)
	}
	e.Body = p.event.Bytes()[headerSize:]
	// The last event commits, so the checksum is verified before it is handed on.
	if _, err = p.inflated.Peek(1); errors.Is(err, io.EOF) {
		err = s.closePayload()
	}
	if err != nil {
		return nil, s.payloadError(err)
	}
	return e, nil
}

func (s *Stream) closePayload() error {
	p := &s.payload
	p.open = false
	sum := p.packet.sum
	trailer, err := io.ReadAll(&p.packet)
	if err != nil {
		return err
	}
	if s.checksums && (len(trailer) != checksumSize || uint32(cursor.Little(trailer)) != sum) {
		return errChecksum
	}
	s.moveTo(p.end, p.size)
	return nil
}

// Inflate opens MariaDB's compression of events and columns: a byte of flags,
// the original length, and a deflate stream with or without zlib's wrapper.
func Inflate(data []byte) ([]byte, error) {
	const bareDeflate = 8
	c := cursor.New(data)
	flags := c.Byte()
	size := c.Big(int(flags & 7))
	if c.Err() != nil || flags>>4 != 8 || size > largestEvent {
		return nil, errors.New("its compression header is unknown")
	}
	var reader io.Reader
	compressed := bytes.NewReader(c.Rest())
	if flags&bareDeflate != 0 {
		reader = flate.NewReader(compressed)
	} else if wrapped, err := zlib.NewReader(compressed); err == nil {
		reader = wrapped
	} else {
		return nil, unexpectedEnd(err)
	}
	inflated, err := io.ReadAll(io.LimitReader(reader, int64(size)+1))
	if err == nil && uint64(len(inflated)) != size {
		err = errors.New("it does not inflate to its stated size")
	}
	return inflated, unexpectedEnd(err)
}
