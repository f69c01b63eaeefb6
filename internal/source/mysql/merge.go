package mysql

import (
	"slices"

	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// A MERGE table shows the rows of other tables. The log has a change only under the name that it was made through.

// sharers returns the other tables that show rows of this one.
func (t *tables) sharers(name schema.Name) []schema.Name {
	if t.sharing == nil {
		t.sharing = findSharers(t.known.Tables)
	}
	return t.sharing[name]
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

// checkSharers acts on a change to the rows of a table, which the log does not show for those that share them.
func (r *reader) checkSharers(name schema.Name, sharers []schema.Name, at filePosition) error {
	for _, other := range sharers {
		if err := r.unlogged(other, "a change to "+name.String()+" (a MERGE table joins the two)", at); err != nil {
			return err
		}
	}
	return nil
}
