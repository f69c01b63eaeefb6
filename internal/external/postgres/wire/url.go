package wire

import (
	"errors"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// ParseURL never quotes the URL in an error, since it may hold a password.
func ParseURL(u *url.URL) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig(u.String())
	if err != nil {
		// Its message quotes the URL between backticks, which a URL cannot hold.
		message := err.Error()
		afterURL := message[strings.LastIndex(message, "`")+1:]
		return nil, errors.New(strings.TrimPrefix(afterURL, ": "))
	}
	return config, nil
}
