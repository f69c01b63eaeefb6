// Package binlog reads the events of a MySQL or MariaDB binary log.
package binlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/plainrow/plainrow/internal/base/cursor"
)

const (
	headerSize   = 19
	checksumSize = 4
	// FirstOffset is where a file's first event begins.
	FirstOffset = 4
	// largestEvent is the server's own limit, with room for a header.
	largestEvent = 1<<30 + 1<<20

	sessionBoundFlag = 0x04
	artificialFlag   = 0x20
	ignorableFlag    = 0x80
)

// Event is lent until the next call of Next.
type Event struct {
	Type     Type
	Seconds  uint32
	ServerID uint32
	Body     []byte

	size, end uint32
	flags     uint16
}

// MarksServerStart reports whether the event opens the first file after a start of the server.
func (e *Event) MarksServerStart() bool {
	const createdAt = 52
	if e.Type != formatDescription || len(e.Body) < createdAt+4 {
		return false
	}
	return cursor.Little(e.Body[createdAt:createdAt+4]) != 0
}

// Packets is a connection on which the log was asked for.
type Packets interface {
	ReadEvent() (data []byte, more bool, err error)
	ReadFragment() (data []byte, more bool, err error)
	Buffered() bool
}

// Stream checks events, opens compressed transactions, and counts the position in 64 bits.
type Stream struct {
	// File and Offset are the position after the last event.
	File   string
	Offset uint64
	// FileCreated tells a file from another of the same name.
	FileCreated uint32

	packets   Packets
	checksums bool
	event     Event
	payload   payload
}

// NewStream reads from packets, whose first event must have no checksum.
func NewStream(packets Packets) *Stream { return &Stream{packets: packets} }

// Buffered reports whether Next can go on without waiting for the server.
func (s *Stream) Buffered() bool { return s.payload.open || s.packets.Buffered() }

// Next returns the next event, or io.EOF if the server ends the stream.
func (s *Stream) Next() (*Event, error) {
	if s.payload.open {
		return s.nextInPayload()
	}
	data, more, err := s.packets.ReadEvent()
	if err != nil {
		return nil, err
	}
	e := &s.event
	if err := e.parseHeader(data); err != nil {
		return nil, s.damaged(err)
	}
	if e.Type == transactionPayload {
		if err := s.openPayload(data, more); err != nil {
			return nil, err
		}
		return s.nextInPayload()
	}
	if more {
		if data, err = s.joinFragments(data); err != nil {
			return nil, err
		}
	}
	if err := s.verify(data); err != nil {
		return nil, s.damaged(err)
	}
	return e, s.advance(e)
}

func (s *Stream) damaged(cause error) error {
	return fmt.Errorf("cannot read the event after %s:%d: %w", s.File, s.Offset, cause)
}

func (e *Event) parseHeader(data []byte) error {
	if len(data) < headerSize {
		return cursor.ErrShort
	}
	*e = Event{
		Seconds:  binary.LittleEndian.Uint32(data),
		Type:     Type(data[4]),
		ServerID: binary.LittleEndian.Uint32(data[5:]),
		size:     binary.LittleEndian.Uint32(data[9:]),
		end:      binary.LittleEndian.Uint32(data[13:]),
		flags:    binary.LittleEndian.Uint16(data[17:]),
	}
	if e.size < headerSize || e.size > largestEvent {
		return fmt.Errorf("it claims %d bytes", e.size)
	}
	if !e.Type.known() && e.flags&ignorableFlag == 0 {
		return fmt.Errorf("its type %d is unknown", e.Type)
	}
	return nil
}

func (s *Stream) joinFragments(first []byte) ([]byte, error) {
	whole := append(make([]byte, 0, s.event.size), first...)
	for {
		fragment, more, err := s.packets.ReadFragment()
		whole = append(whole, fragment...)
		if err != nil || !more {
			return whole, err
		}
	}
}

var errChecksum = errors.New("its checksum does not match")

func (s *Stream) verify(data []byte) error {
	e := &s.event
	e.Body = data[headerSize:]
	if e.Type == formatDescription {
		if len(e.Body) <= checksumSize {
			return cursor.ErrShort
		}
		s.checksums = data[len(data)-checksumSize-1] == 1
		return nil
	}
	if !s.checksums {
		return nil
	}
	if len(e.Body) < checksumSize {
		return cursor.ErrShort
	}
	end := len(data) - checksumSize
	if crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return errChecksum
	}
	e.Body = data[headerSize:end]
	return nil
}

func (s *Stream) advance(e *Event) error {
	switch {
	case e.Type == Rotate:
		body := cursor.New(e.Body)
		offset := body.Little(8)
		if body.Err() != nil {
			return s.damaged(body.Err())
		}
		if file := string(body.Rest()); file != s.File {
			s.File, s.Offset, s.FileCreated = file, offset, 0
		}
	case e.Type == formatDescription:
		s.FileCreated, s.Offset = e.Seconds, max(s.Offset, uint64(e.end))
	case e.Type == Heartbeat:
		// It reports what the server skipped.
		if string(e.Body) == s.File {
			s.Offset = max(s.Offset, uint64(e.end))
		}
	case e.flags&artificialFlag != 0, e.Type == startEncryption && e.end == 0:
		// MariaDB repeats the start of encryption, with no end, to a reader that starts later in the file.
		s.Offset = max(s.Offset, uint64(e.end))
	default:
		s.moveTo(e.end, e.size)
	}
	return nil
}

// moveTo follows a header's 32-bit end offset, which wraps in a file past 4 GB.
func (s *Stream) moveTo(end, size uint32) {
	if end == 0 {
		s.Offset += uint64(size) // MariaDB 11.4 leaves it out inside transactions
		return
	}
	s.Offset += uint64(end - uint32(s.Offset))
}

// Close frees the decompressor.
func (s *Stream) Close() {
	if s != nil && s.payload.zstd != nil {
		s.payload.zstd.Close()
	}
}

func unexpectedEnd(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return cursor.ErrShort
	}
	return err
}
