package script

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// Source is a table of a CDC connector.
type Source struct {
	Table *syntax.Table
	// Pattern is as --tables takes it.
	Pattern    string
	AppendOnly bool

	connection
	// database is empty for a pattern.
	database string
	tables   pattern.List
	// isOneTable says that the pattern is a name.
	isOneTable bool
	// zone is nil unless the table gives one.
	zone *time.Location

	nullsZeroDates bool
}

// serverZone is the option that gives the zone of a table's queries, unless a SET does.
const serverZone = "server-time-zone"

// connection is what the sources of one pipeline share.
type connection struct {
	scheme, host, user, parameters string
	// Password is apart from the URL, so that a pipeline's file can do without it.
	Password, Start, Slot, Publication string
}

// Reads reports whether the rows of a real table belong to the source.
func (s *Source) Reads(t *change.Table) bool { return s.tables.Match(t.Namespace(), t.Name) }

// Database is the sources that one pipeline can read.
type Database struct {
	connection
	Sources []*Source
}

// Databases groups sources.
func Databases(sources []*Source) (all []*Database) {
	for _, s := range sources {
		i := slices.IndexFunc(all, func(d *Database) bool {
			return d.connection == s.connection && (s.scheme == "mysql" || d.Sources[0].database == s.database)
		})
		if i < 0 {
			i = len(all)
			all = append(all, &Database{connection: s.connection})
		}
		if !slices.Contains(all[i].Sources, s) {
			all[i].Sources = append(all[i].Sources, s)
		}
	}
	return all
}

// URL has no password.
func (d *Database) URL() string {
	u := url.URL{Scheme: d.scheme, User: url.User(d.user), Host: d.host, RawQuery: d.parameters}
	name := d.Sources[0].database
	isInOther := func(s *Source) bool { return s.database != name }
	if name != "" && !slices.ContainsFunc(d.Sources, isInOther) {
		u.Path = "/" + name
	}
	return u.String()
}

// Patterns selects the tables.
func (d *Database) Patterns() (all []string) {
	for _, s := range d.Sources {
		all = append(all, s.Pattern)
	}
	return all
}

// NullsZeroDates reports whether a source asks for zero dates as NULL. That holds for the whole pipeline.
func (d *Database) NullsZeroDates() bool {
	return slices.ContainsFunc(d.Sources, func(s *Source) bool { return s.nullsZeroDates })
}

var (
	plainName = regexp.MustCompile(`^[\pL\pN_-]+$`)
	// separator is a comma that is not inside braces or brackets.
	separator = regexp.MustCompile(`\\.|\{[^}]*\}|\[[^\]]*\]|\s*,\s*`)
)

func group(patterns string) string {
	if plainName.MatchString(patterns) {
		return patterns
	}
	return "(?:" + separator.ReplaceAllStringFunc(patterns, func(found string) string {
		if strings.TrimSpace(found) == "," {
			return "|"
		}
		return found
	}) + ")"
}

func isLiteral(expression string) bool {
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return false
	}
	_, isWhole := compiled.LiteralPrefix()
	return isWhole
}

func (s *Script) newSource(t *syntax.Table) (*Source, error) {
	o := &options{table: t, asked: []string{"connector"}}
	connector := connectorOf(t)
	tuning, known := connectorTuning[connector]
	if !known {
		return nil, syntax.Errorf(o.line("connector"), "the connector must be mysql-cdc, postgres-cdc or oracle-cdc")
	}
	source := &Source{Table: t, database: o.require("database-name")}
	source.scheme = strings.TrimSuffix(connector, "-cdc")
	source.user = o.require("username")
	source.Password = o.get("password")
	owner := source.database
	parameters := url.Values{}
	switch source.scheme {
	case "mysql":
		source.host = address(o, "3306")
		if !plainName.MatchString(owner) {
			source.database = ""
		}
		mysqlSecurity(o, parameters)
		source.readZeroDates(o)
	case "postgres":
		source.host = address(o, "5432")
		owner = o.require("schema-name")
		for _, name := range []string{"sslmode", "sslrootcert", "sslcert", "sslkey"} {
			setIfAny(parameters, name, o.get("debezium.database."+name))
		}
	default:
		owner = o.require("schema-name")
		source.oracleAddress(o, parameters)
	}
	source.parameters = parameters.Encode()
	source.Pattern = group(owner) + `\.` + group(o.require("table-name"))
	source.isOneTable = isLiteral(source.Pattern)
	var err error
	if source.tables, err = pattern.Compile("the pattern", []string{source.Pattern}); err != nil {
		o.failf("table-name", "or its database is not a regular expression: %v", err)
	}
	o.asked = append(o.asked, serverZone)
	if zone := t.Option(serverZone); zone.Key != "" {
		source.zone, err = parseZone(zone)
		o.fail(err)
	}
	source.AppendOnly = o.is("scan.read-changelog-as-append-only.enabled")
	source.readStart(o)
	refuseRowOptions(o)
	return source, o.finish(s, slices.Concat(sourceTuning, tuning))
}

func setIfAny(parameters url.Values, name, value string) {
	if value != "" {
		parameters.Set(name, value)
	}
}

func address(o *options, defaultPort string) string {
	port := cmp.Or(o.get("port"), defaultPort)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		o.failf("port", "must be a number")
	}
	return net.JoinHostPort(strings.Trim(o.require("hostname"), "[]"), port)
}

