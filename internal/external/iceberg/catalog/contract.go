// Package catalog is a client of Iceberg tables in format 2, in a folder or behind a REST catalog.
package catalog

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/apache/iceberg-go"
)

// Options are those of Parse.
type Options struct {
	// Secret is a token, or an OAuth2 client's secret, if the address has none.
	Secret  string
	Timeout time.Duration
	// SpillDir is for files on their way to a store. It may be empty.
	SpillDir string
}

// Address is what follows iceberg= in --to.
type Address struct{}

// Parse touches nothing.
func Parse(address string, options Options) (*Address, error) { panic("unwritten") }

// String has no secret.
func (a *Address) String() string { panic("unwritten") }

// Directory is empty for a REST catalog.
func (a *Address) Directory() string { panic("unwritten") }

// Connect changes nothing. It fails if the folder could not be written, or the catalog refuses us.
func (a *Address) Connect(ctx context.Context, log *slog.Logger) (*Catalog, error) { panic("unwritten") }

// Catalog and all that it returns may be used by many goroutines.
type Catalog struct{}

// RetryForEver makes all later calls wait for a catalog or a store that is down, until their context ends.
func (c *Catalog) RetryForEver() { panic("unwritten") }

// Name is that of a table in a catalog.
type Name struct {
	Namespace string `json:"namespace"`
	Table     string `json:"table"`
}

func (n Name) String() string { return n.Namespace + "." + n.Table }

// Place returns the name itself if it is legal there. Different names get different places, which never change.
func (c *Catalog) Place(namespace, table string) Name { panic("unwritten") }

// ErrConflict says that another writer was first, and that nothing was changed.
var ErrConflict = errors.New("another program has changed the table")

// Load returns nil if there is no such table. It refuses formats other than 2.
func (c *Catalog) Load(ctx context.Context, name Name) (*Table, error) { panic("unwritten") }

// Create makes the namespace too. The catalog may give the fields other IDs. It fails with ErrConflict if the table
// is there, also where an earlier try of this call may have made it.
func (c *Catalog) Create(
	ctx context.Context, name Name, schema *iceberg.Schema, spec []PartitionField, properties map[string]string,
) (*Table, error) {
	panic("unwritten")
}

// PartitionField is a part of a partition spec. The catalog chooses its ID and its name.
type PartitionField struct {
	SourceID int `json:"source"`
	// Transform is as Iceberg spells it, such as day or bucket[16].
	Transform string `json:"transform"`
}

// Table is one version of a table. It never changes.
type Table struct {
	Name         Name
	UUID         string
	Schema       *iceberg.Schema
	LastColumnID int
	// Specs has all partition specs by their IDs, and SpecID is that of the present one.
	Specs      map[int][]PartitionField
	SpecID     int
	Properties map[string]string
	// History has the current snapshot of the main branch, and then its ancestors that are kept. It may be empty.
	History []Snapshot
}

// Snapshot is part of a table's history.
type Snapshot struct {
	ID, Sequence int64
	// Parent is 0 if there is none. It may have expired.
	Parent  int64
	Time    time.Time
	Summary map[string]string
}

// Content is the kind of a file.
type Content int

// The kinds, with Iceberg's numbers.
const (
	Data Content = iota
	PositionDeletes
	EqualityDeletes
)

// NewSpec stands for the ID that Change.Spec will get.
const NewSpec = -1

// Partition can be compared, and stored as JSON.
type Partition struct {
	Spec   int    `json:"spec"`
	Values string `json:"values,omitempty"`
}

// NewPartition takes the result of each transform, or nil for NULL. A file that is listed has the same Values as
// the one that was added, also after its source column has become wider.
func NewPartition(spec int, values []iceberg.Literal) Partition { panic("unwritten") }

// File is a file of rows or of deletes. Its JSON is stored.
type File struct {
	Content   Content   `json:"content,omitempty"`
	Path      string    `json:"path"`
	Size      int64     `json:"size"`
	Rows      int64     `json:"rows"`
	Partition Partition `json:"partition"`

	// These are only for a file that is added.
	Columns   []ColumnMetrics `json:"columns,omitempty"`
	RowGroups []int64         `json:"row_groups,omitempty"`

	// Sequence is the data sequence number, and only for a file that is listed.
	Sequence int64 `json:"-"`
}

// ColumnMetrics has its bounds in Iceberg's binary form, or nil.
type ColumnMetrics struct {
	ID     int   `json:"id"`
	Size   int64 `json:"size"`
	Values int64 `json:"values"`
	Nulls  int64 `json:"nulls"`
	// NaNs is nil but for floats.
	NaNs  *int64 `json:"nans,omitempty"`
	Lower []byte `json:"lower"`
	Upper []byte `json:"upper"`
}

// Files lists those of the current snapshot. It refuses files that are not Parquet.
func (t *Table) Files(ctx context.Context) ([]File, error) { panic("unwritten") }

// Change is one snapshot, with what changes together with it. It may have no files.
type Change struct {
	Add []File
	// Remove has paths of live files, of any kind.
	Remove     []string
	RemovesAll bool
	// KeepsRows marks a compaction.
	KeepsRows bool

	// Schema, unless nil, becomes the current one, with its own field IDs.
	Schema *iceberg.Schema
	// Spec, unless nil, becomes the present one.
	Spec       *[]PartitionField
	Properties map[string]string
	Summary    map[string]string
}

// Commit makes a change durable, all or nothing, if the table has the same UUID, current snapshot and schema as t.
// If the answer is lost, it finds out what has happened. It also merges small manifests, and removes old metadata
// files. After an error other than ErrConflict the outcome is unknown.
func (t *Table) Commit(ctx context.Context, change Change) (*Table, error) { panic("unwritten") }

// Expire removes the snapshots that were replaced before a time, and then the files that only they needed.
// It keeps what tags and branches need. It returns t, and asks no server, if there are none.
func (t *Table) Expire(ctx context.Context, before time.Time) (*Table, error) { panic("unwritten") }

// RemoveOrphans removes files that this package made for the table before a time, and that no snapshot of
// the table's latest version needs.
func (t *Table) RemoveOrphans(ctx context.Context, before time.Time) error { panic("unwritten") }

// NewFile begins a file in the table's place for data, under a new name with this ending.
func (t *Table) NewFile(ending string) (*Upload, error) { panic("unwritten") }

// Upload is a file that is being written. It is for one goroutine at a time.
type Upload struct {
	Path string
}

func (u *Upload) Write(data []byte) (int, error) { panic("unwritten") }

// Size counts the bytes so far.
func (u *Upload) Size() int64 { panic("unwritten") }

// Finish makes the file and its name durable.
func (u *Upload) Finish(ctx context.Context) error { panic("unwritten") }

// Abort does nothing after Finish.
func (u *Upload) Abort() { panic("unwritten") }

// Opened is a file that is being read.
type Opened interface {
	io.ReaderAt
	io.Closer
}

// Open reads a file for as long as ctx lasts. It, or else a read, fails with fs.ErrNotExist if the file is gone.
func (t *Table) Open(ctx context.Context, path string, size int64) (Opened, error) { panic("unwritten") }

// Discard removes files that no snapshot has or will have. What it cannot remove is left to RemoveOrphans.
func (t *Table) Discard(ctx context.Context, paths []string) { panic("unwritten") }
