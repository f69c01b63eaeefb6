package postgres

import "slices"

// A key may be dropped and added again between two surveys. Rows can share its values meanwhile, or their records
// have another key, and a replay by key then loses rows. The stream shows another key, but under REPLICA IDENTITY
// FULL it shows none. So a key counts as having held only if one unique index over it has lasted.

// uniqueIndex is one that is valid, and neither partial nor deferrable.
type uniqueIndex struct {
	Columns []string `json:"columns"`
	OID     uint32   `json:"oid"`
	// File is 0 for the index of a partitioned table, and Constraint for one that belongs to none.
	File       uint32 `json:"file,omitempty"`
	Constraint uint32 `json:"constraint,omitempty"`
}

// continues reports whether the index is an earlier one, or has replaced it with no gap. REINDEX, VACUUM FULL and
// CLUSTER keep its id, REINDEX CONCURRENTLY keeps its constraint, and a change to a wider type keeps its file.
func (i uniqueIndex) continues(old uniqueIndex) bool {
	keepsFile := i.File != 0 && i.File == old.File
	keepsConstraint := i.Constraint != 0 && i.Constraint == old.Constraint
	return i.OID == old.OID || keepsFile || keepsConstraint
}

// keyLapse tells why the table's key may not have held between the two shapes, or returns nothing.
func (c *comparison) keyLapse(known *table, now *listed) string {
	// Where the log has no key for good, a snapshot would mend nothing.
	staysUnidentified := slices.ContainsFunc(now.family(), func(t *listed) bool { return !t.isIdentified() })
	for _, s := range c.sightings {
		if !s.OtherKey || sameNames(s.Key, c.key) || len(s.Key) == 0 && staysUnidentified {
			continue
		}
		return "the table had another key for a time"
	}
	if c.key != nil && slices.ContainsFunc(known.keyHolders(), c.lostKeyIndex) {
		return "the key may have been dropped and added again"
	}
	return ""
}

// keyHolders lists the relations whose indexes keep the table's key unique.
func (t *table) keyHolders() (oids []uint32) {
	if !t.KeyOnLeaves {
		return []uint32{t.OID}
	}
	for oid, p := range t.Parts {
		if p.Leaf && !p.Unsurveyed {
			oids = append(oids, oid)
		}
	}
	return oids
}

// lostKeyIndex reports whether none of a relation's indexes over the key has lasted.
func (c *comparison) lostKeyIndex(relation uint32) bool {
	before, existed := c.before.Uniques[relation]
	after, remains := c.after.Uniques[relation]
	if !existed || !remains {
		return false
	}
	for _, old := range before {
		lasts := slices.ContainsFunc(after, func(now uniqueIndex) bool { return now.continues(old) })
		if lasts && sameNames(old.Columns, c.key) {
			return false
		}
	}
	return true
}
