package wire

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/base/socket"
)

// Dial logs in. The connection closes when ctx ends.
func Dial(ctx context.Context, a Address, timeout time.Duration) (c *Conn, err error) {
	if a.Password, err = a.PasswordCommand.Or(ctx, a.Password); err != nil {
		return nil, err
	}
	c, err = dial(ctx, a, timeout)
	if !a.TLSOptional || !isFromTLS(err) {
		return c, err
	}
	c, oldErr := dial(ctx, a.WithOldTLS(), timeout)
	if isFromTLS(oldErr) {
		return nil, err // the first attempt says more
	}
	return c, oldErr
}

func dial(ctx context.Context, a Address, timeout time.Duration) (*Conn, error) {
	plain, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", a.HostPort)
	if err != nil {
		return nil, socket.Unreachable(a.HostPort, err)
	}
	c := &Conn{Socket: socket.Socket{Conn: plain, Timeout: timeout}, plain: plain}
	c.unwatch = context.AfterFunc(ctx, c.Interrupt)
	l := login{conn: c, address: a}
	if err := l.run(); err != nil {
		c.unwatch()
		c.Interrupt()
		return nil, loginError(a, err)
	}
	return c, nil
}

// isFromTLS goes by the text, since crypto/tls has no type for most of its errors.
func isFromTLS(err error) bool { return err != nil && strings.Contains(err.Error(), "tls:") }

func loginError(a Address, err error) error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		if refusal.Code == LoginDenied {
			return fmt.Errorf("%s refused the login: %w; check the user and the password", a.HostPort, err)
		}
		return fmt.Errorf("%s refused the login: %w", a.HostPort, err)
	}
	if errors.Is(err, ErrClearPassword) || errors.Is(err, errLongPassword) {
		return fmt.Errorf("cannot log in to %s: %w", a.HostPort, err)
	}
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, unknownAuthority := errors.AsType[x509.UnknownAuthorityError](err)
	if unverified || unknownAuthority || errors.Is(err, errNoTLS) || isFromTLS(err) {
		// Only the text is kept: a refused certificate is no lost connection, although a read reports it.
		cause := socket.Innermost(err).Error()
		return fmt.Errorf("no TLS connection to %s: %s; check ssl-mode and ssl-ca in the URL", a.HostPort, cause)
	}
	return socket.Lost(fmt.Errorf("%s did not answer as a MySQL server: %w", a.HostPort, err))
}
