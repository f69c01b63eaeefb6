package oracle

import (
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
)

// state is all that a checkpoint stores. Between two windows, and between two rounds, it describes the output exactly.
type state struct {
	at     position
	tables tables
}

func newState() *state { return &state{tables: newTables()} }

// layout is that of a captured table. It stays the same for as long as the table's columns and key do.
func (s *state) layout(n name) *row.Layout { return s.tables.layout(s.at.Database, n) }

// checkpoint implements source.Checkpoint.
type checkpoint struct {
	position
	Pending map[name]*progress `json:"snapshots,omitempty"`
	schemas source.Schemas
}

func (c *checkpoint) Save() (source.Saved, error) { return source.Save(c, c.schemas) }

// Stored has nothing to tell the server, which keeps no position.
func (*checkpoint) Stored() {}

func (s *state) checkpoint() *checkpoint {
	return &checkpoint{position: s.at, Pending: s.tables.pending.Freeze(), schemas: s.tables.freezeKnown()}
}

// restore is for a state that is new.
func (s *state) restore(saved *source.Saved) error {
	var c checkpoint
	if err := saved.Load(&c, &s.tables.known); err != nil {
		return err
	}
	s.at = c.position
	s.tables.pending.Restore(c.Pending)
	for n := range s.tables.known.Captured {
		s.tables.unannounced[n] = true
	}
	return nil
}
