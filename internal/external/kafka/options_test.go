package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plainrow/plainrow/internal/base/socket"
)

func TestOptionsOfADestination(t *testing.T) {
	t.Setenv(tokenCommandVariable, "")
	for rest, want := range map[string]string{
		"h?topic.Retention.ms=1&compression=LZ4":                "map[retention.ms:1] lz4 false ",
		"h?topic.unclean.leader.election.enable=false":          "snappy",
		"id:hunter2@h?oauth-url=https://idp/token":              "true OAUTHBEARER",
		"h?topic.unclean.leader.election.enable=TRUE":           "lose committed records",
		"h?topic.message.format.version=0.10.0":                 "transactions",
		"h?topic.retention.ms=":                                 "as in topic.retention.ms=",
		"h?topic.replication.factor=3":                          "use replicas",
		"h?compression=brotli":                                  "none, gzip, snappy, lz4 or zstd",
		"h?comression=gzip":                                     `"comression"; did you mean compression?`,
		"h?security.protocol=SSL":                               "use tls=true",
		"h?tls=true&tls=false":                                  "twice",
		"u:1?hunter2=x@h":                                       "percent-encode",
		"h?sasl=oauthbearer":                                    tokenCommandVariable,
		"id@h?oauth-url=https://idp/token":                      "PLAINROW_KAFKA_PASSWORD",
		"id:s@h?oauth-url=https://id:hunter2%40idp/token":       "no user in it",
		"id:s@h?oauth-url=https://idp/token&sasl=plain":         "only with sasl=oauthbearer",
		"id:s@h?oauth-url=https://idp&oauth-extension.a=%01b=c": "in ASCII",
	} {
		d, err := ParseDestination("kafka://"+rest, "")
		got := fmt.Sprint(err)
		if err == nil {
			compression, _ := d.Compression()
			encrypted, mechanism := d.Security()
			got = fmt.Sprint(d.NewTopic.Settings, " ", compression, " ", encrypted, " ", mechanism)
		}
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s gives %s", rest, got)
		}
	}
}

func TestTokensAreRenewedBeforeTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fetched := 0
		var failure error
		source := &tokens{fetch: func(context.Context) (string, time.Time, error) {
			fetched++
			return fmt.Sprint("token", fetched), time.Now().Add(time.Hour), failure
		}}
		expect := func(after time.Duration, want string, isRetried bool) {
			t.Helper()
			time.Sleep(after)
			got, err := source.get(t.Context())
			if got != want || (err == nil) != (want != "") || errors.Is(err, io.EOF) != isRetried {
				t.Fatalf("got %q and %v, want %q", got, err, want)
			}
		}
		expect(0, "token1", false)
		expect(25*time.Minute, "token1", false)
		expect(10*time.Minute, "token2", false)
		failure = socket.Lost(errors.New("down"))
		expect(59*time.Minute, "token2", false)
		expect(45*time.Second, "", true)
		failure = errors.New("revoked")
		expect(time.Minute, "", false)
		failure = nil
		expect(time.Minute, "token6", false)
	})
}

func FuzzClaimedExpiry(f *testing.F) {
	f.Add("e30.eyJleHAiOjF9.")
	f.Fuzz(func(t *testing.T, token string) {
		if expiry := claimedExpiry(token); !expiry.IsZero() && expiry.Unix() < 0 {
			t.Errorf("%s gives %s", token, expiry)
		}
	})
}
