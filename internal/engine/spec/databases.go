package spec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/plainrow/plainrow/internal/base/secret"
	"github.com/plainrow/plainrow/internal/base/serverurl"
	"github.com/plainrow/plainrow/internal/external/jdbc"
	mysqlwire "github.com/plainrow/plainrow/internal/external/mysql/wire"
	postgreswire "github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql"
	"github.com/plainrow/plainrow/internal/source/oracle"
	oraclewire "github.com/plainrow/plainrow/internal/source/oracle/wire"
	"github.com/plainrow/plainrow/internal/source/postgres"
)

// databases registers the sources by the scheme of their URLs.
var databases = map[string]func(Config, *url.URL, source.Start) (Source, error){
	"mysql":      mysqlSource,
	"mariadb":    mysqlSource,
	"postgres":   postgresSource,
	"postgresql": postgresSource,
	"oracle":     oracleSource,
}

// IsDatabaseURL reports whether text begins as the URL of a source does.
func IsDatabaseURL(text string) bool {
	scheme, _, isURL := strings.Cut(jdbc.TrimPrefix(text), "://")
	return isURL && databases[strings.ToLower(scheme)] != nil
}

func databaseSource(c Config, start source.Start) (Source, error) {
	u, err := sourceURL(c)
	if err != nil {
		return Source{}, err
	}
	compile := databases[u.Scheme]
	if compile == nil {
		return Source{}, fmt.Errorf("the source must begin with mysql://, postgres:// or oracle://, not %s://",
			u.Scheme)
	}
	if err := checkCutover(c, u, start); err != nil {
		return Source{}, err
	}
	s, err := compile(c, u, start)
	s.URL = u
	s.defaultName = cmp.Or(u.Query().Get("pdb"), databaseName(u), u.Query().Get("sid"), u.Hostname())
	return s, err
}

// commonUser lets an Oracle user such as C##CDC be typed as it is.
var commonUser = regexp.MustCompile(`(?i)^(oracle://c)##`)

// sourceURL never quotes the URL in an error, since it may hold a password.
func sourceURL(c Config) (*url.URL, error) {
	if c.Source == "" {
		return nil, errors.New("no source is given; name one as in mysql://user:password@host:3306/db")
	}
	text, err := jdbc.Translate(commonUser.ReplaceAllString(c.Source, "${1}%23%23"), c.Log)
	if err != nil {
		return nil, err
	}
	command := secret.Command{Option: "--password-command", Text: c.PasswordCommand}
	u, ok := serverurl.ParseWithCommand(text, c.Password, command)
	if !ok {
		example := "mysql://user:password@host:3306/db"
		if strings.HasPrefix(strings.TrimPrefix(strings.ToLower(text), "jdbc:"), "oracle:") {
			example = "oracle://user:password@host:1521/service (or ?sid=SID)"
		}
		return nil, errors.New("the source is not a URL such as " + example + "; " +
			"percent-encode a password's spaces and punctuation, or give it in PLAINROW_PASSWORD")
	}
	if command.IsSet() && !serverurl.PasswordCommand(u).IsSet() {
		return nil, errors.New("the source URL has a password, so --password-command would never run; remove one")
	}
	return u, nil
}

func databaseName(u *url.URL) string { return strings.Trim(u.Path, "/") }

const postgresFlags = "--slot, --publication, --set-replica-identity and --no-reread are for PostgreSQL"

func hasPostgresFlags(c Config) bool {
	return c.Slot != "" || c.Publication != "" || c.NoReread || c.SetReplicaIdentity
}

func mysqlSource(c Config, u *url.URL, start source.Start) (Source, error) {
	if hasPostgresFlags(c) {
		return Source{}, errors.New(postgresFlags)
	}
	address, err := mysqlwire.ParseURL(u)
	if err != nil {
		return Source{}, err
	}
	if start.Mode == source.StartPosition {
		if err := mysql.CheckPosition(start.Position); err != nil {
			return Source{}, err
		}
	}
	config := mysql.Config{Address: address, Database: databaseName(u), ServerID: c.ServerID}
	return Source{
		Identity: "MySQL's " + cmp.Or(config.Database, "*"),
		Details:  mysql.Details,
		OpenDatabase: func(ctx context.Context, options source.Options) source.Database {
			return mysql.New(ctx, config, options)
		},
	}, nil
}

func postgresSource(c Config, u *url.URL, start source.Start) (Source, error) {
	if err := checkForPostgres(c, u, start); err != nil {
		return Source{}, err
	}
	connection, err := postgreswire.ParseURL(u)
	if err != nil {
		return Source{}, fmt.Errorf("the source URL: %w", err)
	}
	config := postgres.Config{
		Connection:         connection,
		PasswordCommand:    serverurl.PasswordCommand(u),
		Slot:               c.Slot,
		Publication:        c.Publication,
		NoReread:           c.NoReread,
		SetReplicaIdentity: c.SetReplicaIdentity,
	}
	return Source{
		Identity: "PostgreSQL's " + connection.Database,
		Details:  postgres.Details,
		OpenDatabase: func(ctx context.Context, options source.Options) source.Database {
			return postgres.New(ctx, config, options)
		},
	}, nil
}

func checkForPostgres(c Config, u *url.URL, start source.Start) error {
	switch {
	case databaseName(u) == "":
		return errors.New("the source needs a database, as in postgres://user:password@host:5432/db")
	case c.ServerID != 0:
		return errors.New("--server-id is for MySQL")
	case c.Slot != "" && c.Publication == "":
		return errors.New("--slot needs a --publication that was made before the slot")
	case start.Mode == source.StartTimestamp:
		return errors.New("PostgreSQL cannot start at a time; use --start initial, snapshot or latest")
	case c.Slot == "" && (start.Mode == source.StartEarliest || start.Mode == source.StartPosition):
		return fmt.Errorf("PostgreSQL keeps earlier changes only in a slot, so --start %s needs --slot; "+
			"otherwise use initial, snapshot or latest", start.Mode)
	case start.Mode == source.StartPosition:
		return postgres.CheckPosition(start.Position)
	}
	return nil
}

func oracleSource(c Config, u *url.URL, start source.Start) (Source, error) {
	if hasPostgresFlags(c) || c.ServerID != 0 {
		return Source{}, errors.New(postgresFlags + ", and --server-id is for MySQL")
	}
	address, err := oraclewire.ParseURL(u)
	if err != nil {
		return Source{}, err
	}
	if start.Mode == source.StartPosition {
		if err := oracle.CheckPosition(start.Position); err != nil {
			return Source{}, err
		}
	}
	return Source{
		Identity: "Oracle's " + cmp.Or(address.PDB, strings.ToUpper(address.Service)),
		Details:  oracle.Details,
		OpenDatabase: func(ctx context.Context, options source.Options) source.Database {
			return oracle.New(ctx, address, options)
		},
	}, nil
}
