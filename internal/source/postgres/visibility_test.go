package postgres

import "testing"

func TestSnapshotAcrossTheWrapOfTransactionIDs(t *testing.T) {
	s := parseVisibility("4294967290:4294967300:4294967290,4294967299")
	for xid, want := range map[uint32]bool{4294967289: true, 4294967290: false, 4294967295: true, 3: false, 4: false, 9: false} {
		if s.sees(xid) != want {
			t.Errorf("sees %d: %t", xid, !want)
		}
	}
}
