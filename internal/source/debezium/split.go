package debezium

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
)

const (
	chunkSize = 256 << 10
	// A chunk is one read and the rest of the read before. Reads are short, since a tiny event
	// can take far more memory than its JSON: for a layout of its own, or more so as a widened row.
	readSize, widenedReadSize = 64 << 10, 32 << 10

	largestEvent = 256 << 20
)

var (
	errTooLarge = errors.New("an event is larger than 256 MiB, or its JSON never closes")
	buffers     = sync.Pool{New: func() any { return new([chunkSize]byte) }}
)

func newBuffer() []byte { return buffers.Get().(*[chunkSize]byte)[:0] }

func releaseBuffer(data []byte) {
	if cap(data) == chunkSize {
		buffers.Put((*[chunkSize]byte)(data[:chunkSize]))
	}
}

// split sends pieces of whole events, as soon as it has any. It reads up to step bytes at a time.
func split(ctx context.Context, input io.Reader, step int, pieces chan<- []byte) error {
	var ends eventEnds
	data := newBuffer()
	for {
		if len(data) > largestEvent {
			return errTooLarge
		} else if len(data) == cap(data) {
			data = slices.Grow(data, min(len(data), largestEvent+1-len(data)))
		}
		n, err := input.Read(data[len(data):min(cap(data), len(data)+step)])
		data = data[:len(data)+n]
		end := ends.last(data)
		if errors.Is(err, io.EOF) {
			end = len(data)
		}
		if end > 0 {
			rest := append(newBuffer(), data[end:]...)
			select {
			case pieces <- data[:end]:
			case <-ctx.Done():
				return ctx.Err()
			}
			data = rest
			ends.at -= end
			ends.end = 0
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// eventEnds follows the nesting of input that grows.
type eventEnds struct {
	at, end, depth    int
	inString, escaped bool
	// closed says that the last byte ended a value, which may be a key that a tab follows.
	closed bool
	// inStruct is set in a key from StringConverter, whose quotes and braces mean nothing.
	inStruct bool
}

// last returns where the last whole event ends, or 0.
func (e *eventEnds) last(data []byte) int {
	// A closing and an opening brace with only a line break between them cannot lie inside one document.
	for rest := data; ; {
		lineEnd := bytes.LastIndexByte(rest[e.at:], '\n')
		if lineEnd < 0 {
			break
		}
		rest = rest[:e.at+lineEnd]
		start := len(rest) + 1
		opens := start < len(data) && data[start] == '{'
		if opens && bytes.HasSuffix(bytes.TrimSuffix(rest, []byte("\r")), []byte("}")) {
			*e = eventEnds{at: start, end: start}
			break
		}
	}
	for ; e.at < len(data); e.at++ {
		e.pass(data[e.at])
	}
	return e.end
}

func (e *eventEnds) pass(c byte) {
	if e.closed && c != '\t' {
		e.end = e.at
	}
	e.closed = false
	switch {
	case c == '\n':
		// No string holds a line break, so one that seems to was cut short.
		e.inString, e.escaped, e.inStruct = false, false, false
		if e.depth == 0 {
			e.end = e.at + 1
		}
	case e.escaped:
		e.escaped = false
	case e.inString:
		e.inString, e.escaped = c != '"', c == '\\'
	case e.inStruct:
		e.inStruct = c != '\t'
	case c == 'S' && e.depth == 0:
		e.inStruct = true
	case c == '"':
		e.inString = true
	case c == '{', c == '[' && e.depth > 0: // an array of events is only their frame
		e.depth++
	case (c == '}' || c == ']') && e.depth > 0:
		e.depth--
		e.closed = e.depth == 0
	}
}
