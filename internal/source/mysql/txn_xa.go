package mysql

import (
	"context"
	"slices"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
)

// preparedXA holds XA transactions until their outcome. Nothing of them is
// stored in the state: after a restart they are found again in the log.
type preparedXA struct {
	session      *session
	log          *logReader
	newAssembler func() *assembler

	byID map[string]*transaction
}

func (p *preparedXA) keep(t *transaction) (err error) {
	held := len(t.rows.memory)
	for _, other := range p.byID {
		held += len(other.rows.memory)
	}
	if held > 2*spoolMemory && len(t.rows.memory) > 0 {
		err = t.rows.spill(nil)
		t.rows.memory = nil
	}
	p.forget(t.xaID)
	p.byID[t.xaID] = t
	return err
}

func (p *preparedXA) has(id string) bool { return p.byID[id] != nil }

func (p *preparedXA) forget(id string) {
	if t := p.byID[id]; t != nil {
		t.rows.reset()
		delete(p.byID, id)
	}
}

func (p *preparedXA) discard() {
	for id := range p.byID {
		p.forget(id)
	}
}

// find returns the transaction that end commits. If need be it goes back through the log, a file at a time.
func (p *preparedXA) find(ctx context.Context, end *transaction) (*transaction, error) {
	if p.has(end.xaID) {
		return p.byID[end.xaID], nil
	}
	files, err := p.session.logFiles()
	if err != nil {
		return nil, err
	}
	for _, file := range slices.Backward(files) {
		until := file
		if until.reached(end.origin.start) {
			until = end.origin.start
		}
		if err := p.collect(ctx, file.fileStart(), until); err != nil {
			return nil, err
		}
		if p.has(end.xaID) {
			return p.byID[end.xaID], nil
		}
	}
	return nil, source.Unusable("the XA transaction %s, committed at %s, was prepared in a log that is purged",
		end.xaID, end.origin.start)
}

// collect keeps all transactions that are still prepared at until, so that one pass serves them all.
func (p *preparedXA) collect(ctx context.Context, from, until filePosition) error {
	a := p.newAssembler()
	a.onlyXA = true
	defer a.discard()
	found := preparedXA{byID: map[string]*transaction{}}
	defer found.discard()

	add := func(e *binlog.Event, _ *binlog.Stream, start filePosition) (bool, error) {
		ended, err := a.add(e, start)
		if id := a.current.xaID; ended && id != "" {
			found.forget(id)
			if a.current.outcome == xaPrepared {
				found.byID[id] = a.take()
			}
		}
		return true, err
	}
	if err := p.log.scan(ctx, from, until, add); err != nil {
		return err
	}
	for id, t := range found.byID {
		if p.has(id) {
			continue
		}
		delete(found.byID, id)
		if err := p.keep(t); err != nil {
			return err
		}
	}
	return nil
}
