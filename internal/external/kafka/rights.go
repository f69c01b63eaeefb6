package kafka

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// These ask the brokers what a run would be allowed, and change nothing.

// CheckTransactionalID fails if the user may not write with an id.
func (c *Cluster) CheckTransactionalID(id string) error {
	// The right is checked first. The request is then refused for its producer id, which nobody has.
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID = id, math.MaxInt64
	err := c.retry(func() error {
		response, err := request.RequestWith(c.graceCtx, c.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	if errors.Is(err, kerr.TransactionalIDAuthorizationFailed) {
		return fmt.Errorf("the user lacks Write on the transactional id %s; grant it on the ids that begin with %s",
			id, statePrefix)
	}
	if _, answered := errors.AsType[*kerr.Error](err); answered {
		return nil
	}
	return err
}

// CheckLedgers returns why a run could not keep the given topics of its own, such as the state's.
func (c *Cluster) CheckLedgers(topics []string) (refusals []error, err error) {
	return c.checkRights(topics, c.ledgerSpec(), kmsg.ACLOperationRead, kmsg.ACLOperationWrite)
}

// CheckOutput returns why a run could not make or write the given topics.
func (c *Cluster) CheckOutput(topics []string, like NewTopic) (refusals []error, err error) {
	return c.checkRights(topics, like.spec(), kmsg.ACLOperationWrite)
}

var rightNames = map[kmsg.ACLOperation]string{kmsg.ACLOperationRead: "Read", kmsg.ACLOperationWrite: "Write"}

func (c *Cluster) checkRights(topics []string, spec topicSpec, needs ...kmsg.ACLOperation) (refusals []error, _ error) {
	described, err := c.describeTopics(topics, true)
	if err != nil {
		return nil, err
	}
	var absent []string
	for _, name := range topics {
		if described[name].ErrorCode == kerr.UnknownTopicOrPartition.Code {
			absent = append(absent, name)
		}
	}
	trials, err := c.createTopics(c.admin.ValidateCreateTopics, spec, absent...)
	if err != nil {
		return nil, err
	}
	for _, name := range topics {
		lacking := lackingRights(described[name], needs)
		trial := trials[name]
		if errors.Is(trial.Err, kerr.TopicAuthorizationFailed) {
			lacking = append(lacking, "Create")
		}
		if lacking != nil {
			refusals = append(refusals, fmt.Errorf("the user lacks %s on the topic %s; %s",
				strings.Join(lacking, " and "), name, neededRights))
		} else if err := creationError(trial); err != nil {
			refusals = append(refusals, fmt.Errorf("the topic %s: %w", name, err))
		}
	}
	return refusals, nil
}

func lackingRights(topic kmsg.MetadataResponseTopic, needs []kmsg.ACLOperation) (lacking []string) {
	const untold = math.MinInt32
	granted := topic.AuthorizedOperations
	if topic.ErrorCode == kerr.TopicAuthorizationFailed.Code {
		granted = 0
	} else if granted == untold {
		return nil
	}
	for _, need := range needs {
		if granted&(1<<need) == 0 {
			lacking = append(lacking, rightNames[need])
		}
	}
	return lacking
}

func creationError(made kadm.CreateTopicResponse) error {
	if made.Err == nil || errors.Is(made.Err, kerr.TopicAlreadyExists) {
		return nil
	}
	return fmt.Errorf("cannot make it: %w %s", made.Err, made.ErrMessage)
}
