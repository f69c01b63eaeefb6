// Package serverurl reads a URL that may hold a password.
package serverurl

import (
	"net/url"
	"strings"
)

// Parse gives the URL a password if it has none of its own. It refuses one with no host, and one where punctuation
// in a password has put part of it elsewhere. It returns no error, since that would quote the text.
func Parse(text, password string) (_ *url.URL, ok bool) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return nil, false
	}
	hasBrokenPassword := strings.Contains(u.EscapedPath()+u.RawQuery, "@") || strings.Contains(text, "#")
	if hasBrokenPassword {
		return nil, false
	}
	own, _ := u.User.Password()
	if own == "" && password != "" {
		u.User = url.UserPassword(u.User.Username(), password)
	}
	return u, true
}
