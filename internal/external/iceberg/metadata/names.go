package metadata

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/google/uuid"
)

// Some stores take only Java's patterns for the names of a table's files, which leave nothing free but a UUID. So the
// last bytes of that UUID mark a file as one that plainrow has made for this table. The mark depends on the table,
// because a table that was renamed shares its location with the next one that gets its old name.
const (
	markSize   = 4
	uuidLength = 36
)

func (t *Table) mark() []byte {
	hash := sha256.Sum256([]byte("plainrow " + strings.ToLower(t.UUID)))
	return hash[:markSize]
}

// newID returns a UUID that was never used. Later ones sort after earlier ones.
func (t *Table) newID() string {
	id := uuid.Must(uuid.NewV7())
	copy(id[len(id)-markSize:], t.mark())
	return id.String()
}

// NewFileName returns a name with an ending, such as .parquet or -deletes.parquet. Those stores refuse most other
// extensions, but take a name with none, so .keys gives a name that ends with -keys.
func (t *Table) NewFileName(ending string) string {
	if !strings.HasSuffix(ending, ".parquet") {
		ending = strings.ReplaceAll(ending, ".", "-")
	}
	return t.newID() + ending
}

// NewManifestName returns a name for a manifest.
func (t *Table) NewManifestName() string { return t.newID() + "-m0.avro" }

// NewListName returns a name for the manifest list of a snapshot.
func (t *Table) NewListName(snapshotID int64) string {
	return fmt.Sprintf("snap-%d-1-%s.avro", snapshotID, t.newID())
}

// Made says whether a name is one that these functions gave for the table.
func (t *Table) Made(name string) bool {
	if strings.HasPrefix(name, "snap-") {
		_, name, _ = strings.Cut(name[len("snap-"):], "-1-")
	}
	id, err := uuid.Parse(name[:min(len(name), uuidLength)])
	return err == nil && id.Version() == 7 && bytes.HasSuffix(id[:], t.mark())
}
