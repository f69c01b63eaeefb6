package metadata

import (
	"strings"

	"github.com/google/uuid"
)

// FilePrefix begins the name of each file that plainrow makes for the table. It has a part of the table's UUID,
// because a table that was renamed shares its location with the next one that gets its old name.
func (t *Table) FilePrefix() string {
	id := uuid.MustParse(t.UUID).String()
	return "plainrow-" + id[len(id)-8:] + "-"
}

// NewFileName returns a name that was never used. Later names sort after earlier ones.
func (t *Table) NewFileName(ending string) string {
	id := uuid.Must(uuid.NewV7()).String()
	return t.FilePrefix() + strings.ReplaceAll(id, "-", "") + "." + strings.TrimPrefix(ending, ".")
}
