package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
)

// ErrFenced says that the brokers no longer take this producer's transactions.
var ErrFenced = errors.New("another process of the same --name has taken over, or a transaction outlasted its time; " +
	"what was not committed will be read again")

const neededRights = "a run needs Create, Write and DescribeConfigs on its topics, and on the names that begin with " +
	statePrefix + " those and Read for topics, and Write for transactional ids"

func explain(err error) error {
	is := func(target *kerr.Error) bool { return errors.Is(err, target) }
	switch {
	case is(kerr.ProducerFenced), is(kerr.InvalidProducerEpoch),
		is(kerr.InvalidTxnState), is(kerr.InvalidProducerIDMapping):
		return ErrFenced
	case is(kerr.UnknownTopicID):
		return fmt.Errorf("%w It was most likely deleted; run with --reconfigure to read its tables again", err)
	case is(kerr.GroupAuthorizationFailed):
		return fmt.Errorf("%w; convert needs Read on the group plainrow.<name>", err)
	case is(kerr.TopicAuthorizationFailed), is(kerr.TransactionalIDAuthorizationFailed):
		if !strings.Contains(err.Error(), neededRights) {
			return fmt.Errorf("%w; %s", err, neededRights)
		}
	}
	return err
}

// Failed words an error of writing. It keeps a cancelled context out of the chain,
// where it would pass for a clean stop.
func (c *Cluster) Failed(err error) error {
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("%s did not answer before the stop; what was not committed will be read again", c)
	}
	return fmt.Errorf("cannot write to %s: %w", c, explain(err))
}