// mysqlSecurity is never weaker than the script asks for.
func mysqlSecurity(o *options, parameters url.Values) {
	mode := ""
	if o.is("jdbc.properties.requireSSL") {
		mode = "required"
	}
	if o.is("jdbc.properties.verifyServerCertificate") {
		mode = "verify_ca"
	}
	ofDriver, ofDebezium := o.get("jdbc.properties.sslMode"), o.get("debezium.database.ssl.mode")
	setIfAny(parameters, "ssl-mode", strings.ToLower(cmp.Or(ofDriver, ofDebezium, mode)))
	for _, name := range []string{"ssl-ca", "ssl-cert", "ssl-key"} {
		setIfAny(parameters, name, o.get(name))
	}
}

// readZeroDates takes both spellings of Connector/J. Its other choices are left to be reported as unused.
func (s *Source) readZeroDates(o *options) {
	for _, key := range zeroDateOptions {
		value := o.table.Option(key).Value
		if strings.EqualFold(value, "convertToNull") || strings.EqualFold(value, "CONVERT_TO_NULL") {
			s.nullsZeroDates = true
			o.asked = append(o.asked, key)
		}
	}
}

var zeroDateOptions = prefixed("zeroDateTimeBehavior", driverPrefixes...)

var oracleURL = regexp.MustCompile(`(?i)^jdbc:oracle:thin:@(?://)?([\w.-]+):(\d+)([:/])([\w.$#-]+)$`)

func (s *Source) oracleAddress(o *options, parameters url.Values) {
	setIfAny(parameters, "pdb", o.get("debezium.database.pdb.name"))
	given := o.get("url")
	if given == "" {
		s.host = address(o, "1521")
		return
	}
	o.asked = append(o.asked, "hostname", "port")
	parts := oracleURL.FindStringSubmatch(given)
	if parts == nil {
		o.failf("url", "must be jdbc:oracle:thin:@host:port/service or jdbc:oracle:thin:@host:port:sid")
		return
	}
	s.host = parts[1] + ":" + parts[2]
	s.database = parts[4]
	if parts[3] == ":" {
		s.database = ""
		parameters.Set("sid", parts[4])
	}
}

// ownModes holds the values of scan.startup.mode that not every connector has.
var ownModes = map[string][]string{
	"mysql":    {"earliest-offset", "specific-offset", "timestamp"},
	"postgres": {"committed-offset"},
	"oracle":   {"specific-offset"},
}

// snapshotStarts holds the values of Debezium's snapshot.mode that mean another start than the initial one.
var snapshotStarts = map[string]string{
	"initial_only": "snapshot",
	"never":        "latest",
	"schema_only":  "latest",
	"no_data":      "latest",
}

func (s *Source) readStart(o *options) {
	const offset = "scan.startup.specific-offset."
	modes := append([]string{"initial", "snapshot", "latest-offset"}, ownModes[s.scheme]...)
	mode := o.choose("scan.startup.mode", modes...)
	s.Start = strings.TrimSuffix(mode, "-offset")
	switch {
	case mode == "timestamp":
		millis, err := strconv.ParseInt(o.require("scan.startup.timestamp-millis"), 10, 64)
		s.Start += ":" + time.UnixMilli(millis).UTC().Format(time.RFC3339Nano)
		if err != nil {
			o.failf("scan.startup.timestamp-millis", "must be a number")
		}
	case mode == "committed-offset":
		s.Start = "earliest"
		s.Slot = o.require("slot.name")
		s.Publication = cmp.Or(o.get("debezium.publication.name"), "dbz_publication")
	case mode == "specific-offset" && s.scheme == "oracle":
		s.Start = "position:" + o.require(offset+"scn")
	case mode == "specific-offset":
		for _, key := range []string{"skip-events", "skip-rows"} {
			if strings.Trim(o.get(offset+key), "0") != "" {
				o.failf(offset+key, "is not supported; give the file and the pos at which a transaction begins")
			}
		}
		if set := o.get(offset + "gtid-set"); set != "" {
			s.Start = "gtid:" + set
		} else {
			s.Start = "position:" + o.require(offset+"file") + ":" + o.require(offset+"pos")
		}
	}
	snapshot := o.choose("debezium.snapshot.mode",
		"initial", "when_needed", "initial_only", "never", "schema_only", "no_data")
	if mode == "initial" {
		s.Start = cmp.Or(snapshotStarts[snapshot], mode)
	}
	// They may stay in a script whose mode has changed.
	o.asked = append(o.asked, prefixed("file pos scn gtid-set skip-events skip-rows", offset)...)
	o.asked = append(o.asked, "scan.startup.timestamp-millis")
}

func refuseRowOptions(o *options) {
	for _, option := range o.table.Options {
		skipsRows := option.Key == "debezium.skipped.operations" &&
			!strings.EqualFold(option.Value, "none") && strings.ContainsAny(option.Value, "cudCUD")
		beginsKey := func(start string) bool { return strings.HasPrefix(option.Key, start) }
		if skipsRows || slices.ContainsFunc(changesRows, beginsKey) {
			o.failf(option.Key, "would change the rows; say the same with SELECT and WHERE, or with --mask")
		}
	}
}
