package kafka

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/plainrow/plainrow/internal/base/socket"
)

// fetchToken gives the zero time if it cannot tell when the token expires.
type fetchToken func(context.Context) (token string, expiry time.Time, err error)

const (
	// leastLife is what a token must have left to be used again. A broker ends a session with its token,
	// and refuses a client that then logs in twice within a second.
	leastLife = 30 * time.Second
	// unknownUse lets the logins of one moment share a token that does not say how long it lasts.
	unknownUse = 10 * time.Second
	// retryPause spares an endpoint that has just failed the logins of all other connections.
	retryPause = time.Second
)

// tokens keeps the OAuth token that all connections to a cluster log in with.
// The client logs in again by itself before a broker ends a session.
type tokens struct {
	fetch      fetchToken
	extensions map[string]string

	mutex sync.Mutex
	// log is nil until the cluster has answered.
	log *slog.Logger
	// The next login after renewAt asks for a new token. If that fails, the old one serves until lastUse.
	token            string
	renewAt, lastUse time.Time
	// failure is that of the last fetch.
	failure error
}

func (t *tokens) logTo(log *slog.Logger) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.log = log
}

func (t *tokens) auth(ctx context.Context) (oauth.Auth, error) {
	token, err := t.get(ctx)
	return oauth.Auth{Token: token, Extensions: t.extensions}, err
}

func (t *tokens) get(ctx context.Context) (string, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !time.Now().Before(t.renewAt) {
		t.renew(ctx)
	}
	if t.failure != nil && !time.Now().Before(t.lastUse) {
		return "", tokenError{t.failure}
	}
	return t.token, nil
}

// renew comes due after half of a token's use, so that the other half can outlast a failure of the endpoint.
func (t *tokens) renew(ctx context.Context) {
	token, expiry, err := t.fetch(ctx)
	now := time.Now()
	t.failure = err
	if err != nil {
		t.renewAt = now.Add(retryPause)
		if t.log != nil && ctx.Err() == nil {
			t.log.Warn("the token for Kafka cannot be renewed", "cause", err)
		}
		return
	}
	t.token, t.lastUse = token, expiry.Add(-leastLife)
	if expiry.IsZero() {
		t.lastUse = now.Add(unknownUse)
	}
	t.renewAt = now.Add(t.lastUse.Sub(now) / 2)
}

// tokenError is a login that has no token.
type tokenError struct{ cause error }

func (e tokenError) Error() string { return e.cause.Error() }

// Is passes a failure that time may cure off as a closed connection, which the client tries again.
func (e tokenError) Is(target error) bool { return target == io.EOF && socket.IsLost(e.cause) }
