// Package registry is a client of schema registries that have Confluent's API.
package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/base/serverurl"
	"github.com/plainrow/plainrow/internal/base/socket"
)

// Registry is one registry.
type Registry struct {
	client *sr.Client
	// apicurio is for Apicurio's own API. It is nil unless the address is that of Apicurio's Confluent API.
	apicurio *sr.Client
	// Address has no password.
	Address string

	timeout time.Duration
	log     *slog.Logger
}

// New connects to nothing yet. Its errors never quote the URL, which may hold a password.
func New(text string, timeout time.Duration, log *slog.Logger) (*Registry, error) {
	u, err := url.Parse(text)
	if err != nil || !isRegistryURL(u) {
		return nil, errors.New("--schema-registry takes a URL such as https://user:password@host:8081; " +
			"percent-encode a password's punctuation")
	}
	query, err := serverurl.Parameters("--schema-registry", u.RawQuery, "ssl-ca", "ssl-cert", "ssl-key")
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	if err := socket.LoadCertificates(transport.TLSClientConfig, query); err != nil {
		return nil, fmt.Errorf("--schema-registry: %w", err)
	}
	httpClient := &http.Client{Transport: transport, Timeout: timeout}
	options := []sr.ClientOpt{sr.HTTPClient(httpClient), sr.UserAgent("plainrow")}
	if password, given := u.User.Password(); given {
		options = append(options, sr.BasicAuth(u.User.Username(), password))
	}
	u.User, u.RawQuery = nil, ""
	r := &Registry{Address: strings.TrimRight(u.String(), "/"), timeout: timeout, log: log}
	if r.client, err = sr.NewClient(append(options, sr.URLs(r.Address))...); err != nil {
		return nil, err
	}
	if root, _, isApicurio := strings.Cut(r.Address, "/apis/ccompat/"); isApicurio {
		r.apicurio, err = sr.NewClient(append(options, sr.URLs(root+"/apis/registry/v2"), sr.PreReq(acceptAll))...)
	}
	return r, err
}

func acceptAll(request *http.Request) error {
	request.Header.Set("Accept", "*/*")
	return nil
}

func isRegistryURL(u *url.URL) bool {
	isHTTP := u.Scheme == "http" || u.Scheme == "https"
	// Punctuation in a password ends the host early, and leaves the @ in what follows.
	passwordLeaks := strings.Contains(u.Path+u.RawQuery+u.Fragment, "@")
	return isHTTP && u.Host != "" && !passwordLeaks
}

// Reach fails if the registry does not answer, or does not know the user.
func (r *Registry) Reach(ctx context.Context) error {
	if _, err := r.client.Subjects(ctx); err != nil {
		return fmt.Errorf("cannot reach the schema registry %s: %w", r.Address, err)
	}
	return nil
}

// Client is for readers of what was written.
func (r *Registry) Client() *sr.Client { return r.client }

// Register tries until the registry takes the schema or refuses it.
func (r *Registry) Register(ctx context.Context, subject string, schema sr.Schema) (id int, err error) {
	err = r.retry(ctx, func() (err error) {
		id, err = r.client.RegisterSchema(ctx, subject, schema, -1, -1)
		return err
	})
	return id, err
}

// retry asks until the registry answers or refuses.
func (r *Registry) retry(ctx context.Context, ask func() error) error {
	longest := r.timeout / 2
	backoff := retry.New(min(100*time.Millisecond, longest), longest)
	for {
		err := ask()
		if err == nil || isRefusal(err) || ctx.Err() != nil {
			return err
		}
		r.log.Warn("the schema registry does not answer", "cause", err)
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}

func isRefusal(err error) bool {
	status := StatusOf(err)
	return status != 0 && status < http.StatusInternalServerError && status != http.StatusTooManyRequests
}

// StatusOf returns 0 unless the error is the registry's answer.
func StatusOf(err error) int {
	if answer, answered := errors.AsType[*sr.ResponseError](err); answered {
		return answer.StatusCode
	}
	return 0
}
