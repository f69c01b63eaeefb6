package oracle

import (
	"testing"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
	"github.com/plainrow/plainrow/internal/testenv/statetest"
)

func TestFormat1OpensWhole(t *testing.T) {
	stored, r := statetest.Open(t, "format1/oracle", "Oracle's ORCL"), New(t.Context(), wire.Address{}, source.Options{}).newReader()
	if err := r.restore(&source.Saved{Position: stored.Position, Schemas: stored.Schemas}); err != nil {
		t.Fatal(err)
	}
	again, _ := r.checkpoint().Save()
	statetest.MustKeep(t, stored.Position, again.Position)
	statetest.MustKeep(t, stored.Schemas, again.Schemas)
}
