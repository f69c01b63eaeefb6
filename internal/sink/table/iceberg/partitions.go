package iceberg

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/datafile"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/schema"
)

const unsuitedSetting = "a setting does not suit the table, which keeps its partitions where it can"

// wantedSpec returns the partitions that the setting partition-by asks for, if any of a table's sources has one.
func (s *site) wantedSpec(t *schema.Table) (spec []catalog.PartitionField, isSet bool, err error) {
	if s.options.PartitionBy == nil {
		return nil, false, nil
	}
	for _, replica := range t.Active() {
		setting := s.options.PartitionBy(replica.Layout.Namespace(), replica.Layout.Name)
		if setting == "" {
			continue
		}
		if spec, err = specOf(setting, t); err != nil {
			return nil, false, fmt.Errorf("partition-by: %w", err)
		}
		return spec, true, nil
	}
	return nil, false, nil
}

func specOf(setting string, t *schema.Table) (spec []catalog.PartitionField, _ error) {
	terms, err := table.ParseTerms(setting)
	if err != nil {
		return nil, err
	}
	for _, term := range terms {
		i := slices.IndexFunc(t.Fields, func(f schema.Field) bool { return strings.EqualFold(f.Name, term.Column) })
		if i < 0 {
			return nil, fmt.Errorf("the table has no column %s", term.Column)
		}
		spec = append(spec, catalog.PartitionField{SourceID: t.Fields[i].ID, Transform: transformOf(term)})
	}
	_, err = datafile.NewPartitioner(catalog.NewSpec, spec, fileFields(t.Fields))
	return spec, err
}

// transformOf spells a term's transform as Iceberg's metadata does.
func transformOf(term table.Term) string {
	if term.Width == 0 {
		return term.Transform
	}
	return fmt.Sprintf("%s[%d]", term.Transform, term.Width)
}

// chooseSpec follows the setting. With none, or one that no longer suits the table, it keeps what it can of held.
func (t *liveTable) chooseSpec(of *schema.Table, held []catalog.PartitionField) []catalog.PartitionField {
	wanted, isSet, err := t.wantedSpec(of)
	if isSet {
		return wanted
	}
	if err != nil {
		t.warnOnce(unsuitedSetting, "cause", err)
	}
	fields := append(fileFields(of.Fields), t.users...)
	return slices.DeleteFunc(slices.Clone(held), func(field catalog.PartitionField) bool {
		_, err := datafile.NewPartitioner(catalog.NewSpec, []catalog.PartitionField{field}, fields)
		return err != nil
	})
}

// specAfter also reports whether all files must be written again, since readers could not make out their partitions.
func (t *liveTable) specAfter(m *schema.Migration) (spec []catalog.PartitionField, rewritesAll bool) {
	held := slices.Clone(t.batch.spec)
	for i := range held {
		held[i].SourceID = m.Successor(held[i].SourceID)
	}
	spec = t.chooseSpec(m.After, held)

	isGone := func(f catalog.PartitionField) bool {
		return m.Before.Field(f.SourceID) != nil && m.After.Field(f.SourceID) == nil
	}
	for _, older := range t.remote.Specs {
		rewritesAll = rewritesAll || slices.ContainsFunc(older, isGone)
	}
	return spec, rewritesAll || !slices.Equal(spec, t.batch.spec)
}

// specID is that of the files that the batch writes.
func (t *liveTable) specID() int {
	if slices.Equal(t.batch.spec, t.remote.Specs[t.remote.SpecID]) {
		return t.remote.SpecID
	}
	return catalog.NewSpec
}
