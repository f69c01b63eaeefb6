package oracle

import (
	"testing"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/testenv/statetest"
)

func TestFormat1OpensWhole(t *testing.T) {
	stored := statetest.Open(t, "format1/oracle", "Oracle's ORCL")
	r := newState()
	if err := r.restore(&source.Saved{Position: stored.Position, Schemas: stored.Schemas}); err != nil {
		t.Fatal(err)
	}
	again, _ := r.checkpoint().Save()
	statetest.MustKeep(t, stored.Position, again.Position)
	statetest.MustKeep(t, stored.Schemas, again.Schemas)
}
