// Package catalog is a client of Iceberg tables in format 2, in a folder or behind a REST catalog.
//
// The packages beside it are its parts: metadata and manifest know Iceberg's files, storage holds them, and folder
// and rest are the two ways to make a new version of a table the current one.
package catalog

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/internal/external/iceberg/manifest"
	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
	"github.com/plainrow/plainrow/internal/external/iceberg/outage"
	"github.com/plainrow/plainrow/internal/external/iceberg/storage"
)

// ErrConflict says that another writer was first, and that nothing was changed.
var ErrConflict = metadata.ErrConflict

// backend knows the current version of each table.
type backend interface {
	// Load returns nil if there is no such table.
	Load(ctx context.Context, namespace, name string) (*metadata.Table, storage.Store, error)
	Create(ctx context.Context, namespace, name string, first *metadata.Table) (*metadata.Table, storage.Store, error)
	// Commit tries once. It fails with metadata.ErrUnknown where a look at the table can tell more.
	Commit(ctx context.Context, namespace, name string, update *metadata.Update) (*metadata.Table, error)
	// Repair finishes what a crash has left of the table's last commit.
	Repair(namespace, name string) error
}

// Catalog and all that it returns may be used by many goroutines.
type Catalog struct {
	backend   backend
	directory string
	names     nameRule
	outages   *outage.Policy
	log       *slog.Logger
	isWriter  atomic.Bool
}

// Directory is empty for a REST catalog.
func (c *Catalog) Directory() string { return c.directory }

// RetryForEver makes all later calls wait for a catalog or a store that is down, until their context ends.
func (c *Catalog) RetryForEver() { c.outages.RetryForEver() }

// RepairOnLoad makes Load finish a commit that a crash has cut short, so that all readers see what Load returns.
// A writer calls it before its first Load. Without it, Load changes nothing.
func (c *Catalog) RepairOnLoad() { c.isWriter.Store(true) }

// Load returns nil if there is no such table. It refuses formats other than 2.
func (c *Catalog) Load(ctx context.Context, name Name) (*Table, error) {
	version, store, err := c.backend.Load(ctx, name.Namespace, name.Table)
	if err != nil {
		return nil, fmt.Errorf("cannot load the Iceberg table %s: %w", name, err)
	}
	if version == nil {
		return nil, nil
	}
	if c.isWriter.Load() {
		if err := c.backend.Repair(name.Namespace, name.Table); err != nil {
			return nil, fmt.Errorf("cannot finish the last commit to the Iceberg table %s: %w", name, err)
		}
	}
	return c.newTable(name, version, store)
}

// Create makes the namespace too. The catalog may give the fields other IDs. It fails with ErrConflict if the table
// is there, also where an earlier try of this call may have made it.
func (c *Catalog) Create(
	ctx context.Context, name Name, schema *iceberg.Schema, spec []PartitionField, properties map[string]string,
) (_ *Table, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot create the Iceberg table %s: %w", name, err)
		}
	}()
	first, err := metadata.New(schema, specFields(spec), properties)
	if err != nil {
		return nil, err
	}
	if err := checkPresentSpec(first); err != nil {
		return nil, err
	}
	// SeaweedFS would overwrite the first metadata file of a table that exists.
	existing, _, err := c.backend.Load(ctx, name.Namespace, name.Table)
	if err != nil {
		return nil, err
	}
	if existing != nil {
		return nil, ErrConflict
	}
	version, store, err := c.backend.Create(ctx, name.Namespace, name.Table, first)
	if err != nil {
		return nil, err
	}
	return c.newTable(name, version, store)
}

func checkPresentSpec(version *metadata.Table) error {
	layout, err := manifest.NewLayout(version, version.SpecID)
	if err != nil {
		return err
	}
	return layout.Check()
}
