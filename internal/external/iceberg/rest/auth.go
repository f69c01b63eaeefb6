package rest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// authorizer shows the catalog who we are.
type authorizer interface {
	authorize(request *http.Request, body []byte) error
	// renew drops what the catalog has refused in a request, and says whether a second try could differ.
	renew(refused *http.Request) bool
}

func (a *Address) authorizer(ctx context.Context, client *http.Client) (authorizer, error) {
	switch {
	case a.signs():
		return a.newSigner(ctx)
	case a.clientID == "":
		return bearer(a.secret), nil
	case a.secret == "":
		return nil, errors.New("its address has a user, which is an OAuth2 client, but no secret; " +
			"give that in PLAINROW_TO_PASSWORD, or give a token as https://:TOKEN@host")
	}
	return &oauthClient{client: client, config: clientcredentials.Config{
		ClientID:     a.clientID,
		ClientSecret: a.secret,
		TokenURL:     cmp.Or(a.parameters.Get(tokenURLKey), a.base+"/v1/oauth/tokens"),
		Scopes:       strings.Fields(cmp.Or(a.parameters.Get(scopeKey), "catalog")),
		AuthStyle:    oauth2.AuthStyleInParams,
	}}, nil
}

// bearer is a token that never changes. It may be empty.
type bearer string

func (b bearer) authorize(request *http.Request, _ []byte) error {
	if b != "" {
		request.Header.Set("Authorization", "Bearer "+string(b))
	}
	return nil
}

func (bearer) renew(*http.Request) bool { return false }

// oauthClient gets tokens for a client's credentials.
type oauthClient struct {
	config clientcredentials.Config
	client *http.Client

	mutex sync.Mutex
	token *oauth2.Token
}

func (o *oauthClient) authorize(request *http.Request, _ []byte) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if !o.token.Valid() {
		token, err := o.config.Token(context.WithValue(request.Context(), oauth2.HTTPClient, o.client))
		if err != nil {
			return explainToken(err)
		}
		o.token = token
	}
	return bearer(o.token.AccessToken).authorize(request, nil)
}

// explainToken leaves out the body of the answer, which may repeat the secret.
func explainToken(err error) error {
	refusal, isRefusal := errors.AsType[*oauth2.RetrieveError](err)
	if !isRefusal {
		return connectionFailure("cannot get an OAuth2 token", err)
	}
	status := refusal.Response.StatusCode
	text := strings.TrimSpace(fmt.Sprintf("cannot get an OAuth2 token: status %d %s", status, refusal.ErrorCode))
	if isTemporaryStatus(status) {
		return &failure{text: text, isTemporary: true}
	}
	return &failure{text: text + "; check the client's ID and secret, and the parameters scope and " + tokenURLKey}
}

func (o *oauthClient) renew(refused *http.Request) bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.token != nil && refused.Header.Get("Authorization") == "Bearer "+o.token.AccessToken {
		o.token = nil
	}
	return true
}

// signer signs requests as Amazon's services want it.
type signer struct {
	credentials     aws.CredentialsProvider
	service, region string
}

func (a *Address) newSigner(ctx context.Context) (authorizer, error) {
	given := a.parameters
	options := []func(*config.LoadOptions) error{
		config.WithLogger(logging.Nop{}),
		config.WithRegion(cmp.Or(given.Get(signingRegionKey), given.Get(regionKey), given.Get(clientRegionKey))),
	}
	if id := given.Get(keyIDKey); id != "" {
		keys := credentials.NewStaticCredentialsProvider(id, given.Get(secretKeyKey), given.Get(sessionTokenKey))
		options = append(options, config.WithCredentialsProvider(keys))
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, fmt.Errorf("cannot read the AWS settings: %w", err)
	}
	return signer{
		credentials: loaded.Credentials,
		service:     cmp.Or(given.Get(signingNameKey), "execute-api"),
		region:      cmp.Or(loaded.Region, "us-east-1"),
	}, nil
}

func (s signer) authorize(request *http.Request, body []byte) error {
	keys, err := s.credentials.Retrieve(request.Context())
	if err != nil { // which may quote the output of a program that gives keys
		return &failure{isTemporary: true, text: "found no AWS credentials to sign with; " +
			"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give this machine a role"}
	}
	sum := sha256.Sum256(body)
	hash := hex.EncodeToString(sum[:])
	request.Header.Set("X-Amz-Content-Sha256", hash)
	return v4.NewSigner().SignHTTP(request.Context(), keys, request, hash, s.service, s.region, time.Now())
}

func (signer) renew(*http.Request) bool { return false }
