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
	tail
	holders map[string][]byte
}

// Names reads and writes nothing yet.
func (g *Group) Names() *Names {
	n := &Names{holders: map[string][]byte{}}
	n.tail = tail{ledger: ledger{cluster: g.Cluster, topic: g.ledger.topic}, visit: n.take}
	return n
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
		if err := n.addClaim(name, claimant); err != nil {
			return nil, err
		}
	}
	if n.holders[name] == nil {
		return nil, fmt.Errorf("%s does not show the name %s, which was just written to it", &n.ledger, name)
	}
	return n.holders[name], nil
}

func (n *Names) addClaim(name string, claimant []byte) error {
	// A topic that has keys and no mark would be taken for a single process's.
	if n.next == 0 {
		if err := n.append(groupMark, []byte(groupFormat)); err != nil {
			return err
		}
	}
	return n.append(namePrefix+rand.Text()+"/"+name, claimant)
}

// Holders returns the holder of each name that is claimed by now. The caller must not change the map.
func (n *Names) Holders() (map[string][]byte, error) {
	err := n.refresh()
	return n.holders, err
}

func (n *Names) take(record *kgo.Record) error {
	rest, isClaim := strings.CutPrefix(string(record.Key), namePrefix)
	_, name, _ := strings.Cut(rest, "/")
	if isClaim && n.holders[name] == nil {
		n.holders[name] = record.Value
	}
	return nil
}
