package kafka

import (
	"context"
	"errors"
	"strings"
)

// TakenOver asks the brokers whether another process has fenced this producer. It comes before Close.
// If they cannot tell within the timeout, it reports false.
func (p *Producer) TakenOver() bool {
	if p.session != nil {
		return false // each member of a group has an id of its own
	}
	ctx, cancel := context.WithTimeout(p.graceCtx, p.timeout)
	defer cancel()
	described, err := p.admin.DescribeTransactions(ctx, p.id)
	if err != nil {
		return false
	}
	now, found := described[p.id]
	if !found || now.Err != nil {
		return false
	}
	raised := int(now.ProducerEpoch) - int(p.earlier.before)
	if now.ProducerID != p.earlier.id || raised > 1 {
		return true
	}
	return raised == 1 && !p.mayHaveEnded(now.State)
}

// mayHaveEnded reports whether the end of this producer's own transaction may have raised its epoch without
// its knowing: an abort after its time ran out, or a commit whose answer was lost.
func (p *Producer) mayHaveEnded(state string) bool {
	if !p.open {
		return false
	}
	failure := p.failure.Load()
	refused := failure != nil && errors.Is(explain(*failure), ErrFenced)
	return strings.HasSuffix(state, "Abort") || strings.HasSuffix(state, "Commit") && !refused
}
