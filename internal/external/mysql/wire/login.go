package wire

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/base/cursor"
)

// The capabilities that a login asks for. None of them changes the form of later answers.
const (
	capLongPassword     = 1 << 0
	capLongFlag         = 1 << 2
	capProtocol41       = 1 << 9
	capTLS              = 1 << 11
	capTransactions     = 1 << 13
	capSecureConnection = 1 << 15
	capPluginAuth       = 1 << 19
	capAttributes       = 1 << 20
	capLongAuthData     = 1 << 21
)

// The capabilities of a connection that writes.
const (
	capFoundRows       = 1 << 1
	capLocalFiles      = 1 << 7
	capMultiStatements = 1 << 16
	capMultiResults    = 1 << 17
)

// The first bytes of the server's packets during a login.
const (
	loginAccepted     = 0x00
	loginMoreData     = 0x01
	loginSwitchMethod = 0xfe
)

var errNoTLS = errors.New("the server does not support TLS")

// login is the exchange that opens a connection: the server's greeting, TLS if both sides want it,
// and then challenges and answers until the server accepts or refuses.
type login struct {
	conn    *Conn
	address Address
	// sequence is the number of the next packet, in either direction.
	sequence     byte
	capabilities uint32
	auth         authenticator
}

func (l *login) run() error {
	packet, err := l.read()
	if err != nil {
		return err
	}
	g, err := parseGreeting(packet)
	if err != nil {
		return err
	}
	l.conn.Version = g.version
	l.capabilities = capLongPassword | capLongFlag | capProtocol41 | capTransactions | capSecureConnection |
		capPluginAuth | g.capabilities&(capAttributes|capLongAuthData)
	if l.address.Writes {
		l.capabilities |= capFoundRows | capLocalFiles | capMultiStatements | capMultiResults
	}
	l.auth = authenticator{password: l.address.Password, method: g.method, challenge: g.challenge}
	l.auth.wantedTLS = l.address.TLS != nil

	switch {
	case l.address.TLS == nil:
	case g.capabilities&capTLS != 0:
		if err := l.startTLS(); err != nil {
			return err
		}
	case !l.address.TLSOptional:
		return errNoTLS
	}
	if err := l.introduce(); err != nil {
		return err
	}
	return l.authenticate()
}

func (l *login) read() ([]byte, error) {
	header, err := l.conn.Peek(headerSize)
	if err != nil {
		return nil, err
	}
	// The first bytes of another protocol would pass for the length of a packet that never comes.
	// A short packet may be a server's error, whose number is not always right.
	const longestError = 1 << 10
	if header[3] != l.sequence && cursor.Little(header[:3]) > longestError {
		return nil, errors.New("it speaks another protocol")
	}
	l.sequence = header[3] + 1
	return l.conn.read()
}

func (l *login) send(payload []byte) error {
	l.sequence++
	return l.conn.sendPacket(l.sequence-1, payload)
}

type greeting struct {
	version      string
	capabilities uint32
	// method is the server's usual way to log in, which need not be the user's.
	method    string
	challenge []byte
}

func parseGreeting(packet []byte) (g greeting, err error) {
	const protocol, connectionID, charsetAndStatus, reserved = 10, 4, 3, 10
	c := cursor.New(packet)
	if found := c.Byte(); found != protocol {
		return g, fmt.Errorf("its protocol has the version %d, not %d", found, protocol)
	}
	g.version = readTerminated(&c)
	c.Bytes(connectionID)
	g.challenge = slices.Clone(c.Bytes(8))
	c.Byte()
	g.capabilities = uint32(c.Little(2))
	c.Bytes(charsetAndStatus)
	g.capabilities |= uint32(c.Little(2)) << 16
	challengeSize := int(c.Byte())
	c.Bytes(reserved)
	g.challenge = append(g.challenge, c.Bytes(max(13, challengeSize-8))...)
	if c.Err() != nil || g.capabilities&capProtocol41 == 0 {
		return g, errors.New("its greeting cannot be read")
	}
	g.method = readTerminated(&c)
	if g.method != cachingSHA2Password && g.method != sha256Password {
		g.method = nativePassword // the server asks for another if the user needs it
	}
	return g, nil
}

