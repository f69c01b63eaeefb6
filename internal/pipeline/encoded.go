package pipeline

import (
	"sync"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink"
)

// encoded is a unit's changes, ready to be written.
type encoded struct {
	// parts has at least one for each output. Only a sink.Alterer gets more.
	parts [][]part
	// released has, for each output, what earlier units have withheld. It goes before the parts.
	released [][]sink.Payload
	tallies  []tally
}

// part is a stretch of changes in which no table changes its layout.
type part struct {
	// drops names the tables that are gone before this part.
	drops []string
	// layout, unless nil, is the one that a table has from this part on.
	layout  *change.Table
	payload sink.Payload
}

// payload is the one that an output's next changes go into.
func (e *encoded) payload(output int) sink.Payload {
	parts := e.parts[output]
	return parts[len(parts)-1].payload
}

// encodedPool reuses the payloads of one run.
type encodedPool struct {
	branches []Branch
	free     sync.Pool
}

func (p *encodedPool) get() *encoded {
	if e, reused := p.free.Get().(*encoded); reused {
		return e
	}
	e := &encoded{released: make([][]sink.Payload, len(p.branches))}
	for _, branch := range p.branches {
		e.parts = append(e.parts, []part{{payload: branch.Encoding.NewPayload()}})
	}
	return e
}

func (p *encodedPool) put(e *encoded) {
	for i, parts := range e.parts {
		if !parts[0].payload.Recycle() {
			return
		}
		clear(parts[1:])
		e.parts[i] = parts[:1]
	}
	clear(e.released)
	e.tallies = e.tallies[:0]
	p.free.Put(e)
}
