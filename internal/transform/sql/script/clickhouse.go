package script

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
)

// clickHousePrefix matches each way in which a URL of ClickHouse's driver may begin.
var clickHousePrefix = regexp.MustCompile(`^jdbc:(?:clickhouse|ch):(?:(https?):)?`)

// clickHouseSecurity returns the parameters of --to, and the default port. As the driver does, it uses TLS only
// if it is asked to.
func (u *jdbcURL) clickHouseSecurity(certificates url.Values) (parameters url.Values, port string) {
	parameters = url.Values{}
	setIfAny(parameters, "ssl-ca", cmp.Or(certificates.Get("ssl-ca"), u.get("sslrootcert")))
	setIfAny(parameters, "ssl-cert", cmp.Or(certificates.Get("ssl-cert"), u.get("sslcert")))
	setIfAny(parameters, "ssl-key", cmp.Or(certificates.Get("ssl-key"), u.get("sslkey"), u.get("ssl_key")))
	if !u.is("ssl") && u.protocol != "https" {
		if len(parameters) > 0 {
			u.options.failf("url", "needs ssl=true, since a certificate is given")
		}
		return url.Values{"tls": {"false"}}, "8123"
	}
	mode := strings.ToLower(cmp.Or(u.get("sslmode"), u.get("ssl_mode")))
	if mode == "none" || mode == "trust" {
		parameters.Del("ssl-ca")
		parameters.Set("ssl-mode", "required")
	}
	return parameters, "8443"
}
