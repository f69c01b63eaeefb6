package jdbc

import (
	"cmp"
	"slices"
	"strings"
)

// mysql is for Connector/J, and for MariaDB's driver.
var mysql = driver{
	translate: translateMySQL,
	needless: `useUnicode characterEncoding characterSetResults connectionCollation
		autoReconnect autoReconnectForPools failOverReadOnly maxReconnects initialTimeout tcpKeepAlive tcpNoDelay
		rewriteBatchedStatements useServerPrepStmts cachePrepStmts prepStmtCacheSize prepStmtCacheSqlLimit
		useLocalSessionState useLocalTransactionState cacheResultSetMetadata cacheServerConfiguration
		elideSetAutoCommits maintainTimeStats useCursorFetch defaultFetchSize useCompression useBulkStmts
		allowMultiQueries allowLoadLocalInfile allowLocalInfile useAffectedRows useInformationSchema
		nullCatalogMeansCurrent nullDatabaseMeansCurrent useOldAliasMetadataBehavior
		useLegacyDatetimeCode useJDBCCompliantTimezoneShift useTimezone autoDeserialize connectionAttributes`,
	ignored: []advice{
		{"serverTimezone connectionTimeZone timezone forceConnectionTimeZoneToSession preserveInstants",
			"a TIMESTAMP is always read and written in UTC, and a DATETIME has no zone"},
		{"zeroDateTimeBehavior",
			"a zero date is null with its text in raw_values, and --zero-dates null makes it a plain null"},
		{"tinyInt1isBit transformedBitIsBoolean", "--boolean and --not-boolean say which integers are booleans"},
		{"yearIsDateType", "a YEAR is always a number"},
		{"sessionVariables", "plainrow sets up its sessions itself"},
		{"createDatabaseIfNotExist", "the database must exist"},
		{"connectTimeout socketTimeout", timeoutAdvice},
	},
	refused: []advice{
		{"trustCertificateKeyStoreUrl trustCertificateKeyStorePassword trustCertificateKeyStoreType " +
			"trustStore trustStorePassword trustStoreType", onlyJava + "give the authority as a PEM file in ssl-ca"},
		{"clientCertificateKeyStoreUrl clientCertificateKeyStorePassword clientCertificateKeyStoreType " +
			"keyStore keyStorePassword keyStoreType", onlyJava + "give PEM files in ssl-cert and ssl-key"},
		{"socketFactory cloudSqlInstance socksProxyHost socksProxyPort",
			onlyJava + "give the address of the server or of a local proxy, and a token with --password-command"},
		{"serverRSAPublicKeyFile", "which is not supported; protect the login with ssl-mode=verify-ca"},
	},
}

// mysqlModes are ours, from the weakest.
var mysqlModes = []string{"disabled", "preferred", "required", "verify-ca", "verify-identity"}

// otherModes are the spellings of MariaDB and PostgreSQL.
var otherModes = map[string]string{
	"disable": "disabled", "prefer": "preferred", "trust": "required", "require": "required",
	"verify-full": "verify-identity",
}

func mysqlMode(text string) string {
	mode := strings.ReplaceAll(strings.ToLower(text), "_", "-")
	return cmp.Or(otherModes[mode], mode)
}

func isWeaker(a, b string) bool { return slices.Index(mysqlModes, a) < slices.Index(mysqlModes, b) }

func translateMySQL(p *parameters) {
	p.rename("serverSslCert", "ssl-ca")
	mode := takeMySQLMode(p)
	p.set("ssl-mode", mode)

	mayBePlain := isWeaker(mode, "required") && (mode != "" || p.get("ssl-ca") == "")
	if _, forbidden := p.takeBool("allowPublicKeyRetrieval"); forbidden && mayBePlain {
		p.failf("the URL has allowPublicKeyRetrieval=false, but a login without TLS asks the server for its key; " +
			"add ssl-mode=required, or remove the parameter")
	}
	for _, name := range []string{"enabledTLSProtocols", "tlsVersions", "enabledSslProtocolSuites"} {
		if versions := p.take(name); versions != "" && !strings.Contains(versions, "TLSv1.2") {
			p.failf("%s in the URL leaves out TLSv1.2, which cannot be turned off here; remove the parameter", name)
		}
	}
}

// takeMySQLMode returns the strongest mode that the URL asks for, or "".
func takeMySQLMode(p *parameters) string {
	ours, theirs := mysqlMode(p.take("ssl-mode")), mysqlMode(p.take("sslMode"))
	if ours != "" && theirs != "" && ours != theirs {
		p.failf("ssl-mode and sslMode in the URL differ; remove one")
	}
	least, isOff := takeLegacyMode(p)
	mode := cmp.Or(ours, theirs)
	if mode == "" && isOff {
		mode = "disabled"
	}
	if slices.Contains(mysqlModes, mode) && isWeaker(mode, least) {
		p.failf("the parameters of the URL ask for both more and less TLS; " +
			"replace useSSL, requireSSL, verifyServerCertificate and sslMode by one ssl-mode")
	}
	if mode == "" && least == "required" && p.get("ssl-ca") != "" {
		return "verify-ca"
	}
	return cmp.Or(mode, least)
}

// takeLegacyMode reads the parameters that sslMode has replaced. least is "" if they ask for no TLS.
func takeLegacyMode(p *parameters) (least string, isOff bool) {
	uses, usesNot := p.takeBool("useSSL")
	usesToo, usesNotToo := p.takeBool("ssl")
	requires, _ := p.takeBool("requireSSL")
	verifies, _ := p.takeBool("verifyServerCertificate")
	trusts, distrusts := p.takeBool("trustServerCertificate")
	permitsMySQL, _ := p.takeBool("permitMysqlScheme")
	takesAnyName, _ := p.takeBool("disableSslHostnameVerification")
	uses = uses || usesToo
	// MariaDB's driver verifies unless it is told not to.
	isMariaDB := p.scheme == "mariadb" || distrusts || permitsMySQL
	mariaDBVerifies := uses && isMariaDB && !trusts
	switch {
	case mariaDBVerifies && !takesAnyName:
		least = "verify-identity"
	case mariaDBVerifies, verifies:
		least = "verify-ca"
	case uses, requires:
		least = "required"
	}
	return least, usesNot || usesNotToo
}
