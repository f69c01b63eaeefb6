package s3

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
)

// withTimeout makes a request fail once its connection has been silent, however long the whole takes.
// The SDK's client is kept, since it knows of proxies and of AWS_CA_BUNDLE.
func withTimeout(client aws.HTTPClient, timeout time.Duration) aws.HTTPClient {
	buildable, ok := client.(*awshttp.BuildableClient)
	if !ok {
		buildable = awshttp.NewBuildableClient()
	}
	return buildable.WithTransportOptions(func(transport *http.Transport) {
		dialer := net.Dialer{Timeout: timeout}
		transport.IdleConnTimeout = timeout / 2
		transport.MaxIdleConnsPerHost = 32
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return timedConn{conn, timeout}, nil
		}
	}).Freeze()
}

// timedConn moves both deadlines with each call, since HTTP waits for the answer while it still sends the request.
type timedConn struct {
	net.Conn
	timeout time.Duration
}

func (c timedConn) Read(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // a closed connection fails the read anyway
	return c.Conn.Read(data)
}

func (c timedConn) Write(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // a closed connection fails the write anyway
	return c.Conn.Write(data)
}
