package mysql

import (
	"maps"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
)

// overlay is the state, at a window's end, of each key that changed in it.
type overlay map[string]*folded

// folded is a key's last row in the log, split but not decoded.
type folded struct {
	image *row.Image
	// cells is nil for a deleted row.
	cells []change.Value
	// patches says that the row existed throughout, so that what cells lacks can come from the read.
	patches bool
	// under has what cells lacks, if that came in another image's form.
	under *folded
}

func (o overlay) apply(image *row.Image, batch *change.Batch, before, after []change.Value) error {
	next := &folded{image: image, cells: after}
	if before != nil {
		key, err := image.AppendKey(nil, batch, before)
		if err != nil {
			return err
		}
		earlier := o[string(key)]
		if earlier != nil {
			next.completeFrom(earlier)
		}
		keepsKey := after != nil && !row.Differ(before, after, image.Table.Key)
		next.patches = keepsKey && (earlier == nil || earlier.patches) && next.incomplete()
		o[string(key)] = &folded{}
	}
	if after == nil {
		return nil
	}
	key, err := image.AppendKey(nil, batch, after)
	o[string(key)] = next
	return err
}

// hasPatches reports whether a row needs values from the read.
func (o overlay) hasPatches() bool {
	for _, f := range o {
		if f.patches {
			return true
		}
	}
	return false
}

// rowsBetween returns the rows that replace or add to a read of the keys above low and up to high.
// It reports false if the log has one of them only in part.
func (o overlay) rowsBetween(server *lookups, order keyOrder, low, high string) ([]*folded, bool, error) {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(o)), func(key string) bool {
		return o[key].cells == nil || o[key].patches
	})
	delivered, err := order.atMost(server, keys, low)
	if err != nil {
		return nil, false, err
	}
	inReach, err := order.atMost(server, keys, high)
	if err != nil {
		return nil, false, err
	}
	var rows []*folded
	for i, key := range keys {
		if inReach[i] && !delivered[i] {
			rows = append(rows, o[key])
		}
	}
	return rows, !slices.ContainsFunc(rows, (*folded).incomplete), nil
}

func (f *folded) completeFrom(earlier *folded) {
	if !f.incomplete() || earlier.cells == nil {
		return
	}
	if earlier.image != f.image {
		f.under = earlier
		return
	}
	f.under = earlier.under
	for i := range min(len(f.cells), len(earlier.cells)) {
		if f.cells[i].State == change.Missing {
			f.cells[i] = earlier.cells[i]
		}
	}
}

func (f *folded) incomplete() bool {
	for i := range f.cells {
		if f.lacks(i) {
			return true
		}
	}
	return false
}

func (f *folded) lacks(column int) bool {
	return f == nil || f.cells[column].State == change.Missing && f.under.lacks(column)
}

// decodeOver replaces the values that the log has.
func (f *folded) decodeOver(b *change.Batch, values []change.Value) error {
	if f.under != nil {
		if err := f.under.decodeOver(b, values); err != nil {
			return err
		}
	}
	cells := b.NewRow(len(f.cells))
	copy(cells, f.cells)
	if err := f.image.Decode(b, cells); err != nil {
		return err
	}
	for i, v := range cells {
		if v.State != change.Missing {
			values[i] = v
		}
	}
	return nil
}
