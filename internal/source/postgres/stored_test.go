package postgres

import (
	"testing"

	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/testenv/statetest"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// mustRestoreWhole fails if a reader loses any of the stored position or schemas.
func mustRestoreWhole(t *testing.T, stored state.State) {
	t.Helper()
	at, known, err := restore(&source.Saved{Position: stored.Position, Schemas: stored.Schemas})
	must(t, err)
	again, err := new(known.checkpoint(at)).Save()
	must(t, err)
	statetest.MustKeep(t, stored.Position, again.Position)
	statetest.MustKeep(t, stored.Schemas, again.Schemas)
}

func TestFormat1OpensWhole(t *testing.T) {
	mustRestoreWhole(t, statetest.Open(t, "format1/postgres", "PostgreSQL's db2"))
}

func TestFormat2OpensWhole(t *testing.T) {
	stored := statetest.Open(t, "format2/postgres", "PostgreSQL's db2")
	mustRestoreWhole(t, stored)

	var decisions decisions.Store
	if err := decisions.LoadParts(stored.Decisions, stored.RecentDecisions); err != nil {
		t.Fatal(err)
	}
	if names := decisions.MetadataNames("public.mixed"); names[0] != "op" || decisions.Settings() == nil {
		t.Errorf("the recent part gave %q, and the whole the settings %s", names, decisions.Settings())
	}
}
