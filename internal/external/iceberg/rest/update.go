package rest

import (
	"maps"
	"slices"

	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
)

// object is one of JSON.
type object = map[string]any

// requirements are as near to Update.Fits as the protocol allows.
func requirements(u *metadata.Update) []object {
	base := u.Base
	var main *int64 // null asks that there be no such branch
	if base.SnapshotID != metadata.NoSnapshot {
		main = &base.SnapshotID
	}
	list := []object{
		{"type": "assert-table-uuid", "uuid": base.UUID},
		{"type": "assert-ref-snapshot-id", "ref": metadata.Main, "snapshot-id": main},
		{"type": "assert-current-schema-id", "current-schema-id": base.SchemaID},
	}
	if u.NewSchema != nil {
		last := base.LastColumnID
		list = append(list, object{"type": "assert-last-assigned-field-id", "last-assigned-field-id": last})
	}
	if u.NewSpec != nil {
		last := base.LastPartitionID
		list = append(list, object{"type": "assert-last-assigned-partition-id", "last-assigned-partition-id": last})
	}
	if u.ChangesSpec() || u.SchemaID != base.SchemaID {
		list = append(list,
			object{"type": "assert-default-spec-id", "default-spec-id": base.SpecID},
			object{"type": "assert-default-sort-order-id", "default-sort-order-id": base.SortOrderID})
	}
	for _, name := range slices.Sorted(maps.Keys(base.Refs)) {
		if len(u.Expired) > 0 && name != metadata.Main {
			id := base.Refs[name].SnapshotID
			list = append(list, object{"type": "assert-ref-snapshot-id", "ref": name, "snapshot-id": id})
		}
	}
	return list
}

func actions(u *metadata.Update) []any {
	list := shapeActions(u)
	if len(u.Properties) > 0 {
		list = append(list, object{"action": "set-properties", "updates": u.Properties})
	}
	if u.Snapshot != nil {
		type setRef struct {
			Action string `json:"action"`
			Name   string `json:"ref-name"`
			metadata.Ref
		}
		list = append(list,
			object{"action": "add-snapshot", "snapshot": u.Snapshot},
			setRef{"set-snapshot-ref", metadata.Main, u.MainRef(u.Base)})
	}
	if len(u.Expired) > 0 {
		list = append(list, object{"action": "remove-snapshots", "snapshot-ids": u.Expired})
	}
	return list
}

// shapeActions name the IDs that we expect, since the snapshot and its manifests already have them.
func shapeActions(u *metadata.Update) []any {
	var list []any
	if u.NewSchema != nil {
		list = append(list, object{"action": "add-schema", "schema": u.NewSchema, "last-column-id": u.LastColumnID})
	}
	if u.SchemaID != u.Base.SchemaID {
		list = append(list, object{"action": "set-current-schema", "schema-id": u.SchemaID})
	}
	if u.NewSpec != nil {
		list = append(list, object{"action": "add-spec", "spec": u.NewSpec})
	}
	if u.ChangesSpec() {
		list = append(list, object{"action": "set-default-spec", "spec-id": u.SpecID})
	}
	if u.DropsSortOrder {
		list = append(list,
			object{"action": "add-sort-order", "sort-order": metadata.Unsorted()},
			object{"action": "set-default-sort-order", "sort-order-id": 0})
	}
	return list
}
