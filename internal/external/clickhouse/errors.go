package clickhouse

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/plainrow/plainrow/internal/base/socket"
)

// Error is an exception of the server.
type Error struct {
	Code int
	// Message is one line, and as a rule ends in the code's name.
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("ClickHouse error %d: %s", e.Code, e.Message) }

// HasCode reports whether err is an exception with one of these codes.
func HasCode(err error, codes ...int) bool {
	exception, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(codes, exception.Code)
}

// The server's own codes for a connection that failed.
const (
	socketTimeout = 209
	networkError  = 210
)

// The codes of a refused login.
const (
	wrongPassword        = 193
	authenticationFailed = 516
)

// IsLost reports whether a new connection may cure err. The statement may or may not have run.
func IsLost(err error) bool { return socket.IsLost(err) || HasCode(err, socketTimeout, networkError) }

var (
	exceptionStart = regexp.MustCompile(`Code: (\d{1,9})\. (?:DB::\w*Exception: )?`)
	// afterMessage begins the parts that are of no use to a user.
	afterMessage = regexp.MustCompile(`,? Stack trace\b| \(version \d|\n\d+ \w+\r\n` + frameMark)
	codeName     = regexp.MustCompile(`\.? (\([A-Z][A-Z0-9_]+\))$`)
	queryEcho    = regexp.MustCompile(`(?s)[.:,]? (?:[Ii]n scope|[Ii]n query|[Ww]hile processing|Expected one of)\b.*`)
)

// parseException returns the first exception in text, since it may quote others, or nil.
func parseException(text []byte) *Error {
	start := exceptionStart.FindSubmatchIndex(text)
	if start == nil {
		return nil
	}
	code, _ := strconv.Atoi(string(text[start[2]:start[3]])) // nine digits fit
	message := strings.TrimSpace(afterMessage.Split(string(text[start[1]:]), 2)[0])
	var name string
	if found := codeName.FindStringSubmatch(message); found != nil {
		message, name = strings.TrimSuffix(message, found[0]), " "+found[1]
	}
	message = queryEcho.ReplaceAllString(message, "")
	// After a refused login come paragraphs on how to reset a password.
	message, _, _ = strings.Cut(message, "\n\n")
	return &Error{Code: code, Message: oneLine(message) + name}
}

// oneLine makes a server's text short, and safe for a terminal.
func oneLine(text string) string {
	const longest = 400
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > longest {
		return string(line[:longest]) + "..."
	}
	return string(line)
}

// explainStatus explains a failure that has no exception, as a proxy gives.
func explainStatus(response *http.Response, text string) error {
	status := response.StatusCode
	answered := fmt.Sprintf("%s answered with HTTP status %d", response.Request.URL.Host, status)
	switch {
	case status/100 == 3:
		return fmt.Errorf("%s, a redirect, which plainrow does not follow; give ClickHouse's own address", answered)
	case status == http.StatusBadRequest && strings.Contains(text, "clickhouse-client"):
		return fmt.Errorf("%s is for ClickHouse's native protocol; %s", response.Request.URL.Host, useHTTPPort)
	case status == http.StatusBadRequest && strings.Contains(text, "HTTPS"):
		return fmt.Errorf("%s expects TLS; remove tls=false from the URL", response.Request.URL.Host)
	}
	if text != "" {
		answered += ": " + text
	}
	if isPassing(status) {
		return socket.Lost(errors.New(answered))
	}
	return errors.New(answered)
}

// isPassing includes the statuses above 511, by which some proxies say that they cannot reach the server.
func isPassing(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return status > http.StatusNetworkAuthenticationRequired
}

// explainUnreachable explains a request that got no answer.
func (c *Client) explainUnreachable(err error) error {
	address := c.config.address
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fmt.Errorf("%s does not speak TLS; add ?tls=false to the URL for plain HTTP", address)
	}
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("cannot trust the certificate of %s: %w; name its authority's file with ?ssl-ca=",
			address, refused.Err)
	}
	operation, ok := errors.AsType[*net.OpError](err)
	switch {
	case ok && operation.Op == "remote error":
		return fmt.Errorf("%s refused the TLS connection: %w; check ssl-cert and ssl-key", address, operation.Err)
	case ok && operation.Op == "dial" && strings.HasSuffix(address, ":"+httpsPort):
		return fmt.Errorf("%w; for plain HTTP on port %s, add ?tls=false to the URL",
			socket.Unreachable(address, err), httpPort)
	case ok && operation.Op == "dial":
		return socket.Unreachable(address, err)
	case strings.Contains(err.Error(), "malformed HTTP"):
		return fmt.Errorf("%s does not speak plain HTTP; check the port, and tls in the URL", address)
	}
	cause := socket.Innermost(err)
	return socket.Lost(fmt.Errorf("lost the connection to %s: %w%s", address, cause, c.config.tlsHint()))
}

// tlsHint is for a server that hangs up without a word, as it may if we are wrong about TLS.
func (c *Config) tlsHint() string {
	switch {
	case c.tls == nil && strings.HasSuffix(c.address, ":"+httpsPort):
		return "; that port usually takes TLS, so remove tls=false from the URL"
	case c.tls != nil && strings.HasSuffix(c.address, ":"+httpPort):
		return "; that port usually takes plain HTTP, so add ?tls=false to the URL"
	}
	return ""
}
