package rest

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/base/serverurl"
	"github.com/plainrow/plainrow/internal/external/s3"
)

// The parameters of an address. They have Iceberg's own names, which a catalog's settings use too.
const (
	warehouseKey     = "warehouse"
	prefixKey        = "prefix"
	scopeKey         = "scope"
	tokenURLKey      = "oauth2-server-uri"
	signsKey         = "rest.sigv4-enabled"
	signingNameKey   = "rest.signing-name"
	signingRegionKey = "rest.signing-region"
	endpointKey      = "s3.endpoint"
	regionKey        = "s3.region"
	clientRegionKey  = "client.region"
	pathStyleKey     = "s3.path-style-access"
	keyIDKey         = "s3.access-key-id"
	secretKeyKey     = "s3.secret-access-key"
	sessionTokenKey  = "s3.session-token"
	// headerPrefix and a name give a header of each request.
	headerPrefix = "header."
)

func parameterNames() []string {
	return []string{
		warehouseKey, prefixKey, scopeKey, tokenURLKey, signsKey, signingNameKey, signingRegionKey,
		endpointKey, regionKey, clientRegionKey, pathStyleKey, keyIDKey, secretKeyKey, sessionTokenKey,
		"ssl-ca", "ssl-cert", "ssl-key",
	}
}

// Address is that of a REST catalog.
type Address struct {
	// base has no user, no parameters and no /v1.
	base       string
	clientID   string
	secret     string
	parameters url.Values
}

// Parse takes the secret for an address without a password. Its errors quote no value, as any might be a secret.
func Parse(text, secret string) (*Address, error) {
	parsed, err := url.Parse(text)
	// An @ further on shows a password that has ended the host's name too early.
	if err != nil || parsed.Hostname() == "" || strings.Contains(text, "#") || hasStrayAt(parsed) {
		return nil, errors.New("the address of the Iceberg catalog is not a URL; " +
			"write it as https://host/path?warehouse=NAME, and percent-encode punctuation in a secret")
	}
	parameters, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return nil, errors.New("the parameters of the Iceberg catalog cannot be read; percent-encode % and ; in them")
	}
	path := strings.TrimSuffix(strings.TrimRight(parsed.EscapedPath(), "/"), "/v1")
	root := url.URL{Scheme: parsed.Scheme, Host: parsed.Host}
	a := &Address{base: root.String() + path, clientID: parsed.User.Username(), secret: secret, parameters: parameters}
	if password, _ := parsed.User.Password(); password != "" {
		a.secret = password
	}
	if err := a.checkNames(); err != nil {
		return nil, err
	}
	if err := a.checkValues(); err != nil {
		return nil, err
	}
	return a, nil
}

func hasStrayAt(parsed *url.URL) bool {
	firstName, _, _ := strings.Cut(parsed.RawQuery, "=")
	return strings.Contains(parsed.EscapedPath()+firstName, "@")
}

func (a *Address) checkNames() error {
	for _, name := range slices.Sorted(maps.Keys(a.parameters)) {
		switch {
		case name == "token":
			return errors.New("give the token of the Iceberg catalog in PLAINROW_TO_PASSWORD, " +
				"or as https://:TOKEN@host")
		case name == "credential":
			return errors.New("give the credential of the Iceberg catalog as https://CLIENT_ID@host, " +
				"with its secret in PLAINROW_TO_PASSWORD")
		case !slices.Contains(parameterNames(), name) && !strings.HasPrefix(name, headerPrefix):
			if nearest := serverurl.Nearest(name, parameterNames()); nearest != "" {
				return fmt.Errorf("an Iceberg catalog has no parameter %q; did you mean %s?", name, nearest)
			}
			return fmt.Errorf("an Iceberg catalog has no parameter %q; it has %s and %sNAME",
				name, strings.Join(parameterNames(), ", "), headerPrefix)
		case len(a.parameters[name]) > 1:
			return fmt.Errorf("the parameter %q of the Iceberg catalog is given twice", name)
		}
	}
	return nil
}

func (a *Address) checkValues() error {
	given := a.parameters
	for _, name := range []string{signsKey, pathStyleKey} {
		if _, err := strconv.ParseBool(given.Get(name)); given.Has(name) && err != nil {
			return fmt.Errorf("the parameter %s must be true or false", name)
		}
	}
	if given.Has(endpointKey) {
		if err := s3.CheckEndpoint(given.Get(endpointKey)); err != nil {
			return err
		}
	}
	if (given.Get(keyIDKey) == "") != (given.Get(secretKeyKey) == "") {
		return fmt.Errorf("give both %s and %s, or neither", keyIDKey, secretKeyKey)
	}
	if given.Has(tokenURLKey) {
		parsed, err := url.Parse(given.Get(tokenURLKey))
		if err != nil || parsed.Host == "" || parsed.User != nil {
			return fmt.Errorf("the parameter %s must be a URL with no user in it", tokenURLKey)
		}
	}
	if a.clientID == "" && (given.Has(tokenURLKey) || given.Has(scopeKey)) {
		return fmt.Errorf("%s and %s need an OAuth2 client; write https://CLIENT_ID@host", scopeKey, tokenURLKey)
	}
	if a.clientID != "" && a.signs() {
		return errors.New("an Iceberg catalog takes an OAuth2 client or Amazon's signature, not both")
	}
	return nil
}

func (a *Address) signs() bool {
	if !a.parameters.Has(signsKey) {
		return a.parameters.Has(signingNameKey)
	}
	signs, _ := strconv.ParseBool(a.parameters.Get(signsKey))
	return signs
}

// String has only what says which catalog it is, and so no secret.
func (a *Address) String() string {
	shown := url.Values{}
	for _, name := range []string{warehouseKey, prefixKey} {
		if value := a.parameters.Get(name); value != "" {
			shown.Set(name, value)
		}
	}
	if len(shown) == 0 {
		return a.base
	}
	return a.base + "?" + strings.NewReplacer("%2F", "/", "%3A", ":").Replace(shown.Encode())
}
