package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

const (
	// usualEnd is how long the end of a transaction may take to reach its partitions before the coordinators are asked.
	usualEnd = 100 * time.Millisecond
	// lostAfter is how long a partition may lag behind what its coordinator says.
	lostAfter = 2 * time.Second
)

// stall is a transaction that a partition holds open.
type stall struct {
	topic     string
	partition int32
	// offset changes when the partition moves on.
	offset int64
}

// watch tells a transaction that is open from one whose end was lost.
//
// A stall can only be the work of a transaction that was live when the stall was first seen.
// Once all those have ended and the stall is still there, nothing will end it.
type watch struct {
	*Cluster
	// own is the transactional id of the watcher, if it has one.
	own string
	// mayCause reports whether a live transaction could be the one that stalls.
	mayCause func(kadm.DescribedTransaction, stall) bool
	// limit bounds the wait for live transactions, if it is not zero.
	limit time.Duration
}

// transactionKey tells apart the transactions of one id.
type transactionKey struct {
	id      string
	started int64
}

// suspects is the live transactions that may cause a stall.
type suspects struct {
	keys map[transactionKey]bool
	// seenAt is when there last was one.
	seenAt time.Time
}

var errStillOpen = errors.New("another producer keeps a transaction open there, " +
	"and only a user with Read on the topic can tell it from one that the brokers have lost; grant that")

// lost asks for the stalls until none is left, or until it can return some that will never end.
func (w watch) lost(ask func() ([]stall, error)) ([]stall, error) {
	began := time.Now()
	notice := time.AfterFunc(w.timeout, func() { w.log.Warn("waiting for a Kafka transaction to end") })
	defer notice.Stop()
	known := map[stall]suspects{}
	for {
		askedAt := time.Now()
		stalls, err := ask()
		if err != nil || len(stalls) == 0 {
			return nil, err
		}
		if lost := unexplained(stalls, known, askedAt); lost != nil {
			return lost, nil
		}
		waited := time.Since(began)
		if waited > usualEnd {
			known, err = w.narrow(stalls, known)
		}
		if err != nil && waited > w.timeout {
			return nil, fmt.Errorf("cannot list the open transactions: %w", err)
		}
		if w.limit > 0 && waited > w.limit && anySuspect(known) {
			return nil, errStillOpen
		}
		time.Sleep(min(max(waited/4, time.Millisecond), 2*usualEnd))
	}
}

func anySuspect(known map[stall]suspects) bool {
	for _, s := range known {
		if len(s.keys) > 0 {
			return true
		}
	}
	return false
}

// unexplained returns the stalls that were still there at askedAt, well after their last suspect.
func unexplained(stalls []stall, known map[stall]suspects, askedAt time.Time) (lost []stall) {
	for _, s := range stalls {
		left, found := known[s]
		if found && len(left.keys) == 0 && askedAt.Sub(left.seenAt) > lostAfter {
			lost = append(lost, s)
		}
	}
	slices.SortFunc(lost, func(a, b stall) int {
		return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.partition, b.partition))
	})
	return lost
}

// narrow finds the suspects of new stalls, and drops those of known stalls that have ended.
func (w watch) narrow(stalls []stall, known map[stall]suspects) (map[stall]suspects, error) {
	live, err := w.liveTransactions(known)
	if err != nil {
		return known, err
	}
	next := map[stall]suspects{}
	for _, s := range stalls {
		now := suspects{keys: map[transactionKey]bool{}, seenAt: time.Now()}
		for _, transaction := range live {
			if w.mayCause(transaction, s) {
				now.keys[transactionKey{transaction.TxnID, transaction.StartTimestamp}] = true
			}
		}
		if before, found := known[s]; found {
			maps.DeleteFunc(now.keys, func(key transactionKey, _ bool) bool { return !before.keys[key] })
			if len(before.keys) == 0 {
				now.seenAt = before.seenAt
			}
		}
		next[s] = now
	}
	return next, nil
}

var liveStates = []string{"Ongoing", "PrepareCommit", "PrepareAbort", "PrepareEpochFence"}

// liveTransactions returns those that the user may see, and whose end has not reached all their partitions.
func (w watch) liveTransactions(known map[stall]suspects) (live []kadm.DescribedTransaction, err error) {
	// A list lacks the transactions whose coordinator is away, while a request by id waits for it.
	ids := map[string]bool{}
	if w.own != "" {
		ids[w.own] = true
	}
	for _, s := range known {
		for key := range s.keys {
			ids[key.id] = true
		}
	}
	err = w.retry(func() error {
		listed, err := w.admin.ListTransactions(w.graceCtx, nil, liveStates)
		for id := range listed {
			ids[id] = true
		}
		if err != nil || len(ids) == 0 {
			return err
		}
		live = nil
		described, err := w.admin.DescribeTransactions(w.graceCtx, slices.Collect(maps.Keys(ids))...)
		for _, transaction := range described {
			if slices.Contains(liveStates, transaction.State) {
				live = append(live, transaction)
			} else if err == nil && !errors.Is(transaction.Err, kerr.TransactionalIDNotFound) {
				err = transaction.Err
			}
		}
		return err
	})
	return live, err
}
