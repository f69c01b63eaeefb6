package database

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"unicode/utf8"

	"github.com/plainrow/plainrow/internal/sink/table"
)

// These columns are plainrow's own. A server chooses their types.
const (
	RawColumn     = table.RawColumn
	DeletedColumn = table.DeletedColumn
	// HashColumn is HashSize bytes that stand for a key.
	HashColumn = "_key"
	// ContentColumn is a hash of at least 128 bits that the server works out from a stored row: from the names and
	// the exact values of the given columns that are not NULL, in any order. DeletedColumn is never part of it.
	ContentColumn = "_row"
	// SerialColumn numbers the rows of a table, on a server that wants a primary key where the table has none.
	SerialColumn = "_row_number"
)

var ownColumns = []string{RawColumn, DeletedColumn, HashColumn, ContentColumn, SerialColumn}

// HashSize is the length of the values of HashColumn.
const HashSize = 16

// Name is that of a table in the destination.
type Name struct{ Namespace, Table string }

func (n Name) String() string { return n.Namespace + "." + n.Table }

// Column is one of a table in the destination. It allows NULL, unless it is in a primary key or a user has made it.
type Column struct {
	Name string
	// Type is left empty when one of plainrow's own columns is added.
	Type string
	// Comment is cut where the server would refuse it.
	Comment string
}

// Identity is how a stored row is found.
type Identity int

// The identities. A server makes the columns and the indexes that they need, and knows a table's by those.
const (
	// Unidentified is a table that a user has made with no primary key.
	Unidentified Identity = iota
	// ByKey has a primary key over Key.
	ByKey
	// ByKeyOrHash has rows whose key cannot be held or indexed. These have HashColumn set, and it is unique.
	// In the other rows it is NULL, and Key is unique among them. The columns of Key allow NULL.
	ByKeyOrHash
	// ByHash has HashColumn as its primary key. The columns of Key allow NULL, and are indexed as far as they can be.
	ByHash
	// ByContent is for a table with no key. ContentColumn has an index, which is not unique.
	ByContent
)

// Table is a table as the destination has it. It never changes.
type Table struct {
	Name Name
	// Columns has all of them, whoever has made them.
	Columns  []Column
	Identity Identity
	// Key may be empty when a table that is ByHash is opened.
	Key []string
	// HasDependents says that it has triggers, or that a foreign key refers to it. So deleting a row and
	// inserting it again is not the same as updating it.
	HasDependents bool
	// Overwrites says that Loader.Insert replaces a stored row with the same identity.
	Overwrites bool
	// Parents are the tables to which its foreign keys refer, if the session enforces them.
	Parents []Name
}

// Column returns nil if there is none of exactly that name.
func (t *Table) Column(name string) *Column {
	i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
	if i < 0 {
		return nil
	}
	return &t.Columns[i]
}

// Alteration is a change of a table's definition. No column is in two of its lists.
type Alteration struct {
	Drop []string
	// Rename has no new name that the table has.
	Rename []Rename
	Add    []Column
	// Change gives columns other types or comments. A type is one that Union or Converts has allowed,
	// or any if the column has no values.
	Change []Column
	// Rekey, unless nil, replaces the identity, and drops the columns of plainrow's that only the old one needed.
	// It may name columns that are added, and the old key may have some that are dropped or changed.
	// Rehash follows where it is needed. A table that becomes ByHash has no rows.
	Rekey *Rekey
}

// Rename is part of an Alteration.
type Rename struct{ From, To string }

// Rekey is part of an Alteration.
type Rekey struct {
	Identity Identity
	Key      []string
}

// Shorten returns a name of at most limit bytes that stands for one that is not legal: as much of its legal start as
// there is room for, and a hash of the whole. Stored tables are found by these names, so they must never change.
func Shorten(legalStart, whole string, limit int) string {
	sum := sha256.Sum256([]byte(whole))
	suffix := "_" + hex.EncodeToString(sum[:4])
	end := min(len(legalStart), limit-len(suffix))
	for end > 0 && end < len(legalStart) && !utf8.RuneStart(legalStart[end]) {
		end--
	}
	return legalStart[:end] + suffix
}
