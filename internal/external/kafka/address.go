// Package kafka is what the Kafka output, input and state share: the address, the client and its transactions.
package kafka

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/plainrow/plainrow/internal/base/serverurl"
	"github.com/plainrow/plainrow/internal/base/socket"
)

// Address is how to reach and log in to a cluster.
type Address struct {
	Brokers []string
	tls     *tls.Config
	// logins are the ways to log in, of which Connect leaves the one that works. Copies of the address share them.
	logins *[]sasl.Mechanism
	// tokens is nil without OAuth.
	tokens *tokens
	// compression is empty unless the URL names one.
	compression string
}

// String leaves out the password.
func (a Address) String() string { return scheme + strings.Join(a.Brokers, ",") }

const scheme = "kafka://"

// IsURL reports whether text is meant as a Kafka URL.
func IsURL(text string) bool { return strings.HasPrefix(strings.ToLower(text), scheme) }

// urlParts is cut by hand, since a list of brokers is no host to package url, and the path is a regular expression.
var (
	urlParts   = regexp.MustCompile(`^(?:([^/?]*)@)?([^/?@]+)(?:/(.*?))??(?:\?([\w.-]+=.*))?$`)
	brokerForm = regexp.MustCompile(`^(?:[\w.-]+|\[[\w:.%]+\])(?::\d{1,5})?$`)
)

// parseURL never quotes the URL in an error, since it may hold a password.
func parseURL(text, password string, known ...string) (a Address, path string, query url.Values, err error) {
	malformed := errors.New("write Kafka's address as kafka://user:password@host:9092,host:9092; " +
		"percent-encode a password's punctuation, or give it in PLAINROW_KAFKA_PASSWORD")
	parts := urlParts.FindStringSubmatch(text[len(scheme):])
	if parts == nil || strings.Contains(parts[3], "@") {
		return a, "", nil, malformed
	}
	a.Brokers = strings.Split(parts[2], ",")
	account, accountErr := url.Parse("//" + parts[1] + "@host")
	query, queryErr := url.ParseQuery(parts[4])
	if accountErr != nil || queryErr != nil || account.Host != "host" {
		return a, "", nil, malformed
	}
	for _, broker := range a.Brokers {
		if !brokerForm.MatchString(broker) {
			return a, "", nil, malformed
		}
	}
	known = slices.Concat(known, []string{"tls", "ssl-ca", "ssl-cert", "ssl-key", "sasl"}, oauthParameters)
	if err := cmp.Or(refuseJavaProperties(query), serverurl.CheckNames("the Kafka URL", query, known...)); err != nil {
		if strings.Contains(parts[4], "@") {
			return a, "", nil, malformed // the name may be part of a password
		}
		return a, "", nil, err
	}
	given, _ := account.User.Password()
	err = a.secure(account.User.Username(), cmp.Or(given, password), query)
	return a, parts[3], query, err
}

func boolean(query url.Values, name string, otherwise bool) (bool, error) {
	text := query.Get(name)
	if text == "" {
		return otherwise, nil
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%s in the Kafka URL must be true or false", name)
	}
	return value, nil
}

// secure uses TLS unless told otherwise whenever there is something to protect, since Kafka cannot offer it.
func (a *Address) secure(user, password string, query url.Values) error {
	hasSecrets := user != "" || wantsOAuth(query) || query.Has("ssl-ca") || query.Has("ssl-cert")
	encrypted, err := boolean(query, "tls", hasSecrets)
	if err != nil {
		return err
	}
	if encrypted {
		a.tls = &tls.Config{MinVersion: tls.VersionTLS12}
		if err := socket.LoadCertificates(a.tls, query); err != nil {
			return err
		}
	}
	if wantsOAuth(query) {
		if a.tokens, err = parseOAuth(user, password, query); err != nil {
			return err
		}
		a.logins = &[]sasl.Mechanism{oauth.Oauth(a.tokens.auth)}
		return nil
	}
	logins, err := loginsOf(user, password, query, encrypted)
	a.logins = &logins
	return err
}

// loginsOf returns the ways to log in that are worth a try, the best first.
func loginsOf(user, password string, query url.Values, encrypted bool) ([]sasl.Mechanism, error) {
	if user == "" && !query.Has("sasl") {
		return nil, nil
	}
	if user == "" || password == "" {
		return nil, errors.New("SASL needs a user in the Kafka URL, and a password there or in PLAINROW_KAFKA_PASSWORD")
	}
	salted := scram.Auth{User: user, Pass: password}
	logins := []sasl.Mechanism{salted.AsSha512Mechanism(), salted.AsSha256Mechanism()}
	// PLAIN shows the password, so without TLS it must be asked for.
	if encrypted || query.Has("sasl") {
		logins = append(logins, plain.Auth{User: user, Pass: password}.AsMechanism())
	}
	if !query.Has("sasl") {
		return logins, nil
	}
	for _, login := range logins {
		if strings.EqualFold(login.Name(), query.Get("sasl")) {
			return []sasl.Mechanism{login}, nil
		}
	}
	return nil, errors.New("sasl in the Kafka URL must be scram-sha-512, scram-sha-256, plain or oauthbearer")
}

// Security is what another kind of client must be told besides the login. mechanism is empty without SASL.
func (a Address) Security() (encrypted bool, mechanism string) {
	if logins := *a.logins; len(logins) > 0 {
		mechanism = logins[0].Name()
	}
	return a.tls != nil, mechanism
}

// Compression is that of the records which are written, and whether the URL names it.
func (a Address) Compression() (name string, isNamed bool) {
	return cmp.Or(a.compression, usualCompression), a.compression != ""
}

// Options are those of any client of the cluster.
func (a Address) Options() []kgo.Opt { return append(a.connection(), kgo.SASL(*a.logins...)) }

func (a Address) connection() []kgo.Opt {
	return []kgo.Opt{
		kgo.SeedBrokers(a.Brokers...),
		kgo.ClientID("plainrow"),
		kgo.DialTLSConfig(a.tls),
		kgo.DisableClientMetrics(),
	}
}
