package script

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/transform/sql/query"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

var jdbcTuning = slices.Concat(
	prefixed("buffer-flush.max-rows buffer-flush.interval max-retries parallelism", "sink."),
	prefixed("partition.column partition.num partition.lower-bound partition.upper-bound fetch-size auto-commit",
		"scan."),
	strings.Fields("driver connection.max-retry-timeout filter.handling.policy lookup."))

// routeToDatabase reads a table of the connector jdbc.
func (s *Script) routeToDatabase(q *Query, o *options) {
	user, password := o.get("username"), o.get("password")
	name := o.require("table-name")
	certificates := url.Values{}
	for _, key := range []string{"ssl-ca", "ssl-cert", "ssl-key"} {
		setIfAny(certificates, key, o.get(key))
	}
	given := parseJDBC(o)
	if given == nil {
		return
	}
	user = cmp.Or(user, given.get("user"))
	password = cmp.Or(password, given.get("password"))
	if given.driver == "clickhouse" {
		user = cmp.Or(user, "default")
	}
	if user == "" {
		o.require("username")
	}

	to := url.URL{Scheme: "mysql", User: url.User(user)}
	if password != "" {
		to.User = url.UserPassword(user, password)
	}
	database, port := given.database, "3306"
	var parameters url.Values
	switch given.driver {
	case "postgresql":
		to.Scheme, port = "postgres", "5432"
		q.Place = postgresPlace(o, name, given)
		parameters = given.postgresSecurity(certificates)
	case "clickhouse":
		to.Scheme = "clickhouse"
		q.Place = placeInDatabase(o, name, cmp.Or(given.get("database"), database, "default"))
		database = q.Place.Namespace
		parameters, port = given.clickHouseSecurity(certificates)
		setIfAny(parameters, "purge-after", o.get("purge-after"))
	default:
		q.Place = placeInDatabase(o, name, database)
		database = q.Place.Namespace
		parameters = given.mysqlSecurity(certificates)
	}
	if database == "" {
		o.failf("url", "needs a database, as in jdbc:%s://host:%s/db", given.driver, port)
	}
	to.Host = net.JoinHostPort(given.host, cmp.Or(given.port, port))
	to.Path = "/" + database
	to.RawQuery = parameters.Encode()
	// The reader of --to takes any @ after the host for part of a password.
	to.RawPath = strings.ReplaceAll(to.EscapedPath(), "@", "%40")
	q.To = to.String()
	q.Place.Server = to.Scheme + "://" + to.Host + to.Path
	given.finish(s)
}

const (
	postgresName = `("(?:[^"]|"")+"|[^."\s]+)`
	mysqlName    = "(`(?:[^`]|``)+`|[^.`]+)"
)

var (
	postgresTable = regexp.MustCompile(`^(?:` + postgresName + `\.)?` + postgresName + `$`)
	firstSchema   = regexp.MustCompile(`^\s*("(?:[^"]|"")+"|[^,"\s]+)\s*(?:,|$)`)
	mysqlTable    = regexp.MustCompile(`^(?:` + mysqlName + `\.)?` + mysqlName + `$`)
)

// postgresPlace reads names as the server does, since Flink passes them on with no quotes.
func postgresPlace(o *options, name string, given *jdbcURL) *query.Place {
	parts := postgresTable.FindStringSubmatch(name)
	if parts == nil {
		o.failf("table-name", `must be table or schema.table, with "quotes" around an unusual name`)
		return new(query.Place)
	}
	schema := parts[1]
	path := given.get("currentSchema")
	if schema == "" && path == "" && !strings.Contains(given.peek("options"), "search_path") {
		schema = "public"
	}
	if first := firstSchema.FindStringSubmatch(path); schema == "" && first != nil {
		schema = first[1]
	}
	if schema == "" || strings.Trim(schema, `"`) == "$user" {
		o.failf("table-name", "must be schema.table, since the search path of the 'url' is not followed")
	}
	return &query.Place{Namespace: foldPostgres(schema), Name: foldPostgres(parts[2])}
}

func foldPostgres(name string) string {
	if strings.HasPrefix(name, `"`) {
		return unquote(name, `"`)
	}
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' { // the server leaves other letters as they are
			return r - 'A' + 'a'
		}
		return r
	}, name)
}

// placeInDatabase reads a name of MySQL or ClickHouse.
func placeInDatabase(o *options, name, database string) *query.Place {
	parts := mysqlTable.FindStringSubmatch(name)
	if parts == nil {
		o.failf("table-name", "must be table or database.table, with `backticks` around an unusual name")
		return new(query.Place)
	}
	return &query.Place{Namespace: cmp.Or(unquote(parts[1], "`"), database), Name: unquote(parts[2], "`")}
}

func unquote(name, quote string) string {
	if !strings.HasPrefix(name, quote) {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote)
}

// insertion is a query into a jdbc or an iceberg table.
type insertion struct {
	Query
	source *Source
	line   int
}

// sharePlaces marks the tables that several source tables may fill, and refuses what one output cannot write.
// It goes by the script alone, since a table that matches a pattern may come at any time.
func sharePlaces(all []insertion) error {
	for n, i := range all {
		i.Place.IsShared = !i.source.isOneTable
		for _, earlier := range all[:n] {
			if earlier.Place.Server != i.Place.Server {
				continue
			}
			if err := i.checkBeside(earlier); err != nil {
				return err
			}
			if earlier.Place.String() == i.Place.String() {
				earlier.Place.IsShared = true
				i.Place.IsShared = true
			}
		}
	}
	return nil
}

// checkBeside is given a query into the same database.
func (i insertion) checkBeside(earlier insertion) error {
	isSameTable := earlier.Place.String() == i.Place.String()
	switch {
	case earlier.To != i.To:
		return syntax.Errorf(i.Target.Line, "tables %s and %s are in one database, "+
			"so they need the same login and TLS settings", earlier.Target.Name, i.Target.Name)
	case earlier.source.Pattern == i.source.Pattern:
		return syntax.Errorf(i.line, "this query reads the same table as that on line %d, and writes to the same "+
			"database; give it a script and a --name of its own", earlier.line)
	case isSameTable && !slices.Equal(earlier.Target.Key, i.Target.Key):
		return syntax.Errorf(i.Target.Line, "tables %s and %s are both %s, so they need the same PRIMARY KEY",
			earlier.Target.Name, i.Target.Name, i.Place)
	case isSameTable && !slices.Equal(earlier.Place.PartitionedBy, i.Place.PartitionedBy):
		return syntax.Errorf(i.Target.Line, "tables %s and %s are both %s, so they need the same PARTITIONED BY",
			earlier.Target.Name, i.Target.Name, i.Place)
	}
	return nil
}
