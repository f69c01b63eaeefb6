package importer

import (
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/importer/javaregex"
)

// The schemes of the sources.
const (
	mysql    = "mysql"
	postgres = "postgres"
	oracle   = "oracle"
)

var usualPorts = map[string]string{mysql: "3306", postgres: "5432", oracle: "1521"}

// database is the source's URL in parts. All but the query are ready to be printed.
type database struct {
	scheme, user, host, port, name string
	query                          url.Values
}

var (
	hostForm = regexp.MustCompile(`^([\w.-]+|\[[0-9a-fA-F:]+\])$`)
	portForm = regexp.MustCompile(`^\d{1,5}$`)
)

// readServer takes the keys hostname and port, and the login.
func readServer(o options, scheme, userKey string) *database {
	d := &database{scheme: scheme, query: url.Values{}}
	d.user = urlPart(o, userKey, nil)
	d.host = urlPart(o, "hostname", hostForm)
	d.port = usualPorts[scheme]
	if o.raw("port") != "" {
		d.port = urlPart(o, "port", portForm)
	}
	if o.drop("password") {
		o.step("Put the database's password into PLAINROW_PASSWORD, or give --password-file.")
	}
	return d
}

var (
	environmentPlaceholder = regexp.MustCompile(`^\$\{(?:env:)?(\w+)\}$`)
	notInVariable          = regexp.MustCompile(`\W`)
)

// urlPart returns a value that must be given, either escaped or checked against a form.
// A placeholder becomes a variable of the environment.
func urlPart(o options, key string, form *regexp.Regexp) string {
	value := o.raw(key)
	if value != "" && placeholder.FindString(value) == value {
		variable := strings.ToUpper(notInVariable.ReplaceAllString(o.prefix+key, "_"))
		if found := environmentPlaceholder.FindStringSubmatch(value); found != nil {
			variable = found[1]
		}
		o.step("Set " + variable + " in the environment to the value of " + o.take(key).name + ".")
		return "${" + variable + "}"
	}
	value = o.require(key)
	if form == nil {
		return escape(value)
	}
	if value != "" && !form.MatchString(value) {
		o.refuse(key, "cannot be part of a URL")
	}
	return value
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// encodeQuery leaves the braces and the slashes that people want to read.
func encodeQuery(query url.Values) string {
	if len(query) == 0 {
		return ""
	}
	return "?" + strings.NewReplacer("%7B", "{", "%7D", "}", "%2F", "/", "%2C", ",").Replace(query.Encode())
}

func (d *database) url() string {
	address := d.scheme + "://" + d.user + "@" + d.host + ":" + d.port
	return strings.TrimSuffix(address+"/"+d.name, "/") + encodeQuery(d.query)
}

// narrow names the one database that holds all tables of a MySQL source, if there is one.
func (d *database) narrow(p *pipeline) {
	if d.scheme != mysql || len(p.tables) == 0 {
		return
	}
	first, _ := p.tables[0].Namespace.Literal()
	for _, name := range p.tables {
		if text, isLiteral := name.Namespace.Literal(); !isLiteral || text != first {
			return
		}
	}
	d.name = escape(first)
	if len(p.tables) == 1 && p.tables[0].Table.String() == javaregex.Any.String() {
		p.tables = nil
	}
}

// readDriver takes the properties of a JDBC driver.
func (d *database) readDriver(o options, p *pipeline) {
	if d.scheme == mysql {
		d.readMySQLTLS(o)
		if o.choose("zeroDateTimeBehavior", "exception", "converttonull", "convert_to_null") != "exception" {
			p.set("zero-dates", "null")
		}
	}
	if d.scheme == postgres {
		if o.raw("sslmode") != "" {
			d.query.Set("sslmode",
				o.choose("sslmode", "prefer", "disable", "allow", "require", "verify-ca", "verify-full"))
		}
		for _, key := range []string{"sslrootcert", "sslcert", "sslkey"} {
			if file := o.get(key); file != "" {
				d.query.Set(key, file)
			}
		}
	}
	if o.drop("ssl.keystore* ssl.truststore* trustStore* keyStore* *CertificateKeyStore* sslpassword") {
		o.step("plainrow reads certificates and keys only as PEM files with no password. " +
			"Convert those of the database, and name them in the source's URL.")
	}
	o.skip(`allowPublicKeyRetrieval autoReconnect characterEncoding characterSetResults useUnicode connectTimeout
		socketTimeout tcpKeepAlive serverTimezone connectionTimeZone forceConnectionTimeZoneToSession
		useCursorFetch ApplicationName`)
}

func (d *database) readMySQLTLS(o options) {
	modes := map[string]string{
		"disabled": "disabled", "disable": "disabled", "preferred": "preferred", "required": "required",
		"trust": "required", "verify-ca": "verify-ca", "verify-identity": "verify-identity",
		"verify-full": "verify-identity",
	}
	usesTLS, requiresTLS := o.flag("useSSL", true), o.flag("requireSSL", false)
	var mode string
	switch verifies := o.flag("verifyServerCertificate", false); {
	case !usesTLS:
		mode = "disabled"
	case verifies:
		mode = "verify-ca"
	case requiresTLS:
		mode = "required"
	}
	for _, key := range []string{"ssl.mode", "sslMode"} {
		given := strings.ReplaceAll(strings.ToLower(o.get(key)), "_", "-")
		if mode = cmp.Or(modes[given], mode); given != "" && modes[given] == "" {
			o.refuse(key, "is no mode of TLS")
		}
	}
	if mode != "" {
		d.query.Set("ssl-mode", mode)
	}
}

// setParallelism keeps plainrow's default unless the other tool had more readers.
func setParallelism(o options, key string, p *pipeline) {
	const byDefault, most = 4, 64
	readers, _ := strconv.Atoi(o.peek(key)) // anything else leaves the default
	if readers > byDefault && o.drop(key) {
		p.set("parallelism", strconv.Itoa(min(readers, most)))
	}
	o.skip(key)
}
