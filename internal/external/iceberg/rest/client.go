package rest

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/base/printable"
	"github.com/plainrow/plainrow/internal/base/socket"
)

const (
	largestAnswer  = 256 << 20
	longestMessage = 500
	// statusTokenExpired is Iceberg's own.
	statusTokenExpired = 419
)

// client sends requests to one catalog.
type client struct {
	address    *Address
	http       *http.Client
	authorizer authorizer
	header     http.Header
	timeout    time.Duration
}

func newClient(ctx context.Context, a *Address, timeout time.Duration) (*client, error) {
	certificates := &tls.Config{MinVersion: tls.VersionTLS12}
	if err := socket.LoadCertificates(certificates, a.parameters); err != nil {
		return nil, err
	}
	web := &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			TLSClientConfig:     certificates,
			IdleConnTimeout:     time.Minute,
			MaxIdleConnsPerHost: 8,
		},
		// A redirect could take a secret elsewhere, or turn a commit into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	authorizer, err := a.authorizer(ctx, web)
	return &client{address: a, http: web, authorizer: authorizer, header: a.header(), timeout: timeout}, err
}

func (a *Address) header() http.Header {
	header := http.Header{"Accept": {"application/json"}, "User-Agent": {"plainrow"}}
	if a.parameters.Get(keyIDKey) == "" {
		header.Set("X-Iceberg-Access-Delegation", "vended-credentials")
	}
	for parameter := range a.parameters {
		name, isHeader := strings.CutPrefix(parameter, headerPrefix)
		if !isHeader {
			continue
		}
		header.Del(name)
		if value := a.parameters.Get(parameter); value != "" {
			header.Set(name, value)
		}
	}
	return header
}

// failure hides its cause, so that a catalog's broken pipe is never taken for that of our output.
type failure struct {
	text string
	// status and kind are those of the catalog's answer, if there was one.
	status int
	kind   string
	// isTemporary also means that the request may have taken effect, or may still do so.
	isTemporary bool
}

func (f *failure) Error() string { return f.text }

func isTemporary(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.isTemporary
}

func hasStatus(err error, status int) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.status == status
}

// isMissing tells the catalog's word that it has no such table from a gateway's 404, and from a wrong warehouse.
func isMissing(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.status == http.StatusNotFound && f.kind != "" &&
		!strings.Contains(strings.ToLower(f.kind), "warehouse")
}

func isTemporaryStatus(status int) bool {
	return status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}

func connectionFailure(action string, err error) *failure {
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		return &failure{text: fmt.Sprintf("%s: %v; name its certificate in ssl-ca", action, socket.Innermost(err))}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return &failure{text: action + ": no answer within --timeout", isTemporary: true}
	}
	return &failure{text: fmt.Sprintf("%s: %v", action, socket.Innermost(err)), isTemporary: true}
}

// call sends a request once, or twice if its token had expired. Without a question it is a GET.
// The path follows /v1/. The answer may be nil.
func (c *client) call(ctx context.Context, path string, question, answer any) (err error) {
	var body []byte
	if question != nil {
		if body, err = json.Marshal(question); err != nil {
			return err
		}
	}
	request, err := c.exchange(ctx, path, body, answer)
	isRefused := hasStatus(err, http.StatusUnauthorized) || hasStatus(err, statusTokenExpired)
	if isRefused && c.authorizer.renew(request) {
		request, err = c.exchange(ctx, path, body, answer)
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	if f, ok := errors.AsType[*failure](err); ok {
		f.text = c.withoutSecrets(f.text, request)
	}
	return err
}

func (c *client) exchange(ctx context.Context, path string, body []byte, answer any) (*http.Request, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, c.address.base+"/v1/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = c.header.Clone()
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if err := c.authorizer.authorize(request, body); err != nil {
		return request, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return request, connectionFailure("cannot reach the catalog at "+request.URL.Host, err)
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(io.LimitReader(response.Body, largestAnswer))
	if err != nil {
		return request, connectionFailure("lost the answer of the catalog at "+request.URL.Host, err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return request, refusal(response, c.withoutSecrets(string(content), request))
	}
	if answer != nil && json.Unmarshal(content, answer) != nil {
		return request, &failure{text: "the answer is not that of an Iceberg REST catalog", isTemporary: true}
	}
	return request, nil
}

func refusal(response *http.Response, content string) *failure {
	var answer struct {
		Error   struct{ Message, Type string }
		Message string // Amazon's
	}
	_ = json.Unmarshal([]byte(content), &answer) // a gateway answers in other ways
	status := response.StatusCode
	text := strings.TrimSpace(fmt.Sprintf("the catalog answered %d %s", status, http.StatusText(status)))
	if message := answer.Error.Message + answer.Message; message != "" {
		text += ": " + printable.Text(strings.ToValidUTF8(message[:min(len(message), longestMessage)], ""))
	}
	if target, err := response.Location(); err == nil {
		text += "; plainrow follows no redirect, so use the address at " + target.Scheme + "://" + target.Host
	}
	if status == http.StatusUnauthorized || status == http.StatusForbidden || status == statusTokenExpired {
		text += "; check the credentials for the catalog, and their rights"
	}
	return &failure{text: text, status: status, kind: answer.Error.Type, isTemporary: isTemporaryStatus(status)}
}

// withoutSecrets is for text from a server, which may repeat what it was sent.
func (c *client) withoutSecrets(text string, request *http.Request) string {
	const shortest = 4 // anything shorter would match by chance
	_, token, _ := strings.Cut(request.Header.Get("Authorization"), "Bearer ")
	secrets := []string{token, c.address.secret, request.Header.Get("X-Amz-Security-Token")}
	for _, secret := range secrets {
		if len(secret) >= shortest {
			text = strings.NewReplacer(secret, "***", url.QueryEscape(secret), "***").Replace(text)
		}
	}
	return text
}
