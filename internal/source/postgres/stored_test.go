package postgres

import (
	"testing"

	"github.com/plainrow/plainrow/internal/shape"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/state/statetest"
)

func TestFormat2OpensWhole(t *testing.T) {
	stored, r := statetest.Open(t, "format2/postgres", "PostgreSQL's db2"), reader{Source: &Source{}}
	if err := r.restore(&source.Saved{Position: stored.Position, Schemas: stored.Schemas}); err != nil {
		t.Fatal(err)
	}
	again, _ := r.checkpoint().Save()
	statetest.MustKeep(t, stored.Position, again.Position)
	statetest.MustKeep(t, stored.Schemas, again.Schemas)

	var decisions shape.Decisions
	if err := decisions.LoadParts(stored.Decisions, stored.RecentDecisions); err != nil {
		t.Fatal(err)
	}
	if names := decisions.MetadataNames("public.mixed"); names[0] != "op" || decisions.Settings() == nil {
		t.Errorf("the recent part gave %q, and the whole the settings %s", names, decisions.Settings())
	}
}
