package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/plainrow/plainrow/internal/base/secret"
	"github.com/plainrow/plainrow/internal/base/socket"
)

const (
	oauthBearer     = "oauthbearer"
	extensionPrefix = "oauth-extension."
	// tokenCommandVariable is no parameter of the URL, since a URL may come from a file that must run no command.
	tokenCommandVariable = "PLAINROW_KAFKA_TOKEN_COMMAND"

	endpointTimeout = 30 * time.Second
)

var oauthParameters = []string{"oauth-url", "oauth-scope", "oauth-audience", "oauth-ca", extensionPrefix + "NAME"}

func wantsOAuth(query url.Values) bool {
	for name := range query {
		if strings.HasPrefix(name, "oauth-") {
			return true
		}
	}
	return strings.EqualFold(query.Get("sasl"), oauthBearer)
}

// parseOAuth takes the URL's user and password for a client's ID and secret.
func parseOAuth(user, password string, query url.Values) (t *tokens, err error) {
	if query.Has("sasl") && !strings.EqualFold(query.Get("sasl"), oauthBearer) {
		return nil, errors.New("the oauth- parameters of the Kafka URL go only with sasl=" + oauthBearer)
	}
	t = new(tokens)
	if t.extensions, err = parseExtensions(query); err != nil {
		return nil, err
	}
	if query.Has("oauth-url") {
		t.fetch, err = fromEndpoint(user, password, query)
		return t, err
	}
	command := secret.Command{Option: tokenCommandVariable, Text: os.Getenv(tokenCommandVariable)}
	if !command.IsSet() || query.Has("oauth-scope") || query.Has("oauth-audience") || query.Has("oauth-ca") {
		return nil, errors.New("OAuth needs the token endpoint in the Kafka URL, as in " +
			"kafka://CLIENT_ID@host:9093?oauth-url=https://host/token, " +
			"or only sasl=oauthbearer and a command that prints a token in " + tokenCommandVariable)
	}
	t.fetch = func(ctx context.Context) (string, time.Time, error) {
		token, err := command.Run(ctx)
		return token, claimedExpiry(token), err
	}
	return t, nil
}

// The forms of RFC 7628.
var (
	extensionName  = regexp.MustCompile(`^[A-Za-z]+$`)
	extensionValue = regexp.MustCompile(`^[ -~]+$`)
)

func parseExtensions(query url.Values) (map[string]string, error) {
	extensions := map[string]string{}
	for parameter := range query {
		name, isExtension := strings.CutPrefix(parameter, extensionPrefix)
		if !isExtension {
			continue
		}
		if !extensionName.MatchString(name) || name == "auth" || !extensionValue.MatchString(query.Get(parameter)) {
			return nil, errors.New("an oauth-extension in the Kafka URL needs a name of letters other than auth, " +
				"and a value in ASCII, as in oauth-extension.logicalCluster=lkc-1")
		}
		extensions[name] = query.Get(parameter)
	}
	return extensions, nil
}

func fromEndpoint(clientID, clientSecret string, query url.Values) (fetchToken, error) {
	endpoint, err := url.Parse(query.Get("oauth-url"))
	if err != nil || endpoint.Host == "" || endpoint.User != nil || !strings.HasPrefix(endpoint.Scheme, "http") {
		return nil, errors.New("oauth-url in the Kafka URL must be such as https://host/token, with no user in it")
	}
	if clientID == "" || clientSecret == "" {
		return nil, errors.New("oauth-url needs the client's ID as the user of the Kafka URL, " +
			"and its secret as the password, there or in PLAINROW_KAFKA_PASSWORD")
	}
	client, err := endpointClient(query.Get("oauth-ca"))
	if err != nil {
		return nil, err
	}
	config := &clientcredentials.Config{
		ClientID:     clientID,
		ClientSecret: clientSecret,
		TokenURL:     endpoint.String(),
		Scopes:       strings.Fields(query.Get("oauth-scope")),
	}
	if query.Has("oauth-audience") {
		config.EndpointParams = url.Values{"audience": {query.Get("oauth-audience")}}
	}
	return func(ctx context.Context) (string, time.Time, error) {
		token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
		if err != nil {
			return "", time.Time{}, explainEndpoint(endpoint.Host, err)
		}
		return token.AccessToken, cmp.Or(token.Expiry, claimedExpiry(token.AccessToken)), nil
	}, nil
}

func endpointClient(authority string) (*http.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	if err := socket.LoadCertificates(transport.TLSClientConfig, url.Values{"ssl-ca": {authority}}); err != nil {
		return nil, fmt.Errorf("oauth-ca is read like %w", err)
	}
	// A redirect would take the secret to a place that the user has not named.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, Timeout: endpointTimeout, CheckRedirect: stay}, nil
}

// oauthErrorCode matches such as invalid_client.
var oauthErrorCode = regexp.MustCompile(`^(?:invalid|unauthorized|unsupported|access|temporarily|server)_[a-z_]+$`)

// explainEndpoint leaves out the body of an answer, which may repeat the secret.
func explainEndpoint(host string, err error) error {
	failed := "cannot get an OAuth token from " + host
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		return fmt.Errorf("%s: %w; name its authority's file with oauth-ca", failed, socket.Innermost(err))
	}
	if _, isNetwork := errors.AsType[*url.Error](err); isNetwork {
		return socket.Lost(fmt.Errorf("%s: %w", failed, socket.Innermost(err)))
	}
	refusal, isRefusal := errors.AsType[*oauth2.RetrieveError](err)
	if !isRefusal {
		return socket.Lost(errors.New(failed + ": its answer holds no token; check oauth-url"))
	}
	status := refusal.Response.StatusCode
	failed = strings.TrimSpace(fmt.Sprintf("%s: status %d %s", failed, status,
		oauthErrorCode.FindString(refusal.ErrorCode)))
	if status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
		return socket.Lost(errors.New(failed))
	}
	return errors.New(failed + "; check the client's ID and secret, oauth-url and oauth-scope")
}

// claimedExpiry returns when a JSON Web Token says that it ends, or the zero time for another kind of token.
func claimedExpiry(token string) time.Time {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return time.Time{}
	}
	var claims struct {
		Expiry float64 `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Expiry <= 0 || claims.Expiry > 1<<40 {
		return time.Time{}
	}
	return time.Unix(int64(claims.Expiry), 0)
}
