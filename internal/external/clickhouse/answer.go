package clickhouse

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"

	"github.com/plainrow/plainrow/internal/base/socket"
)

// A statement can fail after the server has sent a status of 200. The server then adds the code to the head, if that
// is still open, or else ends the body with the exception and breaks the connection. From 25.11 on, it puts that
// exception in a frame, marked with a tag which the head has announced.
const (
	codeHeader = "X-ClickHouse-Exception-Code"
	tagHeader  = "X-ClickHouse-Exception-Tag"
	frameMark  = "__exception__"

	// tailSize is room for an exception, whose frame has at most 16 KiB.
	tailSize = 64 << 10
	// drainLimit is how far we look for an exception in a body that is of no other use.
	drainLimit = 16 << 20
)

// answer reads the body of a response, and keeps its end, where an exception would be.
type answer struct {
	response *http.Response
	tail     []byte
	// broken is why the body ended early.
	broken error
}

func (a *answer) Read(p []byte) (int, error) {
	n, err := a.response.Body.Read(p)
	if len(a.tail) > 4*tailSize {
		a.tail = append(a.tail[:0], a.tail[len(a.tail)-tailSize:]...)
	}
	a.tail = append(a.tail, p[:n]...)
	if err != nil && !errors.Is(err, io.EOF) {
		a.broken = err
	}
	return n, err
}

func (a *answer) drain() {
	_, _ = io.CopyN(io.Discard, a, drainLimit) // Read keeps the error
}

// expectNothing reads the answer to a statement that has no result.
func expectNothing(a *answer) error {
	a.drain()
	if len(a.tail) == 0 && a.broken == nil {
		return nil
	}
	return a.failure(a.foreign())
}

func (a *answer) foreign() error {
	return fmt.Errorf("the answer of %s is not ClickHouse's; check the host and port. It says: %.100s",
		a.response.Request.URL.Host, oneLine(string(a.tail)))
}

func (a *answer) eachRow(take func(row [][]byte) error) error {
	blocks := blockReader{in: bufio.NewReaderSize(a, 16<<10)}
	var row [][]byte
	for {
		err := blocks.next()
		if errors.Is(err, io.EOF) && a.framed() == nil {
			return nil
		}
		if err != nil {
			return a.unreadable(err)
		}
		for i := range blocks.rows {
			row = blocks.appendRow(row[:0], i)
			if err := take(row); err != nil {
				return err
			}
		}
	}
}

// unreadable explains a body that is not whole blocks.
func (a *answer) unreadable(cause error) error {
	a.drain()
	if isPage(a.response.Header.Get("Content-Type")) {
		return a.failure(a.foreign())
	}
	if errors.Is(cause, io.ErrUnexpectedEOF) {
		return a.failure(cutShort(cause))
	}
	return a.failure(fmt.Errorf("cannot read ClickHouse's answer: %w", cause))
}

func isPage(contentType string) bool {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	return mediaType == "text/html" || mediaType == "application/json"
}

// failure prefers the server's own word to a broken connection, and that to any other reason.
func (a *answer) failure(otherwise error) error {
	if exception := a.exception(); exception != nil {
		return exception
	}
	if a.broken != nil {
		return cutShort(a.broken)
	}
	return otherwise
}

func cutShort(cause error) error {
	return socket.Lost(fmt.Errorf("ClickHouse's answer was cut short: %w", cause))
}

// framed returns what follows the start of this answer's exception frame, or nil. Rows cannot forge the tag.
func (a *answer) framed() []byte {
	tag := a.response.Header.Get(tagHeader)
	if tag == "" {
		return nil
	}
	_, rest, _ := bytes.Cut(a.tail, []byte(frameMark+"\r\n"+tag+"\r\n"))
	return rest
}

// exception returns nil if the answer has none. It is for a body that is known to be no whole result.
func (a *answer) exception() *Error {
	if frame := a.framed(); frame != nil {
		return parseException(frame)
	}
	if mark := bytes.LastIndex(a.tail, []byte(frameMark+"\r\nCode: ")); mark >= 0 {
		return parseException(a.tail[mark:])
	}
	// A server that breaks the connection has marked its exception, so any other such text is only a row's.
	if a.broken != nil && !bytes.HasPrefix(a.tail, []byte("Code: ")) {
		return nil
	}
	return parseException(a.tail)
}

// refusal explains an answer whose head tells of a failure.
func (a *answer) refusal() error {
	a.drain()
	if exception := a.exception(); exception != nil {
		return exception
	}
	text := oneLine(string(a.tail))
	if code, err := strconv.Atoi(a.response.Header.Get(codeHeader)); err == nil {
		return &Error{Code: code, Message: text}
	}
	return explainStatus(a.response, text)
}
