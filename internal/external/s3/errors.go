package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/plainrow/plainrow/internal/base/socket"
)

var (
	// ErrCondition says that a Condition did not hold, and that nothing was written.
	ErrCondition = errors.New("another writer was first")
	// ErrConflict says that a conditional write has met another one, and may be tried again.
	ErrConflict = errors.New("another write was under way")
	// ErrUnsupported says that the store lacks what a request needs, such as conditions.
	ErrUnsupported = errors.New("the store does not support this request")
)

// failure hides the SDK's error, so that a store's broken pipe is never taken for that of our output.
type failure struct {
	text string
	// kind is what errors.Is finds, or nil.
	kind      error
	retryable bool
}

func (f *failure) Error() string { return f.text }

func (f *failure) Unwrap() error { return f.kind }

// Retryable reports whether a call may succeed later with nothing changed on our side. A write that has failed
// in this way may have taken effect, or may still do so.
func Retryable(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.retryable
}

// explain names the cause and the fix. Errors may match fs.ErrNotExist, fs.ErrPermission or one of ours.
func (c *Client) explain(ctx context.Context, action string, at Location, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	f := c.classify(ctx, err)
	f.text = fmt.Sprintf("cannot %s %s: %s", action, at, f.text)
	return f
}

func (c *Client) classify(ctx context.Context, err error) *failure {
	if cause, ok := errors.AsType[credentialsError](err); ok {
		return noCredentials(cause.error)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return &failure{text: cause.Error()} // the local file that is being sent
	}
	if status := statusOf(err); status >= http.StatusMultipleChoices || isAnswer(err) {
		return c.refused(ctx, status, err)
	}
	return c.unanswered(err)
}

func noCredentials(cause error) *failure {
	const fix = "; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give this machine a role"
	if refresh, ok := errors.AsType[refreshError](cause); ok {
		return &failure{text: "cannot get keys for the store: " + refresh.Error(), kind: refresh.error, retryable: true}
	}
	if _, ok := errors.AsType[*processcreds.ProviderError](cause); ok {
		// The SDK quotes the program's output, which may hold the keys.
		return &failure{text: "the profile's credential_process gave no keys; run it to see why", retryable: true}
	}
	return &failure{text: fmt.Sprintf("found no AWS credentials (%v)%s", socket.Innermost(cause), fix), retryable: true}
}

// unanswered explains a request that got no answer, or only a part of one.
func (c *Client) unanswered(err error) *failure {
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &failure{text: cause.Error() + "; name the file of the store's authority in AWS_CA_BUNDLE"}
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return &failure{text: "the store does not speak TLS; begin its endpoint with http://"}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return &failure{text: fmt.Sprintf("the store was silent for %s", c.timeout), retryable: true}
	}
	_, sending := errors.AsType[*smithyhttp.RequestSendError](err)
	_, network := errors.AsType[net.Error](err)
	if !sending && !network && statusOf(err) == 0 && !errors.Is(err, io.ErrUnexpectedEOF) {
		return &failure{text: socket.Innermost(err).Error()}
	}
	store := "Amazon S3"
	if c.Endpoint() != "" {
		store = c.Endpoint()
	}
	text := fmt.Sprintf("no answer from %s: %v; check the endpoint, and that the store is up",
		store, socket.Innermost(err))
	return &failure{text: text, retryable: true}
}

// refused explains an answer of the store. The answer to a HEAD request has only a status.
func (c *Client) refused(ctx context.Context, status int, err error) *failure {
	code, said := "", http.StatusText(status)
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		code = answer.ErrorCode()
		said = strings.TrimRight(code+": "+answer.ErrorMessage(), ":. ")
	}
	switch code {
	case "NoSuchBucket":
		return &failure{text: "there is no such bucket; create it, or check its name and the endpoint"}
	case "NoSuchKey", "NotFound":
		return &failure{text: "there is no such object", kind: fs.ErrNotExist}
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken":
		text := "the store does not accept the keys (" + code + "); check AWS_ACCESS_KEY_ID, " +
			"AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or the profile"
		return &failure{text: text, kind: fs.ErrPermission}
	case "ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired":
		renewed, err := c.credentials.renew(ctx)
		text := "the keys have expired; get new ones, or use a role or a profile that renews them"
		return &failure{text: text, retryable: renewed || err != nil}
	case "RequestTimeTooSkewed":
		return &failure{text: "this machine's clock differs from the store's; set it right", retryable: true}
	case "PermanentRedirect", "AuthorizationHeaderMalformed":
		return &failure{text: said + "; set the bucket's region in AWS_REGION"}
	case "ConditionalRequestConflict":
		return &failure{text: said, kind: ErrConflict, retryable: true}
	case "OperationAborted", "RequestTimeout", "IncompleteBody", "NoSuchUpload", "InternalError", "SlowDown":
		return &failure{text: said, retryable: true}
	}
	switch status {
	case http.StatusPreconditionFailed:
		return &failure{text: ErrCondition.Error(), kind: ErrCondition}
	case http.StatusNotImplemented:
		return &failure{text: said, kind: ErrUnsupported}
	case http.StatusForbidden, http.StatusUnauthorized:
		text := said + "; allow s3:ListBucket on the bucket, and s3:GetObject, s3:PutObject, s3:DeleteObject " +
			"and s3:AbortMultipartUpload under the prefix"
		return &failure{text: text, kind: fs.ErrPermission}
	}
	busy := status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	return &failure{text: said, retryable: busy || status >= http.StatusInternalServerError}
}

func isAnswer(err error) bool {
	_, ok := errors.AsType[smithy.APIError](err)
	return ok
}

// responseOf returns nil if there was none.
func responseOf(err error) *http.Response {
	answer, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || answer.Response == nil {
		return nil
	}
	return answer.Response.Response
}

func statusOf(err error) int {
	if response := responseOf(err); response != nil {
		return response.StatusCode
	}
	return 0
}

// regionOf returns where the bucket lies, if a request was refused for going to another region.
func regionOf(err error) string {
	switch statusOf(err) {
	case http.StatusMovedPermanently, http.StatusBadRequest:
		return responseOf(err).Header.Get("X-Amz-Bucket-Region")
	}
	return ""
}
