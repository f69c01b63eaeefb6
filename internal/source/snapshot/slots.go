package snapshot

import (
	"context"

	"github.com/plainrow/plainrow/internal/source"
)

// Slots holds the connections that read rows, each opened when it is first needed.
// Different slots may be used at the same time, but each by one goroutine.
type Slots[Conn source.Conn] struct {
	dial  func(context.Context) (Conn, error)
	conns []Conn
}

// NewSlots returns the slots from 0 to count-1, with no connection yet.
func NewSlots[Conn source.Conn](count int, dial func(context.Context) (Conn, error)) *Slots[Conn] {
	return &Slots[Conn]{dial: dial, conns: make([]Conn, count)}
}

// Get returns a slot's connection.
func (s *Slots[Conn]) Get(ctx context.Context, slot int) (Conn, error) {
	var none Conn
	if s.conns[slot] == none {
		conn, err := s.dial(ctx)
		if err != nil {
			return none, err
		}
		s.conns[slot] = conn
	}
	return s.conns[slot], nil
}

// Drop closes a slot's connection, if it has one.
func (s *Slots[Conn]) Drop(slot int) {
	var none Conn
	if s.conns[slot] != none {
		s.conns[slot].Close()
		s.conns[slot] = none
	}
}

// Close drops all connections. The slots can be used again.
func (s *Slots[Conn]) Close() {
	for slot := range s.conns {
		s.Drop(slot)
	}
}
