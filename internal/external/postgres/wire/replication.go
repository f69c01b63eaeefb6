package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/base/cursor"
	"github.com/plainrow/plainrow/internal/base/socket"
)

// LSN is a position in the write-ahead log.
type LSN uint64

// ParseLSN reads a position as the server prints it.
func ParseLSN(text string) (LSN, error) {
	first, second, _ := strings.Cut(text, "/")
	high, highErr := strconv.ParseUint(first, 16, 32)
	low, lowErr := strconv.ParseUint(second, 16, 32)
	if highErr != nil || lowErr != nil {
		return 0, fmt.Errorf("the position %q is not an LSN, such as 0/16B3748", text)
	}
	return LSN(high<<32 | low), nil
}

// Append appends the position as the server prints it.
func (l LSN) Append(dst []byte) []byte {
	start := len(dst)
	dst = strconv.AppendUint(dst, uint64(l>>32), 16)
	dst = append(dst, '/')
	dst = strconv.AppendUint(dst, uint64(uint32(l)), 16)
	for i := start; i < len(dst); i++ {
		if dst[i] >= 'a' {
			dst[i] -= 'a' - 'A'
		}
	}
	return dst
}

func (l LSN) String() string { return string(l.Append(nil)) }

// MarshalText implements encoding.TextMarshaler.
func (l LSN) MarshalText() ([]byte, error) { return l.Append(nil), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *LSN) UnmarshalText(text []byte) (err error) {
	*l, err = ParseLSN(string(text))
	return err
}

// StartReplication asks for a publication's changes that were committed from a position on.
func (c *Conn) StartReplication(slot, publication string, from LSN) error {
	c.pace.narrowWindow()
	// The replication grammar knows no E'' literals.
	names := strings.ReplaceAll(Identifier(publication), "'", "''")
	const command = "START_REPLICATION SLOT %s LOGICAL %s (proto_version '1', publication_names '%s', messages 'true')"
	if err := c.Start(fmt.Sprintf(command, Identifier(slot), from, names)); err != nil {
		return err
	}
	for {
		kind, body, err := c.read()
		switch {
		case err != nil:
			return err
		case kind == 'E':
			return parseError(body)
		case kind == 'W':
			return nil
		}
	}
}

// Frame is one message of the stream.
type Frame struct {
	// Data is lent until the next read. It is nil for a keepalive.
	Data []byte
	// Sent is how far a keepalive says that the server has decoded.
	Sent LSN
	// Waits says that a keepalive asks for an answer.
	Waits bool
	// Clock is the server's, in microseconds from 2000.
	Clock int64
}

// NextFrame waits for the next message of the stream.
func (c *Conn) NextFrame() (f Frame, err error) {
	for {
		kind, body, err := c.read()
		switch {
		case err != nil:
			return f, err
		case kind == 'E':
			return f, parseError(body)
		case kind == 'c', kind == 'C':
			return f, socket.Lost(errors.New("the server ended the stream"))
		case kind != 'd':
			continue
		}
		frame := cursor.New(body)
		if frame.Byte() == 'w' {
			frame.Bytes(16) // two positions
			f.Clock = int64(frame.Big(8))
			f.Data = frame.Rest()
		} else {
			f.Sent = LSN(frame.Big(8))
			frame.Bytes(8) // the clock
			f.Waits = frame.Byte() != 0
		}
		return f, frame.Err()
	}
}

// SendStatus tells the server what was received and what it may forget, and asks for an answer.
func (c *Conn) SendStatus(received, confirmed LSN, timeout time.Duration) error {
	const (
		epoch       = 946684800e6
		wantsAnswer = 1
	)
	status := []byte{'r'}
	status = binary.BigEndian.AppendUint64(status, uint64(received))
	status = binary.BigEndian.AppendUint64(status, uint64(confirmed)) // as flushed
	status = binary.BigEndian.AppendUint64(status, uint64(confirmed)) // as applied
	status = binary.BigEndian.AppendUint64(status, uint64(time.Now().UnixMicro()-epoch))
	return c.send('d', append(status, wantsAnswer), timeout)
}

// Finish ends the stream and waits a moment for the server to let go of the slot.
func (c *Conn) Finish() {
	const timeout = 2 * time.Second
	defer c.Close()
	c.Timeout = timeout
	if c.send('X', nil, timeout) != nil {
		return
	}
	deadline := time.Now().Add(timeout)
	for time.Now().Before(deadline) {
		if _, _, err := c.read(); err != nil {
			return
		}
	}
}
