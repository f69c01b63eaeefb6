// Package wire reaches Oracle through go-ora, in sessions whose settings fix the text of every value.
package wire

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/plainrow/plainrow/internal/base/secret"
	"github.com/plainrow/plainrow/internal/base/serverurl"
)

// Address is how to reach and log in to a server.
type Address struct {
	HostPort string
	// Service is a service's name, or the SID if the URL gives that instead.
	Service string
	// PDB is set if the service is a container database's root.
	PDB string
	// RedoDictionary has LogMiner take definitions from the logs instead of the online catalog.
	RedoDictionary bool

	user *url.Userinfo
	// command, if set, gives the password of each login.
	command secret.Command
	options url.Values
	roots   *x509.CertPool
}

var parameters = []string{"pdb", "sid", "dictionary", "ssl-mode", "ssl-ca", "wallet"}

// ParseURL reads an oracle:// URL. Its errors never quote the URL, which may hold a password.
func ParseURL(u *url.URL) (Address, error) {
	query, err := serverurl.Parameters("the source URL", u.RawQuery, parameters...)
	if err != nil {
		return Address{}, err
	}
	port := cmp.Or(u.Port(), "1521")
	a := Address{
		HostPort: net.JoinHostPort(u.Hostname(), port),
		Service:  strings.Trim(u.Path, "/"),
		PDB:      strings.ToUpper(query.Get("pdb")),
		user:     u.User,
		command:  serverurl.PasswordCommand(u),
		options:  url.Values{},
	}
	if u.Hostname() == "" || u.User.Username() == "" || (a.Service == "") == (query.Get("sid") == "") {
		return a, errors.New("the source needs a user, a host and either a service or ?sid=, " +
			"as in oracle://user:password@host:1521/service")
	}
	if a.Service == "" {
		a.Service = query.Get("sid")
		a.options.Set("SID", a.Service)
	}
	switch strings.ToLower(query.Get("dictionary")) {
	case "", "online":
	case "redo":
		a.RedoDictionary = true
	default:
		return a, errors.New("dictionary must be online or redo")
	}
	return a, a.configureTLS(query)
}

func (a *Address) configureTLS(query url.Values) error {
	mode := strings.ReplaceAll(strings.ToLower(query.Get("ssl-mode")), "_", "-")
	wallet, authority := query.Get("wallet"), query.Get("ssl-ca")
	if wallet != "" || authority != "" {
		mode = cmp.Or(mode, "verify-identity")
		if mode != "verify-identity" || wallet != "" && authority != "" {
			return errors.New("give either ssl-ca or wallet, and with it no ssl-mode but verify-identity")
		}
	}
	switch mode {
	case "disabled":
	case "", "preferred":
		// TLS has a port of its own, so what a plain listener can offer is Oracle's native encryption.
		a.options.Set("ENCRYPTION", "REQUESTED")
		a.options.Set("DATA INTEGRITY", "REQUESTED")
	case "required", "verify-identity":
		a.options.Set("SSL", "TRUE")
		a.options.Set("SSL VERIFY", fmt.Sprint(mode != "required"))
	default:
		return errors.New("ssl-mode must be disabled, preferred, required or verify-identity")
	}
	if wallet != "" {
		if _, err := os.Stat(filepath.Join(wallet, "cwallet.sso")); err != nil {
			return fmt.Errorf("wallet: %w; name the folder of an auto-login wallet", err)
		}
		a.options.Set("WALLET", wallet)
	}
	if authority == "" {
		return nil
	}
	pem, err := os.ReadFile(authority)
	if err != nil {
		return fmt.Errorf("ssl-ca: %w", err)
	}
	a.roots = x509.NewCertPool()
	if !a.roots.AppendCertsFromPEM(pem) {
		return fmt.Errorf("ssl-ca: %s holds no PEM certificate", authority)
	}
	return nil
}

// Identifier quotes a name. Oracle's names cannot hold a double quote, so doubling one only makes the statement fail.
func Identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Text quotes a string.
func Text(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
