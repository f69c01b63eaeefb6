package serverurl

import (
	"net/url"
	"strings"

	"github.com/plainrow/plainrow/internal/base/secret"
)

// The command that prints a URL's password travels in its fragment, so that whatever is given the URL can log in.
// Parse refuses a fragment, so no URL of a user's can name a command.

// ParseWithCommand is Parse where a command, if it is set, takes the place of the password.
func ParseWithCommand(text, password string, command secret.Command) (_ *url.URL, ok bool) {
	if !command.IsSet() {
		return Parse(text, password)
	}
	u, ok := Parse(text, "")
	if ok && !HasPassword(u) {
		u.Fragment = command.Option + "=" + command.Text
	}
	return u, ok
}

// PasswordCommand returns what ParseWithCommand has given the URL. Run it at each connect.
func PasswordCommand(u *url.URL) secret.Command {
	option, text, _ := strings.Cut(u.Fragment, "=")
	return secret.Command{Option: option, Text: text}
}

// HasPassword reports whether a URL has a password, or a command for one.
func HasPassword(u *url.URL) bool {
	password, _ := u.User.Password()
	return password != "" || PasswordCommand(u).IsSet()
}

// WithoutCommand is the text of a URL for a library that knows no such command.
func WithoutCommand(u *url.URL) string {
	plain := *u
	plain.Fragment = ""
	return plain.String()
}
