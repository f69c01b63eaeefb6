package kafka

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// groupMark is the key that tells a group's state topic from a single process's. Its value is the format.
	groupMark, groupFormat = "group", "1"
	// Each table's decisions have a key of their own, decision/SECTION/TABLE,
	// so that members do not overwrite one another's.
	decisionPrefix = "decision/"
)

// Group is one member of a convert that scales out. The group's offsets are the position,
// and each commit of them is in the transaction of the records.
type Group struct {
	*Producer
	ledger *ledger
	name   string
	origin Origin
	// HasRun says that another member had run before this one joined.
	HasRun bool
	// membersLost is why the group cannot go on.
	membersLost atomic.Pointer[error]

	// seq is the highest sequence number in the offsets that this member has taken over.
	seq      atomic.Int64
	assigned atomic.Bool
	// started is closed by the first Save, which shares the settings that this member was started with.
	started chan struct{}
	// sharing guards shared, which the source reads again and the writer adds to.
	sharing sync.Mutex
	shared  map[string][]byte
	// These are the writer's.
	decisions []byte
	reached   Offsets
}

// Group reads what the members of a pipeline's group have decided, as JSON. It disturbs none of them.
func (c *Cluster) Group(name string, origin Origin) (_ *Group, decisions []byte, err error) {
	g := &Group{
		Producer: c.newProducer(StateTopic(name) + "." + rand.Text()),
		ledger:   &ledger{cluster: c, topic: StateTopic(name)},
		name:     "plainrow." + name,
		origin:   origin,
		started:  make(chan struct{}),
	}
	err = g.readDecisions(func(read []byte) error {
		decisions = read
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	g.HasRun = len(g.shared) > 0
	if g.HasRun && string(g.shared[groupMark]) != groupFormat {
		return nil, nil, fmt.Errorf("%s belongs to a pipeline that does not run as a consumer group, "+
			"or needs a newer plainrow; use another --name", g.ledger)
	}
	return g, decisions, nil
}

// Join starts to consume. If it succeeds, the caller must call Close.
func (g *Group) Join() (err error) {
	// A dead member's transaction holds up readers until it times out, since no successor has its id.
	silence := max(g.timeout, shortestSession)
	membership := []kgo.Opt{
		kgo.ConsumerGroup(g.name),
		kgo.SessionTimeout(silence),
		kgo.HeartbeatInterval(silence / 10),
		kgo.MetadataMaxAge(discoverEvery),
		kgo.ConsumeRegex(),
		kgo.ConsumeTopics(g.origin.topics.String()),
		kgo.ConsumeExcludeTopics("^" + regexp.QuoteMeta(statePrefix)),
		kgo.OnOffsetsFetched(g.takeOver),
	}
	options := slices.Concat(g.clientOptions(silence), consumerOptions(), membership)
	g.session, err = kgo.NewGroupTransactSession(options...)
	if err != nil {
		return err
	}
	g.client = g.session.Client()
	err = g.identify()
	if err == nil {
		_, err = g.ledger.create()
	}
	if err != nil {
		g.Close()
		return err
	}
	go g.watchMembers()
	return nil
}

// Pipeline stands for the id that a state would have.
func (g *Group) Pipeline() string { return g.name }

// shortestSession is the least that brokers allow by default.
const shortestSession = 6 * time.Second

func (g *Group) takeOver(_ context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
	for _, group := range response.Groups {
		for _, topic := range group.Topics {
			for _, partition := range topic.Partitions {
				if partition.Metadata != nil {
					seq, _ := strconv.ParseInt(*partition.Metadata, 10, 64) // offsets that an operator set have none
					g.seq.Store(max(g.seq.Load(), seq))
				}
			}
		}
	}
	g.assigned.Store(true)
	return nil
}

// Seq is a sequence number that later records must pass, whatever the clocks of the members.
func (g *Group) Seq() int64 { return g.seq.Load() }

func (g *Group) catchUpOnDecisions(ctx context.Context, adopt func([]byte) error) error {
	if !g.assigned.Swap(false) {
		return nil
	}
	// Until then, the group's earlier settings would replace this member's.
	select {
	case <-g.started:
		return g.readDecisions(adopt)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *Group) readDecisions(adopt func([]byte) error) (err error) {
	g.sharing.Lock()
	defer g.sharing.Unlock()
	if g.shared, err = g.ledger.read(stable); err != nil {
		return err
	}
	sections := map[string]map[string]json.RawMessage{}
	for key, value := range g.shared {
		rest, isDecision := strings.CutPrefix(key, decisionPrefix)
		section, table, hasTable := strings.Cut(rest, "/")
		if !isDecision || !hasTable {
			continue
		}
		if sections[section] == nil {
			sections[section] = map[string]json.RawMessage{}
		}
		sections[section][table] = value
	}
	text, err := json.Marshal(sections)
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", g.ledger, err)
	}
	return adopt(text)
}

// share writes those of the decisions that the other members lack. They hold even if the transaction is aborted.
func (g *Group) share(decisions []byte) error {
	var sections map[string]map[string]json.RawMessage
	if err := json.Unmarshal(decisions, &sections); err != nil {
		return err
	}
	g.sharing.Lock()
	defer g.sharing.Unlock()
	var records []*kgo.Record
	add := func(key string, value []byte) {
		if !bytes.Equal(g.shared[key], value) {
			g.shared[key] = value
			records = append(records, &kgo.Record{Topic: g.ledger.topic, Key: []byte(key), Value: value})
		}
	}
	add(groupMark, []byte(groupFormat))
	for section, tables := range sections {
		for table, value := range tables {
			add(decisionPrefix+section+"/"+table, value)
		}
	}
	if err := g.Cluster.client.ProduceSync(g.graceCtx, records...).FirstErr(); err != nil {
		return g.Failed(err)
	}
	return nil
}

// Reach gives the next Save the offsets after what the transaction holds, which may be less than was polled.
func (g *Group) Reach(offsets Offsets) { g.reached = offsets }

// Save shares the decisions, and ends the transaction if any offset was reached.
func (g *Group) Save(seq int64, decisions []byte) error {
	if !bytes.Equal(decisions, g.decisions) {
		if err := g.share(decisions); err != nil {
			return err
		}
		g.decisions = decisions
	}
	select {
	case <-g.started:
	default:
		close(g.started)
	}
	offsets := g.reached
	g.reached = nil
	if len(offsets) == 0 {
		return nil
	}
	if err := g.Begin(); err != nil {
		return err
	}
	if err := g.Flush(); err != nil {
		return err
	}
	g.touched.consumed = kadm.TopicsSet{}
	for topic, partitions := range offsets {
		g.touched.consumed.Add(topic, slices.Collect(maps.Keys(partitions))...)
	}
	committing := kgo.PreTxnCommitFnContext(g.graceCtx, func(request *kmsg.TxnOffsetCommitRequest) error {
		limitToDelivered(request, offsets, seq)
		return nil
	})
	return g.end(committing, kgo.TryCommit)
}

// limitToDelivered replaces the offsets that the client has polled, and stores seq with each.
func limitToDelivered(request *kmsg.TxnOffsetCommitRequest, delivered Offsets, seq int64) {
	metadata := strconv.FormatInt(seq, 10)
	for i := range request.Topics {
		topic := &request.Topics[i]
		var kept []kmsg.TxnOffsetCommitRequestTopicPartition
		for _, partition := range topic.Partitions {
			offset, isDelivered := delivered[topic.Topic][partition.Partition]
			if !isDelivered {
				continue
			}
			if partition.Offset != offset {
				partition.Offset = offset
				partition.LeaderEpoch = -1
			}
			partition.Metadata = &metadata
			kept = append(kept, partition)
		}
		topic.Partitions = kept
	}
}

func (g *Group) committed() (Offsets, error) {
	found := Offsets{}
	return found, g.retry(func() error {
		offsets, err := g.admin.FetchOffsets(g.graceCtx, g.name)
		offsets.Each(func(o kadm.OffsetResponse) { found.Set(o.Topic, o.Partition, o.At) })
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		return err
	})
}
