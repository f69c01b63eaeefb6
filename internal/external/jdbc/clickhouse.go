package jdbc

import (
	"strings"
)

// clickHouse is for parameters only. The driver's URL means plain HTTP by default, so it is not taken for ours.
var clickHouse = driver{
	translate: translateClickHouse,
	needless:  "compress decompress compress_algorithm client_name http_connection_provider",
	ignored: []advice{
		{"socket_timeout connect_timeout connection_timeout", timeoutAdvice},
		{"use_server_time_zone use_time_zone", "instants are always written in UTC"},
	},
	refused: []advice{
		{"trust_store key_store key_store_password", onlyJava + "give PEM files in ssl-ca, ssl-cert and ssl-key"},
		{"database", "but the database follows the host, as in clickhouse://user@host/db"},
	},
}

func translateClickHouse(p *parameters) {
	p.rename("ssl", "tls")
	p.rename("secure", "tls")
	p.rename("sslrootcert", "ssl-ca")
	p.rename("sslcert", "ssl-cert")
	p.rename("sslkey", "ssl-key")
	switch strings.ToLower(p.take("sslmode")) {
	case "":
	case "strict":
		p.set("ssl-mode", "verify-identity")
	case "none":
		p.set("ssl-mode", "required")
	default:
		p.failf("sslmode in the URL must be strict or none")
	}
}
