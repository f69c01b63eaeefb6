package postgres

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// typeShape is what decides how the values of a user's type read. DDL on a type touches no table, and yet
// changes what its rows read as. It is stored in the state.
type typeShape struct {
	Name string `json:"name"`
	// Inner are the users' types that it is made of.
	Inner []uint32 `json:"inner,omitempty"`
	// Labels is set for an enum.
	Labels map[uint32]enumLabel `json:"labels,omitempty"`
	// Attributes is set for a composite type. One that is dropped stays, under a name of the server's own.
	Attributes []string `json:"attributes,omitempty"`
	// Altered says that a composite type has changed since it was made.
	Altered bool `json:"altered,omitempty"`
}

type enumLabel struct {
	Text  string `json:"text"`
	Order string `json:"order"`
	// Writer is the transaction that last changed it.
	Writer uint32 `json:"writer"`
}

// typeShapes holds some types, and all that they are made of. The map never changes.
type typeShapes map[uint32]typeShape

// innerTypes lists the users' types that the type t is made of. It takes firstUserOID.
const innerTypes = `SELECT oid FROM (VALUES (t.typbasetype), (t.typelem)
	UNION SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
	UNION SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)) i (oid) WHERE oid >= %d`

// typeShapesQuery takes types, and innerTypes.
const typeShapesQuery = `WITH RECURSIVE used (oid) AS (
	SELECT unnest(%s) UNION SELECT i.oid FROM used JOIN pg_type t USING (oid), LATERAL (%[2]s) i)
SELECT coalesce(json_object_agg(t.oid, json_build_object(
	'name', typname,
	'inner', (SELECT json_agg(oid::int8 ORDER BY oid) FROM (%[2]s) i),
	'labels', (SELECT json_object_agg(e.oid,
			json_build_object('text', enumlabel, 'order', enumsortorder::text, 'writer', e.xmin::text::int8))
		FROM pg_enum e WHERE enumtypid = t.oid),
	'attributes', (SELECT json_agg(attname ORDER BY attnum)
		FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0),
	'altered', EXISTS (SELECT FROM pg_attribute a WHERE attrelid = t.typrelid AND a.xmin <> t.xmin))), '{}')
FROM used JOIN pg_type t USING (oid)`

// readTypeShapes reads the users' types in some tables. It returns nil if there are none.
func readTypeShapes(server querier, shapes map[uint32]*shape) (types typeShapes, err error) {
	wanted := map[uint32]bool{}
	for _, s := range shapes {
		for _, c := range s.Columns {
			if c.Type >= firstUserOID {
				wanted[c.Type] = true
			}
		}
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	oids := oidArray(slices.Collect(maps.Keys(wanted)))
	rows, err := server.query(fmt.Sprintf(typeShapesQuery, oids, fmt.Sprintf(innerTypes, firstUserOID)))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(rows[0][0]), &types); err != nil {
		return nil, fmt.Errorf("cannot read the types of the tables: %w", err)
	}
	if len(types) == 0 {
		return nil, nil
	}
	return types, nil
}

// within lists a type and all that it is made of, as far as they are known.
func (ts typeShapes) within(oid uint32) []uint32 {
	t, known := ts[oid]
	if !known {
		return nil
	}
	all := []uint32{oid}
	for _, inner := range t.Inner {
		all = append(all, ts.within(inner)...)
	}
	return all
}

// hasLabel reports whether a type is made of an enum with that label.
func (ts typeShapes) hasLabel(oid uint32, text string) bool {
	for _, inner := range ts.within(oid) {
		for _, label := range ts[inner].Labels {
			if label.Text == text {
				return true
			}
		}
	}
	return false
}

// rewriteSince says what has made the type's stored values read differently, if anything has.
func (t typeShape) rewriteSince(before typeShape) string {
	if !slices.Equal(before.Attributes, t.Attributes) {
		return "the composite type " + t.Name + " has other attributes"
	}
	for oid, old := range before.Labels {
		now, remains := t.Labels[oid]
		// To make room for a new label, the server may give the others another Order.
		renamedBack := old.Writer != now.Writer && old.Order == now.Order
		if remains && (old.Text != now.Text || renamedBack) {
			return "a label of the enum " + t.Name + " was renamed"
		}
	}
	return ""
}
