package mysql

import (
	"slices"

	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// A MERGE table shows the rows of other tables. The log has a change only under the name that it was made through.

// sharers returns the other tables that show rows of this one.
func (t *tables) sharers(name schema.Name) []schema.Name {
	if t.derived.sharers == nil {
		t.derived.sharers = findSharers(t.known.Tables)
	}
	return t.derived.sharers[name]
}

func findSharers(definitions map[schema.Name]*schema.Table) map[schema.Name][]schema.Name {
	mergedInto := map[schema.Name][]schema.Name{}
	for name, definition := range definitions {
		if definition == nil {
			continue
		}
		for _, member := range definition.Union {
			mergedInto[member] = append(mergedInto[member], name)
		}
	}
	sharing := map[schema.Name][]schema.Name{}
	for member, merges := range mergedInto {
		group := append(slices.Clone(merges), member)
		for _, name := range group {
			others := slices.DeleteFunc(slices.Clone(group), func(other schema.Name) bool { return other == name })
			sharing[name] = addNames(sharing[name], others)
		}
	}
	return sharing
}
