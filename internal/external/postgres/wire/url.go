package wire

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/plainrow/plainrow/internal/base/secret"
	"github.com/plainrow/plainrow/internal/base/serverurl"
)

// parameters are those of libpq that pgconn reads, or hands to the server.
var parameters = strings.Fields(`sslmode sslrootcert sslcert sslkey sslpassword sslcertmode sslsni sslnegotiation
	channel_binding require_auth connect_timeout target_session_attrs application_name options
	host port dbname user password passfile service servicefile krbsrvname`)

// oneWordSettings are the settings of a session, and the further parameters of pgconn, that have no _ in their names.
var oneWordSettings = strings.Fields("datestyle intervalstyle timezone role jit geqo xmlbinary xmloption " +
	"replication database krbspn ssl")

// mayBeSetting reports whether the server is to judge a parameter. A slip in one for TLS must not get that far.
func mayBeSetting(name string) bool {
	name = strings.ToLower(name)
	if slices.Contains(oneWordSettings, name) {
		return true
	}
	return strings.ContainsAny(name, "_.") && !strings.Contains(name, "-") && !strings.HasPrefix(name, "ssl")
}

// ParseURL never quotes the URL in an error, since it may hold a password.
func ParseURL(u *url.URL) (*pgconn.Config, error) {
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		name, _, hasValue := strings.Cut(pair, "=")
		if hasValue && !slices.Contains(parameters, name) && !mayBeSetting(name) {
			return nil, serverurl.Unknown("it", name, parameters)
		}
	}
	config, err := pgconn.ParseConfig(serverurl.WithoutCommand(u))
	if err != nil {
		// Its message quotes the URL between backticks, which a URL cannot hold.
		message := err.Error()
		afterURL := message[strings.LastIndex(message, "`")+1:]
		return nil, errors.New(strings.TrimPrefix(afterURL, ": "))
	}
	return config, nil
}

// WithPassword returns the config for one login: a copy, with the password that the command prints if there is one.
func WithPassword(ctx context.Context, config *pgconn.Config, command secret.Command) (_ *pgconn.Config, err error) {
	config = config.Copy()
	config.Password, err = command.Or(ctx, config.Password)
	return config, err
}

// suggestParameter is for a server that does not know a setting, which may be a slip for a parameter.
func suggestParameter(config *pgconn.Config, refusal *pgconn.PgError) string {
	for name := range config.RuntimeParams {
		nearest := serverurl.Nearest(name, parameters)
		if refusal.Code == NoSuchObject && nearest != "" && strings.Contains(refusal.Message, `"`+name+`"`) {
			return "; did you mean " + nearest + " in the URL?"
		}
	}
	return ""
}
