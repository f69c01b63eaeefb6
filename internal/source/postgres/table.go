package postgres

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// name is a table's name.
type name struct{ Schema, Table string }

func (n name) String() string { return n.Schema + "." + n.Table }

func (n name) quoted() string { return wire.Identifier(n.Schema) + "." + wire.Identifier(n.Table) }

func (n name) forPatterns() pattern.Name { return pattern.Name{Owner: n.Schema, Name: n.Table} }

// in returns the table of that name in a database, with no columns.
func (n name) in(database string) change.Table {
	return change.Table{System: "postgresql", Database: database, Schema: n.Schema, Name: n.Table}
}

// table is a captured table as the last survey found it. It never changes once it is known.
type table struct {
	OID uint32 `json:"oid"`
	name
	Key []string `json:"key,omitempty"`
	// KeyForms differ if a key's values may read differently.
	KeyForms []string `json:"key_forms,omitempty"`
	// Membership changes if the table leaves the publication and joins it again,
	// or if the publication's options are set.
	Membership [2]uint32 `json:"membership"`
	// Types are the users' types among its columns.
	Types []uint32 `json:"types,omitempty"`
	// Columns and Parts are set for a partitioned table.
	Columns []string        `json:"columns,omitempty"`
	Parts   map[uint32]part `json:"parts,omitempty"`
}

// part is a partition at any level.
type part struct {
	Leaf bool `json:"leaf,omitempty"`
	// Link changes if it is detached and attached again.
	Link uint32 `json:"link,omitempty"`
	// File is watched only where the stream does not report a partition's TRUNCATE. 0 accepts any.
	File uint32 `json:"file,omitempty"`
	// Unsurveyed marks one that only the stream has shown so far.
	Unsurveyed bool `json:"unsurveyed,omitempty"`
}

// from names the table in a way that leaves out its heirs, which are tables of their own.
func (t *table) from() string {
	if t.Columns != nil {
		return t.quoted()
	}
	return "ONLY " + t.quoted()
}
