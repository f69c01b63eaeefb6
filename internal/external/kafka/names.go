package kafka

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A claim on a table's name has the key name/RANDOM/NAME in a group's state topic. Each key is
// written once, so compaction keeps all claims in their order.
const namePrefix = "name/"

// Names lets the members of a group agree on what a table's name stands for. The first claim
// in the state topic wins, which settles a race without a lock. It is not safe for concurrent use.
type Names struct {
	ledger ledger
	// next is the offset up to which the topic has been read.
	next    int64
	holders map[string][]byte
}

// Names reads and writes nothing yet.
func (g *Group) Names() *Names {
	return &Names{ledger: ledger{cluster: g.Cluster, topic: g.ledger.topic}, holders: map[string][]byte{}}
}

// Claim returns the holder of a name, which is the claimant if nobody was earlier.
// A claim holds even if the member's transaction is aborted.
func (n *Names) Claim(name string, claimant []byte) (holder []byte, err error) {
	if n.next == 0 {
		if err := n.refresh(); err != nil {
			return nil, err
		}
	}
	if n.holders[name] == nil {
		if err := n.append(name, claimant); err != nil {
			return nil, err
		}
	}
	if n.holders[name] == nil {
		return nil, fmt.Errorf("%s does not show the name %s, which was just written to it", &n.ledger, name)
	}
	return n.holders[name], nil
}

// append writes a claim, and then knows all that came before it.
func (n *Names) append(name string, claimant []byte) error {
	cluster, topic := n.ledger.cluster, n.ledger.topic
	var records []*kgo.Record
	if n.next == 0 {
		// A topic that has keys and no mark would be taken for a single process's.
		records = append(records, &kgo.Record{Topic: topic, Key: []byte(groupMark), Value: []byte(groupFormat)})
	}
	claim := &kgo.Record{Topic: topic, Key: []byte(namePrefix + rand.Text() + "/" + name), Value: claimant}
	if err := cluster.client.ProduceSync(cluster.patience, append(records, claim)...).FirstErr(); err != nil {
		return cluster.Failed(fmt.Errorf("the topic %s: %w", topic, err))
	}
	if claim.Offset != n.next {
		return n.refresh()
	}
	n.next++
	return n.take(claim)
}

func (n *Names) refresh() (err error) {
	n.next, err = n.ledger.scan(n.next, settled, n.take)
	return err
}

func (n *Names) take(record *kgo.Record) error {
	rest, isClaim := strings.CutPrefix(string(record.Key), namePrefix)
	_, name, _ := strings.Cut(rest, "/")
	if isClaim && n.holders[name] == nil {
		n.holders[name] = record.Value
	}
	return nil
}