// readTerminated reads up to a NUL or the end.
func readTerminated(c *cursor.Cursor) string {
	text, _, terminated := bytes.Cut(c.Rest(), []byte{0})
	c.Bytes(len(text))
	if terminated {
		c.Byte()
	}
	return string(text)
}

// header is the request for TLS, and also the start of the introduction.
func (l *login) header() []byte {
	const utf8mb4, size = 45, 32
	header := make([]byte, size)
	binary.LittleEndian.PutUint32(header, l.capabilities)
	header[8] = utf8mb4
	return header
}

func (l *login) startTLS() error {
	if l.conn.Buffered() {
		return errors.New("it sent more than a greeting") // which must not pass for what came under TLS
	}
	l.capabilities |= capTLS
	if err := l.send(l.header()); err != nil {
		return err
	}
	plain := l.conn.plain
	secured := tls.Client(readAhead{plain, bufio.NewReaderSize(plain, 256<<10)}, l.address.TLS)
	_ = plain.SetDeadline(time.Now().Add(l.conn.Timeout)) // a closed socket fails the handshake anyway
	if err := secured.Handshake(); err != nil {
		return err
	}
	l.conn.Conn = secured
	l.auth.encrypted = true
	return nil
}

// readAhead serves TLS, which would ask the system for each record of 16 KB.
type readAhead struct {
	net.Conn
	buffer *bufio.Reader
}

func (r readAhead) Read(p []byte) (int, error) { return r.buffer.Read(p) }

// introduce names the user, and answers the greeting's challenge.
func (l *login) introduce() error {
	answer, err := l.auth.answer()
	if err != nil {
		return err
	}
	packet := appendTerminated(l.header(), l.address.User)
	packet = appendPacked(packet, answer)
	packet = appendTerminated(packet, l.auth.method)
	if l.capabilities&capAttributes != 0 {
		attributes := appendPacked(nil, []byte("program_name"))
		attributes = appendPacked(attributes, []byte("plainrow"))
		packet = appendPacked(packet, attributes)
	}
	return l.send(packet)
}

func appendTerminated(packet []byte, text string) []byte { return append(append(packet, text...), 0) }

// appendPacked puts the length in front, in one byte or in three after a mark.
func appendPacked(packet, data []byte) []byte {
	const longestShort, threeBytes = 250, 0xfd
	n := len(data)
	if n <= longestShort {
		packet = append(packet, byte(n))
	} else {
		packet = append(packet, threeBytes, byte(n), byte(n>>8), byte(n>>16))
	}
	return append(packet, data...)
}

// authenticate answers the server until it accepts. A refusal comes as an error from read.
func (l *login) authenticate() error {
	const mostPackets = 8
	for range mostPackets {
		packet, err := l.read()
		if err != nil {
			return err
		}
		switch packet[0] {
		case loginAccepted:
			return nil
		case loginSwitchMethod:
			err = l.switchMethod(packet[1:])
		case loginMoreData:
			err = l.answerMore(packet[1:])
		default:
			err = errUnexpectedPacket
		}
		if err != nil {
			return err
		}
	}
	return errors.New("its login does not end")
}

func (l *login) switchMethod(request []byte) error {
	c := cursor.New(request)
	l.auth.method = readTerminated(&c)
	if c.Len() > 0 {
		l.auth.challenge = slices.Clone(c.Rest())
	}
	answer, err := l.auth.answer()
	if err != nil {
		return err
	}
	return l.send(answer)
}

func (l *login) answerMore(data []byte) error {
	answer, err := l.auth.answerMore(data)
	if err != nil || answer == nil {
		return err
	}
	return l.send(answer)
}
