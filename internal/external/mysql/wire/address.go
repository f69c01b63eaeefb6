package wire

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"strings"

	"github.com/plainrow/plainrow/internal/base/secret"
	"github.com/plainrow/plainrow/internal/base/serverurl"
	"github.com/plainrow/plainrow/internal/base/socket"
)

// Address is how to reach and log in to a server.
type Address struct {
	HostPort       string
	User, Password string
	// PasswordCommand, if set, gives the Password of each login.
	PasswordCommand secret.Command
	// TLS is nil for a connection in clear text.
	TLS *tls.Config
	// TLSOptional allows clear text with a server that offers no TLS.
	TLSOptional bool
	// Writes asks for what Exec and Load need.
	Writes bool
}

// WithOldTLS is for most builds of 5.7, which stop at TLS 1.1.
// That is still better than the clear text that TLSOptional allows.
func (a Address) WithOldTLS() Address {
	a.TLS = a.TLS.Clone()
	a.TLS.MinVersion, a.TLS.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	a.TLS.CipherSuites = []uint16{tls.TLS_RSA_WITH_AES_256_CBC_SHA}
	return a
}

var parameters = []string{"ssl-mode", "ssl-ca", "ssl-cert", "ssl-key"}

// ParseURL reads a mysql:// URL. Its errors never quote the URL, which may hold a password.
func ParseURL(u *url.URL) (Address, error) {
	password, _ := u.User.Password()
	a := Address{
		HostPort: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")),
		User:     u.User.Username(), Password: password, PasswordCommand: serverurl.PasswordCommand(u),
	}
	if u.Hostname() == "" || a.User == "" {
		return a, errors.New("the URL needs a user and a host, as in mysql://user:password@host:3306/db")
	}
	query, err := serverurl.Parameters("the URL", u.RawQuery, parameters...)
	if err != nil {
		return a, err
	}
	err = a.configureTLS(u.Hostname(), query)
	return a, err
}

func (a *Address) configureTLS(host string, query url.Values) error {
	mode := strings.ReplaceAll(strings.ToLower(query.Get("ssl-mode")), "_", "-")
	if mode == "" && query.Has("ssl-ca") {
		mode = "verify-ca"
	}
	a.TLS = &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12, InsecureSkipVerify: true}
	if err := socket.LoadCertificates(a.TLS, query); err != nil {
		return err
	}
	switch mode {
	case "disabled":
		a.TLS = nil
	case "", "preferred":
		a.TLSOptional = true
	case "required":
	case "verify-ca":
		roots := a.TLS.RootCAs
		a.TLS.VerifyConnection = func(state tls.ConnectionState) error {
			options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
			for _, certificate := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(certificate)
			}
			_, err := state.PeerCertificates[0].Verify(options)
			return err
		}
	case "verify-identity":
		a.TLS.InsecureSkipVerify = false
	default:
		return errors.New("ssl-mode must be disabled, preferred, required, verify-ca or verify-identity")
	}
	return nil
}
