package jdbc

import (
	"strings"
)

// postgres is for pgJDBC, and for the parameters of libpq that our client lacks.
var postgres = driver{
	translate: translatePostgres,
	needless: `stringtype reWriteBatchedInserts prepareThreshold preparedStatementCacheQueries preferQueryMode
		preparedStatementCacheSizeMiB defaultRowFetchSize binaryTransfer autosave cleanupSavepoints tcpKeepAlive
		tcpNoDelay assumeMinServerVersion loggerLevel loggerFile logUnclosedConnections logServerErrorDetail
		loadBalanceHosts hostRecheckSeconds readOnly readOnlyMode charSet allowEncodingChanges escapeSyntaxCallMode
		useUnicode characterEncoding autoReconnect
		keepalives keepalives_idle keepalives_interval keepalives_count fallback_application_name sslcompression
		load_balance_hosts`,
	ignored: []advice{
		{"currentSchema searchpath",
			"--tables chooses the schemas that are read, and --route those that are written"},
		{"serverTimezone", "a timestamptz is always read and written in UTC"},
		{"connectTimeout socketTimeout loginTimeout cancelSignalTimeout", timeoutAdvice},
	},
	refused: []advice{
		{"sslfactory sslfactoryarg sslhostnameverifier sslpasswordcallback",
			onlyJava + "use sslmode, and give PEM files in sslrootcert, sslcert and sslkey"},
		{"socketFactory socketFactoryArg cloudSqlInstance authenticationPluginClassName",
			onlyJava + "give the address of the server or of a local proxy, and a token with --password-command"},
		{"useSSL requireSSL", "which is MySQL's; use sslmode"},
		{"sslcrl sslcrldir", "but lists of revoked certificates are not supported"},
	},
}

func translatePostgres(p *parameters) {
	p.rename("ApplicationName", "application_name")
	p.rename("channelBinding", "channel_binding")
	p.set("sslmode", takePostgresMode(p))
	p.rename("sslNegotiation", "sslnegotiation")
	switch kind := strings.ToLower(p.take("targetServerType")); kind {
	case "", "any":
	case "primary", "master", "preferprimary":
		p.set("target_session_attrs", "primary")
	default:
		p.failf("targetServerType in the URL must be primary, since a standby can be neither read nor written")
	}
	p.allowOnly("gssEncMode", "use sslmode=verify-full", "disable", "allow", "prefer")
	p.allowOnly("ssl_min_protocol_version", "TLSv1.2 is the least", "tlsv1", "tlsv1.1", "tlsv1.2")
}

// takePostgresMode returns the sslmode that the URL asks for, or "".
func takePostgresMode(p *parameters) string {
	mode := strings.ToLower(p.take("sslmode"))
	trustsAll := strings.HasSuffix(p.get("sslfactory"), ".NonValidatingFactory")
	if trustsAll || strings.HasSuffix(p.get("sslfactory"), ".LibPQFactory") {
		p.drop("sslfactory")
	}
	asksForTLS, _ := p.takeBool("ssl")
	switch {
	case !asksForTLS:
		return mode
	case mode == "disable" || mode == "allow" || mode == "prefer":
		p.failf("ssl=true and sslmode in the URL differ; remove one")
	case mode == "" && p.isJDBC && !trustsAll:
		return "verify-full"
	case mode == "":
		return "require" // as in libpq
	}
	return mode
}
