package postgres

import (
	"testing"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/state/statetest"
)

func TestFormat1OpensWhole(t *testing.T) {
	stored, r := statetest.Open(t, "format1/postgres", "PostgreSQL's db2"), reader{Source: &Source{}}
	if err := r.restore(&source.Saved{Position: stored.Position, Schemas: stored.Schemas}); err != nil {
		t.Fatal(err)
	}
	again, _ := r.checkpoint().Save()
	statetest.MustKeep(t, stored.Position, again.Position)
	statetest.MustKeep(t, stored.Schemas, again.Schemas)
}

func TestSnapshotAcrossTheWrapOfTransactionIDs(t *testing.T) {
	s := parseSnapshot("4294967290:4294967300:4294967290,4294967299")
	for xid, want := range map[uint32]bool{4294967289: true, 4294967290: false, 4294967295: true, 3: false, 4: false, 9: false} {
		if s.sees(xid) != want {
			t.Errorf("sees %d: %t", xid, !want)
		}
	}
}
