package mysql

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
	r := offlineReader(nil)
	r.session.server.MariaDB = true
	saved := &source.Saved{Position: stored.Position, Schemas: stored.Schemas}
	if err := restoreCheckpoint(saved, r.log, r.tables); err != nil {
		t.Fatal(err)
	}
	again, _ := newCheckpoint(r.log, r.tables).Save()
	statetest.MustKeep(t, stored.Position, again.Position)
	statetest.MustKeep(t, stored.Schemas, again.Schemas)
}

func TestFormat1OpensWhole(t *testing.T) {
	stored := statetest.Open(t, "format1/mariadb", "MySQL's db1")
	mustRestoreWhole(t, stored)

	var decisions decisions.Store
	if err := decisions.Load(stored.Decisions); err != nil {
		t.Fatal(err)
	}
	decided, _ := decisions.Save()
	statetest.MustKeep(t, stored.Decisions, decided)
}

func TestFormat2OpensWhole(t *testing.T) {
	mustRestoreWhole(t, statetest.Open(t, "format2/mariadb", "MySQL's db1"))
}
