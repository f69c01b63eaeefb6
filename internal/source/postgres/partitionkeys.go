package postgres

import (
	"fmt"
	"slices"
)

// A partitioned table may have no key of its own. A new partition of it then starts with no replica identity, and
// publishing the root would make its UPDATEs fail. So our own publication names each partition, once that is fit.

// sharedKey returns the key that keyOf gives for all partitions of a table, if that is also unique across them.
// That is so if it holds the partition key of every level.
func (t *listed) sharedKey(keyOf func(*listed) []string) []string {
	leaves := t.leaves()
	if len(leaves) == 0 {
		return nil
	}
	key := keyOf(leaves[0])
	for _, leaf := range leaves {
		if !sameNames(keyOf(leaf), key) {
			return nil
		}
	}
	isOutside := func(column string) bool { return !slices.Contains(key, column) }
	for _, level := range t.family() {
		if slices.ContainsFunc(level.PartitionKey, isOutside) {
			return nil
		}
	}
	return key
}

// takeKeyOfLeaves is for a table with keyOnLeaves.
func (t *listed) takeKeyOfLeaves() {
	t.Key = t.sharedKey(func(leaf *listed) []string { return leaf.Key })
	t.KeyForms = nil
	if t.Key != nil {
		t.KeyForms = t.leaves()[0].KeyForms
	}
}

// isIdentified reports whether the log can tell which row of a table a change is for.
func (t *listed) isIdentified() bool {
	return t.Identity == identityFull || t.Identity != identityNothing && t.Key != nil
}

// hideUnready leaves out the partitions that have never had a row, and no identity yet.
// That is often given a moment after they are made, and until then they need not hold their table back.
func (p *publication) hideUnready(t *listed) error {
	leaves := t.leaves()
	if !slices.ContainsFunc(leaves, (*listed).isIdentified) {
		return nil
	}
	othersHaveKeys := slices.ContainsFunc(leaves, func(leaf *listed) bool {
		return leaf.Key != nil && leaf.Identity != identityFull
	})
	for _, leaf := range leaves {
		getsIdentity := p.setsIdentities && (!othersHaveKeys || leaf.Index != "")
		if leaf.isIdentified() || leaf.Membership != 0 || leaf.Kind == foreignTable || getsIdentity {
			continue
		}
		size, err := p.control.value(fmt.Sprintf("SELECT coalesce(pg_relation_size(%d), 0)", leaf.OID))
		if err != nil {
			return err
		}
		if size == "0" {
			t.hide(leaf)
		}
	}
	return nil
}

func (t *listed) hide(leaf *listed) {
	t.parts = slices.DeleteFunc(t.parts, func(p *listed) bool { return p == leaf })
}

// members are the relations that our own publication must name, to publish a table.
func (t *listed) members() []*listed {
	if t.keyOnLeaves {
		return t.leaves()
	}
	return []*listed{t}
}
