package oracle

import (
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source"
)

// Standing implements source.Database.
func (*Source) Standing(saved *source.Saved) (source.Standing, error) {
	stored := newState()
	if err := stored.restore(saved); err != nil {
		return source.Standing{}, err
	}
	phases := map[pattern.Name]source.Phase{}
	for n := range stored.tables.known.Captured {
		stored.tables.endIfRead(n)
		phases[n.pattern()] = stored.tables.pending.Phase(n)
	}
	return source.Standing{Position: string(stored.at.text(stored.at.SCN + 1)), Phases: phases}, nil
}
