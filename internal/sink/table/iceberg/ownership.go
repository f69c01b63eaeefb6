package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/datafile"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/ledger"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/schema"
)

// These are a table's properties. commitProperty is also in the summary of each snapshot that plainrow makes.
const (
	pipelineProperty = "plainrow.pipeline"
	outputProperty   = "plainrow.output"
	commitProperty   = "plainrow.commit"
	// fieldsProperty lists the IDs of plainrow's fields, for when the ledger no longer does.
	fieldsProperty = "plainrow.fields"
)

func (s *site) ownership() map[string]string {
	return map[string]string{pipelineProperty: s.options.Name, outputProperty: s.output}
}

func listFields(ids []int) string { return fmt.Sprint(ids) }

func listsField(list string, id int) bool {
	return slices.Contains(strings.Fields(strings.Trim(list, "[]")), strconv.Itoa(id))
}

// takeOn makes a table that the ledger does not have, or takes one that is free.
func (s *site) takeOn(ctx context.Context, name catalog.Name, layout *change.Table) (*liveTable, error) {
	for {
		remote, err := s.claim(ctx, name, layout)
		if errors.Is(err, catalog.ErrConflict) {
			continue
		}
		if err != nil {
			return nil, err
		}
		stored := definition{Name: name, UUID: remote.UUID, Commit: lastCommit(remote)}
		stored.Schema = adoptedSchema(remote, layout)
		return newLiveTable(s, stored), nil
	}
}

func (s *site) claim(ctx context.Context, name catalog.Name, layout *change.Table) (*catalog.Table, error) {
	remote, err := s.catalog.Load(ctx, name)
	if err != nil {
		return nil, err
	}
	if remote == nil {
		designed, spec, err := s.design(name, layout)
		if err != nil {
			return nil, err
		}
		return s.catalog.Create(ctx, name, icebergSchema(designed, nil, nil), spec, s.ownership())
	}
	if remote.Properties[outputProperty] == s.output {
		return remote, s.requireNothingKept(ctx, remote)
	}
	if err := s.requireFree(ctx, remote); err != nil {
		return nil, err
	}
	properties := s.ownership()
	properties[fieldsProperty] = listFields(adoptedSchema(remote, layout).OwnIDs())
	return remote.Commit(ctx, catalog.Change{Properties: properties})
}

// design returns the fields and the partitions of a new table.
func (s *site) design(name catalog.Name, layout *change.Table) (*schema.Table, []catalog.PartitionField, error) {
	if name.Namespace == s.catalog.Place(ledger.Namespace, name.Table).Namespace {
		return nil, nil, errors.New("that namespace is plainrow's own; use --route to write to another")
	}
	migration, err := new(schema.Table).Alter(layout, schema.Situation{KeepsDeleted: s.options.KeepsDeleted})
	if err != nil {
		return nil, nil, err
	}
	spec, _, err := s.wantedSpec(migration.After)
	return migration.After, spec, err
}

// requireFree fails unless a table is this pipeline's, or is empty and no other's.
func (s *site) requireFree(ctx context.Context, remote *catalog.Table) error {
	owner, isOwned := remote.Properties[pipelineProperty]
	switch {
	case isOwned && remote.Properties[outputProperty] == s.output:
		return nil
	case isOwned && owner != s.options.Name:
		return fmt.Errorf("it belongs to the pipeline %s, and an Iceberg table takes only one; "+
			"use --route to write to another table", owner)
	}
	hasRows, err := hasDataFiles(ctx, remote)
	if hasRows {
		return errors.New("it holds rows that this pipeline has not written; " +
			"drop that table, or use --route to write to another")
	}
	return err
}

// requireNothingKept is for a table that was lost, and is about to be emptied. No snapshot brings marked rows back.
func (s *site) requireNothingKept(ctx context.Context, remote *catalog.Table) error {
	if !s.options.KeepsDeleted {
		return nil
	}
	hasRows, err := hasDataFiles(ctx, remote)
	if hasRows {
		return errors.New("it must be filled afresh, and would lose the rows that --deletes keep has kept; " +
			"first drop that table, after saving any rows that you need")
	}
	return err
}

func hasDataFiles(ctx context.Context, remote *catalog.Table) (bool, error) {
	files, err := remote.Files(ctx)
	return slices.ContainsFunc(files, func(f catalog.File) bool { return f.Content == catalog.Data }), err
}

// lastCommit returns the id of the last of plainrow's commits that a table shows. A rollback leaves the properties
// as they are, so those count only once all of its snapshots have expired.
func lastCommit(remote *catalog.Table) string {
	for _, snapshot := range remote.History {
		if id, isOwn := snapshot.Summary[commitProperty]; isOwn {
			return id
		}
	}
	if len(remote.History) == 0 || remote.History[len(remote.History)-1].Parent == 0 {
		return ""
	}
	return remote.Properties[commitProperty]
}

// lostTable says that a table no longer has all that plainrow has committed to it.
type lostTable struct{ what string }

func (e *lostTable) Error() string {
	return "it " + e.what + "; use --resnapshot to read the source's table again, " +
		"or with events convert them again into a new lake"
}

// lossIn returns nil if a table, which may be nil, is as the definition has it.
func (d definition) lossIn(remote *catalog.Table) *lostTable {
	switch {
	case remote == nil || remote.UUID != d.UUID:
		return &lostTable{"was dropped"}
	case lastCommit(remote) != d.Commit:
		return &lostTable{"does not match the state, since one of the two was rolled back or restored"}
	case len(d.Schema.Replicas) == 0:
		return nil
	}
	for _, field := range ownFields(d.Schema) {
		held, isThere := remote.Schema.FindFieldByID(field.ID)
		if !isThere {
			return &lostTable{"has lost its column " + field.Name}
		}
		if found, err := datafile.FieldOf(held); err != nil || !schema.IsSame(found.Type, field.Type) {
			return &lostTable{"was given another type for its column " + field.Name}
		}
	}
	return nil
}
