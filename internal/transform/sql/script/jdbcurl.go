package script

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// jdbcURL is the option 'url'. It hands out the driver's parameters, and notes which were asked for.
// As options does, it never quotes a value.
type jdbcURL struct {
	options                      *options
	driver, host, port, database string
	// protocol is the http or https that ClickHouse's driver may be given.
	protocol string
	// parameters has its names in lower case, since drivers differ in how they spell them.
	parameters map[string]jdbcParameter
}

type jdbcParameter struct {
	name, value string
	isUsed      bool
}

var (
	jdbcDriver  = regexp.MustCompile(`^jdbc:(\w+):`)
	jdbcAddress = regexp.MustCompile(`^jdbc:\w+://([\w.-]+|\[[\da-fA-F:.]+\])(?::(\d{1,5}))?(?:/([^/?]*))?(?:\?(.*))?$`)
	// parameterName keeps what may be the rest of a password out of the log.
	parameterName = regexp.MustCompile(`^[A-Za-z][\w.]*=`)
)

// parseJDBC returns nil after a failure.
func parseJDBC(o *options) *jdbcURL {
	text := strings.TrimSpace(o.require("url"))
	var protocol string
	if prefix := clickHousePrefix.FindStringSubmatch(text); prefix != nil {
		text, protocol = "jdbc:clickhouse:"+text[len(prefix[0]):], prefix[1]
	}
	driver := jdbcDriver.FindStringSubmatch(text)
	if driver == nil {
		o.failf("url", "must begin with jdbc:postgresql://, jdbc:mysql://, jdbc:mariadb:// or jdbc:clickhouse://")
		return nil
	}
	if !slices.Contains([]string{"postgresql", "mysql", "mariadb", "clickhouse"}, driver[1]) {
		o.fail(needsFlink(o.line("url"), "writing to another database than PostgreSQL, MySQL, MariaDB and ClickHouse"))
		return nil
	}
	parts := jdbcAddress.FindStringSubmatch(text)
	if parts == nil {
		o.failf("url", "must be jdbc:%s://host:port/db, with one host; the login goes into 'username' and 'password'",
			driver[1])
		return nil
	}
	u := &jdbcURL{options: o, driver: driver[1], protocol: protocol, port: parts[2]}
	u.parameters = map[string]jdbcParameter{}
	u.host = strings.ToLower(strings.Trim(parts[1], "[]"))
	u.database = u.decode(parts[3])
	for pair := range strings.SplitSeq(parts[4], "&") {
		if pair == "ssl" {
			pair = "ssl=true"
		}
		if parameterName.MatchString(pair) {
			name, value, _ := strings.Cut(pair, "=")
			u.parameters[strings.ToLower(name)] = jdbcParameter{name: name, value: u.decode(value)}
		}
	}
	return u
}

// decode follows the drivers, of which that of MariaDB takes the text as it is.
func (u *jdbcURL) decode(text string) string {
	if u.driver == "mariadb" {
		return text
	}
	decoded, err := url.QueryUnescape(text)
	if err != nil {
		u.options.failf("url", "has a %% that two hex digits do not follow; write it as %%25")
	}
	return decoded
}

func (u *jdbcURL) peek(name string) string { return u.parameters[strings.ToLower(name)].value }

func (u *jdbcURL) get(name string) string {
	name = strings.ToLower(name)
	parameter, isGiven := u.parameters[name]
	if isGiven {
		parameter.isUsed = true
		u.parameters[name] = parameter
	}
	return parameter.value
}

func (u *jdbcURL) is(name string) bool {
	return slices.Contains([]string{"true", "yes", "1"}, strings.ToLower(u.get(name)))
}

// postgresSecurity returns the parameters of --to. It is never weaker than the driver.
func (u *jdbcURL) postgresSecurity(certificates url.Values) url.Values {
	mode := ""
	if u.is("ssl") {
		mode = "verify-full"
	}
	if strings.HasSuffix(u.peek("sslfactory"), ".NonValidatingFactory") {
		u.get("sslfactory")
		mode = strings.Replace(mode, "verify-full", "require", 1)
	}
	parameters := url.Values{}
	setIfAny(parameters, "sslmode", strings.ToLower(cmp.Or(u.get("sslmode"), mode)))
	setIfAny(parameters, "sslrootcert", cmp.Or(certificates.Get("ssl-ca"), u.get("sslrootcert")))
	setIfAny(parameters, "sslcert", cmp.Or(certificates.Get("ssl-cert"), u.get("sslcert")))
	setIfAny(parameters, "sslkey", cmp.Or(certificates.Get("ssl-key"), u.get("sslkey")))
	for _, name := range []string{"channelBinding", "gssEncMode"} {
		if strings.EqualFold(u.peek(name), "require") {
			u.options.failf("url", "has %s=require, which is not supported; use sslmode=verify-full", name)
		}
	}
	return parameters
}

// mariadbModes has the values of sslMode that MySQL spells in another way.
var mariadbModes = map[string]string{"disable": "disabled", "trust": "required", "verify-full": "verify_identity"}

// mysqlSecurity is postgresSecurity for the drivers of MySQL and MariaDB.
func (u *jdbcURL) mysqlSecurity(parameters url.Values) url.Values {
	setIfAny(parameters, "ssl-ca", cmp.Or(parameters.Get("ssl-ca"), u.get("serverSslCert")))
	mode := strings.ToLower(u.get("sslMode"))
	if mode == "" {
		mode = u.legacyMode()
	}
	setIfAny(parameters, "ssl-mode", cmp.Or(mariadbModes[mode], mode))
	return parameters
}

// legacyMode reads the parameters that sslMode has replaced.
func (u *jdbcURL) legacyMode() string {
	usesTLS := u.is("useSSL")
	switch {
	case u.driver == "mariadb" && usesTLS && u.is("trustServerCertificate"):
		return "required"
	case u.driver == "mariadb" && usesTLS && u.is("disableSslHostnameVerification"):
		return "verify_ca"
	case u.driver == "mariadb" && usesTLS:
		return "verify_identity"
	case u.is("verifyServerCertificate") && (usesTLS || u.peek("useSSL") == ""):
		return "verify_ca"
	case u.is("requireSSL"):
		return "required"
	case !usesTLS && u.peek("useSSL") != "":
		return "disabled"
	}
	return ""
}

var (
	// javaParameters name a class or a key store. They decide who is reached or trusted.
	javaParameters = strings.Fields("trustCertificateKeyStoreUrl clientCertificateKeyStoreUrl trustStore keyStore " +
		"sslfactory sslhostnameverifier socketFactory socksProxyHost trust_store key_store")
	parametersThatMatter = strings.Fields("servertimezone connectiontimezone timezone sessionvariables options")
)

// finish lists the parameters that have no effect.
func (u *jdbcURL) finish(s *Script) {
	for _, name := range javaParameters {
		parameter := u.parameters[strings.ToLower(name)]
		if parameter.value != "" && !parameter.isUsed {
			u.options.failf("url", "has %s, which only Java can use; "+
				"give PEM files in the options 'ssl-ca', 'ssl-cert' and 'ssl-key'", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(u.parameters)) {
		if parameter := u.parameters[name]; !parameter.isUsed {
			s.noteUnused(u.options.table.Name, "url?"+parameter.name, slices.Contains(parametersThatMatter, name))
		}
	}
}
