package postgres

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// firstUserOID is the lowest id of an object that can be dropped.
const firstUserOID = 16384

// typeCatalog tells what types are. The stream names them by id, and they may be dropped by the time it is read.
type typeCatalog struct {
	cached map[uint32]row.Type
	// remembered is what the state knows, from the last survey that found a change.
	remembered map[uint32]row.Type
	// announced is the names that the stream gave for the types of the relation in hand.
	announced []pgoutput.Type
}

// Type implements row.Server.
func (l *lookups) Type(oid uint32) (row.Type, error) {
	if t, ok := l.types.cached[oid]; ok {
		return t, nil
	}
	present, err := l.describeTypes([]uint32{oid})
	if err != nil {
		return row.Type{}, err
	}
	t, known := present[oid]
	if !known {
		t, known = l.types.remembered[oid]
	}
	if !known {
		if t, err = l.typeByName(oid); err != nil {
			return t, err
		}
	}
	l.types.cached[oid] = t
	return t, nil
}

// describeTypes leaves out those that no longer exist.
func (l *lookups) describeTypes(oids []uint32) (map[uint32]row.Type, error) {
	rows, err := l.query(`SELECT t.oid, t.typbasetype, t.typtypmod, e.oid, e.typdelim, p.proname = 'hstore_out',
		(SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid)
		FROM pg_type t JOIN pg_proc p ON p.oid = t.typoutput
		LEFT JOIN pg_type e ON e.oid = t.typelem AND e.typarray = t.oid
		WHERE t.oid = ANY (` + oidArray(oids) + ")")
	if err != nil {
		return nil, err
	}
	types := map[uint32]row.Type{}
	for _, r := range rows {
		t := row.Type{
			Base: parseOID(r[1]), BaseModifier: int32(parseOID(r[2])),
			Element: parseOID(r[3]), Delimiter: (r[4] + ",")[0], Hstore: r[5] == "t",
		}
		if r[6] != "" {
			if err := json.Unmarshal([]byte(r[6]), &t.Labels); err != nil {
				return nil, fmt.Errorf("cannot read the labels of type %s: %w", r[0], err)
			}
		}
		types[parseOID(r[0])] = t
	}
	return types, nil
}

// typeByName describes a type that was made and dropped between two surveys, of which only a name is left.
func (l *lookups) typeByName(oid uint32) (row.Type, error) {
	const textType = 25
	i := slices.IndexFunc(l.types.announced, func(t pgoutput.Type) bool { return t.OID == oid })
	if i < 0 {
		return row.Type{}, nil
	}
	base := l.types.announced[i]
	switch {
	case base.BuiltIn:
		rows, err := l.query("SELECT oid FROM pg_type WHERE typnamespace = 'pg_catalog'::regnamespace AND typname = " +
			wire.Text(base.Name))
		if len(rows) == 0 {
			return row.Type{}, err
		}
		return row.Type{Base: parseOID(rows[0][0]), BaseModifier: -1}, nil
	case strings.HasPrefix(base.Name, "_"):
		// That is how the server names arrays. A value that is none is kept whole, as a raw value.
		return row.Type{Element: textType, Delimiter: ','}, nil
	}
	return row.Type{Hstore: base.Name == "hstore"}, nil
}

// typesOf describes the users' types in the captured tables of a listing, and the types that those are made of.
func (r *reader) typesOf(all []*listed) (map[uint32]row.Type, error) {
	wanted := map[uint32]bool{}
	for _, t := range all {
		if len(t.Types) > 0 && r.captures(t) {
			for _, oid := range t.Types {
				wanted[oid] = true
			}
		}
	}
	types := map[uint32]row.Type{}
	for len(wanted) > 0 {
		oids := slices.Collect(maps.Keys(wanted))
		present, err := r.describeTypes(oids)
		if err != nil {
			return nil, err
		}
		clear(wanted)
		for _, oid := range oids {
			t, known := present[oid]
			if !known {
				t, known = r.types.remembered[oid]
			}
			if !known {
				continue
			}
			types[oid] = t
			inner := max(t.Base, t.Element)
			if _, described := types[inner]; inner >= firstUserOID && !described {
				wanted[inner] = true
			}
		}
	}
	return types, nil
}

// rememberTypes replaces all that is known of types, so the stream must be past the listing that they are from.
func (r *reader) rememberTypes(types map[uint32]row.Type) {
	r.tables.known.Types = types
	r.tables.frozenKnown = nil
	r.types.remembered = types
	maps.DeleteFunc(r.types.cached, func(oid uint32, _ row.Type) bool { return oid >= firstUserOID })
	maps.Copy(r.types.cached, types)
}

// oidArray is a literal of type oid[].
func oidArray(oids []uint32) string {
	var items []string
	for _, oid := range oids {
		items = append(items, fmt.Sprint(oid))
	}
	return "'{" + strings.Join(items, ",") + "}'::oid[]"
}
