package clickhouse

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// storageFormat is the version of a storage's form, and of the record of a commit.
const storageFormat = 1

// definition is how a storage finds and orders its rows. Its comment has this as JSON.
type definition struct {
	Format int `json:"plainrow"`
	// Key is empty if the rows are numbered in database.SerialColumn.
	Key []string `json:"key,omitempty"`
	// HasHashes says that the table is database.ByKeyOrHash. The hash is all zeros where the key will do.
	HasHashes bool `json:"hashes,omitempty"`
	IsMerged  bool `json:"merged,omitempty"`

	OrderBy     []table.Term `json:"order_by,omitempty"`
	PartitionBy []table.Term `json:"partition_by,omitempty"`
}

func parseDefinition(name, comment string) (d definition, err error) {
	if json.Unmarshal([]byte(comment), &d) != nil || d.Format == 0 {
		return d, fmt.Errorf("the comment of %s is not the one that plainrow has given it; "+
			"put that back, or drop the table and use --resnapshot", name)
	}
	if d.Format > storageFormat {
		return d, fmt.Errorf("%s has format %d, which needs a newer plainrow", name, d.Format)
	}
	return d, nil
}

func (d definition) String() string {
	d.Format = storageFormat
	comment, _ := json.Marshal(d) // strings and numbers always can be
	return string(comment)
}

func (d definition) withIdentity(identity database.Identity, key []string) definition {
	d.Key, d.HasHashes = slices.Clone(key), identity == database.ByKeyOrHash
	return d
}

// identity lists the columns that tell a row from all others.
func (d definition) identity() []string {
	columns := slices.Clone(d.Key)
	if d.HasHashes {
		columns = append(columns, database.HashColumn)
	}
	if len(d.Key) == 0 {
		columns = append(columns, database.SerialColumn)
	}
	if d.IsMerged && !slices.Contains(columns, change.ShardColumn) {
		columns = append(columns, change.ShardColumn)
	}
	return columns
}

// place lists the columns that decide where a row is stored. A version replaces only those in its own place.
func (d definition) place() []string {
	columns := d.identity()
	for _, term := range slices.Concat(d.OrderBy, d.PartitionBy) {
		if !slices.Contains(columns, term.Column) {
			columns = append(columns, term.Column)
		}
	}
	return columns
}

// rowsMove reports whether an update may give a row another place.
func (d definition) rowsMove() bool { return len(d.place()) > len(d.identity()) }

// allowsNull is for a column of the source. A key is faster without NULL.
func (d definition) allowsNull(column string) bool {
	return d.HasHashes || !slices.Contains(d.Key, column)
}

// order ends in the identity, so that no two rows share a place.
func (d definition) order() []table.Term {
	terms := slices.Clone(d.OrderBy)
	for _, column := range d.identity() {
		if term := (table.Term{Column: column, Transform: "identity"}); !slices.Contains(terms, term) {
			terms = append(terms, term)
		}
	}
	return terms
}

// renamed leaves out the terms whose columns get no name.
func (d definition) renamed(newName func(string) string) definition {
	rename := func(terms []table.Term) (kept []table.Term) {
		for _, term := range terms {
			if term.Column = newName(term.Column); term.Column != "" {
				kept = append(kept, term)
			}
		}
		return kept
	}
	d.Key = slices.Clone(d.Key)
	for i, column := range d.Key {
		d.Key[i] = newName(column)
	}
	d.OrderBy, d.PartitionBy = rename(d.OrderBy), rename(d.PartitionBy)
	return d
}

// spellTerm returns "" if the term does not suit its column's type.
func spellTerm(term table.Term, t sqlType) string {
	column := quote(term.Column)
	isDated := t.family == date || t.family == dateTime
	switch {
	case term.Transform == "identity":
		return column
	case term.Transform == "bucket":
		return fmt.Sprintf("modulo(sipHash64(%s), %d)", column, term.Width)
	case term.Transform == "truncate" && t.family == text:
		return fmt.Sprintf("substringUTF8(%s, 1, %d)", column, term.Width)
	case term.Transform == "truncate" && (t.family == signed || t.family == unsigned):
		return fmt.Sprintf("intDiv(%s, %d)", column, term.Width)
	case term.Transform == "year" && isDated:
		return "toYear(" + column + ")"
	case term.Transform == "month" && isDated:
		return "toYYYYMM(" + column + ")"
	case term.Transform == "day" && isDated:
		return "toYYYYMMDD(" + column + ")"
	case term.Transform == "hour" && t.family == dateTime:
		return "intDiv(toYYYYMMDDhhmmss(" + column + "), 10000)"
	}
	return ""
}

// suits also heeds that the server makes no partitions of floats.
func suits(term table.Term, t sqlType, isPartition bool) bool {
	isFloat := t.family == float && term.Transform == "identity"
	return spellTerm(term, t) != "" && (!isPartition || !isFloat)
}

// engine is the clause of CREATE TABLE, up to its TTL and its settings.
func (d definition) engine(typeOf func(column string) sqlType) string {
	spell := func(term table.Term) string { return spellTerm(term, typeOf(term.Column)) }
	clause := "ENGINE = ReplacingMergeTree(" + versionColumn + ", " + removedColumn + ")"
	return clause + " PARTITION BY " + keyOf(d.PartitionBy, spell) + " ORDER BY " + keyOf(d.order(), spell)
}

func keyOf(terms []table.Term, spell func(table.Term) string) string {
	if len(terms) == 0 {
		return "tuple()"
	}
	return "(" + spellAll(terms, spell) + ")"
}

// usualSettings make a commit outlast a loss of power, and let Purge remove deleted rows.
const usualSettings = "SETTINGS allow_nullable_key = 1, allow_experimental_replacing_merge_with_cleanup = 1, " +
	"fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1"
