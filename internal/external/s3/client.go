// Package s3 is a thin client of Amazon S3 and of the stores that are compatible with it.
//
// A call tries a request a few times and then fails. Retryable tells the caller whether to go on trying.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
)

const (
	defaultTimeout = 30 * time.Second
	// defaultRegion suits most compatible stores. Amazon answers it with the right one.
	defaultRegion = "us-east-1"
)

// Config overrides the usual settings: the AWS_* variables, the profile and the machine's role.
// Its zero value overrides nothing.
type Config struct {
	// Endpoint is the URL of a compatible store.
	Endpoint string
	Region   string
	// PathStyle puts the bucket in the path, not in the host's name. If nil, that is done where there is an endpoint.
	PathStyle *bool
	// Keys are used if they have an ID.
	Keys Keys
	// Refresh is used in place of Keys. It is called for the first request, shortly before its keys expire,
	// and after the store has said that they have.
	Refresh func(context.Context) (Keys, error)
	// Timeout is how long a connection may be silent.
	Timeout time.Duration
}

// Client may be used by many goroutines.
type Client struct {
	api         *sdk.Client
	credentials *credentials
	timeout     time.Duration
	// regions has the region of each bucket that has turned out to lie elsewhere.
	regions sync.Map
}

// New reads the settings. It asks no server.
func New(ctx context.Context, c Config) (*Client, error) {
	loaded, err := config.LoadDefaultConfig(ctx, c.loadOptions()...)
	if err != nil {
		return nil, fmt.Errorf("cannot read the AWS settings: %w; check AWS_PROFILE and the files in ~/.aws", err)
	}
	client := &Client{credentials: &credentials{loaded.Credentials}, timeout: cmp.Or(c.Timeout, defaultTimeout)}
	client.api = sdk.NewFromConfig(loaded, func(o *sdk.Options) {
		if c.Endpoint != "" {
			o.BaseEndpoint = &c.Endpoint
		}
		o.UsePathStyle = o.BaseEndpoint != nil
		if c.PathStyle != nil {
			o.UsePathStyle = *c.PathStyle
		}
		o.Region = cmp.Or(o.Region, defaultRegion)
		o.Credentials = client.credentials
		o.HTTPClient = withTimeout(loaded.HTTPClient, client.timeout)
		o.Retryer = quickRetries()
	})
	if endpoint := client.Endpoint(); endpoint != "" {
		if err := CheckEndpoint(endpoint); err != nil {
			return nil, err
		}
	}
	return client, nil
}

func (c Config) loadOptions() []func(*config.LoadOptions) error {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(c.Region),
		config.WithHTTPClient(awshttp.NewBuildableClient()),
		config.WithLogger(logging.Nop{}),
		// Many compatible stores refuse the checksums that the SDK would add, or store them as part of the object.
		config.WithRequestChecksumCalculation(aws.RequestChecksumCalculationWhenRequired),
		config.WithResponseChecksumValidation(aws.ResponseChecksumValidationWhenRequired),
	}
	if provider := c.provider(); provider != nil {
		options = append(options, config.WithCredentialsProvider(provider))
	}
	return options
}

// quickRetries rides out a dropped connection, and leaves longer waits to the caller.
func quickRetries() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = 3
		o.MaxBackoff = 200 * time.Millisecond
		o.RateLimiter = ratelimit.None
	})
}

// CheckEndpoint refuses what cannot be the URL of a store. It does not quote it, since it may hold a password.
func CheckEndpoint(endpoint string) error {
	parsed, err := url.Parse(endpoint)
	switch {
	case err != nil, parsed.Scheme != "http" && parsed.Scheme != "https", parsed.Host == "", parsed.RawQuery != "":
		return errors.New("the endpoint for S3 is not a URL; write it as https://host:port")
	case parsed.User != nil:
		return errors.New("the endpoint for S3 holds a user; give keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	return nil
}

// Endpoint is the one in use, from wherever it was set. It is empty for Amazon's own.
func (c *Client) Endpoint() string { return aws.ToString(c.api.Options().BaseEndpoint) }

// option adjusts one request.
type option = func(*sdk.Options)

// send makes a request in the bucket's region, and explains its failure. The action completes "cannot ...".
func (c *Client) send(ctx context.Context, action string, at Location, request func(option) error) error {
	region := c.region(at.Bucket)
	err := request(func(o *sdk.Options) { o.Region = region })
	if actual := regionOf(err); actual != "" && actual != region {
		c.regions.Store(at.Bucket, actual)
		err = request(func(o *sdk.Options) { o.Region = actual })
	}
	return c.explain(ctx, action, at, err)
}

func (c *Client) region(bucket string) string {
	if region, ok := c.regions.Load(bucket); ok {
		return region.(string)
	}
	return c.api.Options().Region
}
