package s3

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// refreshEarly keeps a request from being signed with keys that expire while it is on its way.
const refreshEarly = time.Minute

// Keys sign requests.
type Keys struct {
	ID, Secret, SessionToken string
	// Expires is zero if it is unknown, or never comes.
	Expires time.Time
}

// String keeps the keys out of logs.
func (Keys) String() string { return "(keys)" }

func (k Keys) forSDK() aws.Credentials {
	return aws.Credentials{
		AccessKeyID:     k.ID,
		SecretAccessKey: k.Secret,
		SessionToken:    k.SessionToken,
		CanExpire:       !k.Expires.IsZero(),
		Expires:         k.Expires,
	}
}

// provider returns nil if the SDK is to look for credentials.
func (c Config) provider() aws.CredentialsProvider {
	if c.Refresh != nil {
		refresh := aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
			keys, err := c.Refresh(ctx)
			if err != nil {
				return aws.Credentials{}, refreshError{err}
			}
			return keys.forSDK(), nil
		})
		return aws.NewCredentialsCache(refresh, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = refreshEarly })
	}
	if c.Keys.ID != "" {
		return aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return c.Keys.forSDK(), nil
		})
	}
	return nil
}

// refreshError is a failure of Config.Refresh.
type refreshError struct{ error }

func (e refreshError) Unwrap() error { return e.error }

// credentialsError is a failure to get keys, as opposed to their refusal by the store.
type credentialsError struct{ error }

func (e credentialsError) Unwrap() error { return e.error }

// credentials marks the failures of a provider.
type credentials struct{ provider aws.CredentialsProvider }

func (c *credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	if c.provider == nil {
		return aws.Credentials{}, credentialsError{errors.New("there are none")}
	}
	keys, err := c.provider.Retrieve(ctx)
	if err != nil {
		return aws.Credentials{}, credentialsError{err}
	}
	return keys, nil
}

// renew drops keys that have expired, and reports whether it got others.
func (c *credentials) renew(ctx context.Context) (bool, error) {
	cache, ok := c.provider.(*aws.CredentialsCache)
	if !ok {
		return false, nil
	}
	old, err := c.Retrieve(ctx)
	if err != nil {
		return false, err
	}
	cache.Invalidate()
	fresh, err := c.Retrieve(ctx)
	if err != nil {
		return false, err
	}
	// Another request may have renewed them just before, so keys that can expire count as new.
	return fresh.CanExpire || fresh.SessionToken != old.SessionToken, nil
}
