package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/base/retry"
)

// Cluster is a cluster that has answered. From then on, a lost connection is retried until the run is stopped.
type Cluster struct {
	Address
	ID      string
	brokers int
	// mayHang is false for brokers that are too old to lose the end of a transaction, and to be asked about one.
	mayHang bool
	// producersHidden says that the brokers have refused to tell who has a transaction open.
	producersHidden atomic.Bool

	client *kgo.Client
	admin  *kadm.Client
	log    *slog.Logger
	// timeout is how long a broker may be silent.
	timeout time.Duration
	// graceCtx ends a timeout after the run's context does, so that a stop can still deliver.
	graceCtx context.Context
	cancel   context.CancelFunc
	lostAt   struct {
		sync.Mutex
		time.Time
	}
}

// Connect fails at once if the cluster cannot be reached.
func Connect(ctx context.Context, address Address, timeout time.Duration, log *slog.Logger) (*Cluster, error) {
	c := &Cluster{Address: address, log: log, timeout: timeout}
	metadata, err := address.probe(ctx, timeout)
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w%s", address, err, address.hint(err))
	}
	if address.tokens != nil {
		address.tokens.logTo(log)
	}
	c.ID, c.brokers = metadata.Cluster, len(metadata.Brokers)
	// What this client writes may be repeated, and older brokers want a right of its own for idempotence.
	client, err := kgo.NewClient(c.options(kgo.DisableIdempotentWrite(), kgo.ProducerLinger(0))...)
	if err != nil {
		return nil, err
	}
	c.client, c.admin = client, kadm.NewClient(client)
	c.graceCtx, c.cancel = grace.Context(ctx, timeout)
	if c.mayHang, err = c.describesTransactions(); err != nil {
		c.Close()
		return nil, fmt.Errorf("cannot reach %s: %w", address, err)
	}
	return c, nil
}

// probe tries each way to log in, since a broker hangs up on one that it does not offer, and a user may have only one.
func (a Address) probe(ctx context.Context, timeout time.Duration) (kadm.Metadata, error) {
	var refusal error
	for {
		first := (*a.logins)[:min(1, len(*a.logins))]
		metadata, err := a.metadata(ctx, timeout, first)
		if err == nil {
			*a.logins = first
			return metadata, nil
		}
		if _, refused := errors.AsType[*kerr.Error](err); !refused {
			return metadata, err
		}
		if refusal == nil || errors.Is(err, kerr.SaslAuthenticationFailed) {
			refusal = err
		}
		if len(*a.logins) <= 1 {
			return metadata, refusal
		}
		*a.logins = (*a.logins)[1:]
	}
}

func (a Address) metadata(ctx context.Context, timeout time.Duration, login []sasl.Mechanism) (kadm.Metadata, error) {
	options := append(a.connection(),
		kgo.SASL(login...),
		kgo.RequestRetries(len(a.Brokers)-1),
		kgo.DialTimeout(timeout),
	)
	client, err := kgo.NewClient(options...)
	if err != nil {
		return kadm.Metadata{}, err
	}
	defer client.Close()
	return kadm.NewClient(client).BrokerMetadata(ctx)
}

func (a Address) hint(err error) string {
	if failed, isNetwork := errors.AsType[*net.OpError](err); isNetwork && failed.Op == "dial" {
		return ""
	}
	if _, hasNoToken := errors.AsType[tokenError](err); hasNoToken {
		return ""
	}
	_, refused := errors.AsType[*kerr.Error](err)
	if refused && a.tokens != nil {
		return "; check that the brokers offer OAUTHBEARER, and what they expect of a token's issuer and audience"
	}
	if refused {
		return "; check the user, the password and ?sasl="
	}
	if a.tls != nil {
		return "; give the brokers' authority with ?ssl-ca=FILE, or add ?tls=false if they have no TLS"
	}
	return "; if the brokers need TLS or a login, add ?tls=true or a user"
}

func (c *Cluster) options(more ...kgo.Opt) []kgo.Opt {
	options := append(c.Options(),
		kgo.DialTLSConfig(nil),
		kgo.Dialer(c.dial),
		kgo.RequestRetries(math.MaxInt32),
		kgo.RetryTimeout(0),
		kgo.AlwaysRetryEOF(),
		kgo.MetadataMinAge(250*time.Millisecond),
	)
	return append(options, more...)
}

// dial passes every failure off as a timeout, since the client gives up on a refused connection,
// and retries in silence.
func (c *Cluster) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: c.timeout}
	dial := dialer.DialContext
	if c.tls != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: c.tls}).DialContext
	}
	conn, err := dial(ctx, network, address)
	if err == nil || ctx.Err() != nil {
		return conn, err
	}
	c.lostAt.Lock()
	defer c.lostAt.Unlock()
	if time.Since(c.lostAt.Time) > 10*time.Second {
		c.lostAt.Time = time.Now()
		c.log.Warn("a Kafka broker cannot be reached", "broker", address, "cause", err)
	}
	return nil, &net.OpError{Op: "dial", Net: network, Err: os.ErrDeadlineExceeded}
}

// Close ends all waiting.
func (c *Cluster) Close() {
	c.cancel()
	c.admin.Close()
}

// retry repeats a call while a broker cannot be reached or says that it is not ready.
func (c *Cluster) retry(call func() error) error {
	// A topic that was just made may be unknown for a while. These attempts take about 15 seconds.
	const mostForUnknownTopic = 25
	backoff := retry.New(10*time.Millisecond, time.Second)
	for attempt := 1; ; attempt++ {
		err := call()
		if !isTransient(err) || c.graceCtx.Err() != nil {
			return err
		}
		if errors.Is(err, kerr.UnknownTopicOrPartition) && attempt > mostForUnknownTopic {
			return err
		}
		if err := backoff.Wait(c.graceCtx); err != nil {
			return err
		}
	}
}

func isTransient(err error) bool {
	_, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork || errors.Is(err, io.EOF) || kerr.IsRetriable(err)
}

// Offsets maps topics and partitions to the offset of their next record.
type Offsets map[string]map[int32]int64

// Set adds or replaces an offset.
func (o Offsets) Set(topic string, partition int32, offset int64) {
	if o[topic] == nil {
		o[topic] = map[int32]int64{}
	}
	o[topic][partition] = offset
}

type offsetLister func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error)

func (c *Cluster) offsets(list offsetLister, topics ...string) (Offsets, error) {
	found := Offsets{}
	return found, c.retry(func() error {
		listed, err := list(c.graceCtx, topics...)
		listed.Each(func(o kadm.ListedOffset) { found.Set(o.Topic, o.Partition, o.Offset) })
		return errors.Join(err, listed.Error())
	})
}
