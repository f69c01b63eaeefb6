package mask

// A mask follows its values to a new name in two ways. A column that has the ID of a masked one is that column,
// and keeps its method. Any other may hold a copy of masked values, which no log tells, so it inherits a mask
// on a guess. IDs never withdraw a guess: they only ever add masks, or settle which method applies.

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
)

// origin is a masked column whose values another column may hold.
type origin struct {
	name   string
	id     int
	method Method
}

// isReversible picks the methods that may rest on a guess.
func (m Method) isReversible() bool { return m == Encrypt || m == Random }

// nameOf returns the name of the column with an ID, or "".
func (h *history) nameOf(id int) string {
	if at := slices.Index(h.IDs, id); id != 0 && at >= 0 && at < len(h.Columns) {
		return h.Columns[at].Name
	}
	return ""
}

// methodBeforeRename returns the mask that a column had under another name, or "".
func (h *history) methodBeforeRename(c change.Column) Method {
	former := h.nameOf(c.ID)
	if former == "" || former == c.Name {
		return ""
	}
	return h.Methods[former]
}

// hasRenamed reports whether a masked column is in h under another name.
func (h *history) hasRenamed(o origin) bool {
	name := h.nameOf(o.id)
	return name != "" && name != o.name
}

func (h *history) originAt(place int) origin {
	name := h.Columns[place].Name
	o := origin{name: name, method: h.Methods[name]}
	if place < len(h.IDs) {
		o.id = h.IDs[place]
	}
	return o
}

// guessOrigins returns the masked columns whose values column i of now may hold. It goes by names and places
// alone, and errs on the side of masking.
func (h *history) guessOrigins(now *history, i int) (origins []origin) {
	column := now.Columns[i]
	was := h.find(column.Name)
	isNew := was < 0
	for place, masked := range h.Columns {
		if h.Methods[masked.Name] == "" {
			continue
		}
		stands := now.find(masked.Name)
		isGone := isNew && stands < 0
		if isGone && i == place && len(now.Columns) == len(h.Columns) {
			return []origin{h.originAt(place)} // of several renamed at once, each keeps its place
		}
		tookItsPlace := isNew && column.Kind == masked.Kind && stands > i &&
			now.leftNeighbor(i, h) == h.leftNeighbor(place, now)
		traded := !isNew && was != i && i == place && stands == was
		if isGone || tookItsPlace || traded {
			origins = append(origins, h.originAt(place))
		}
	}
	return origins
}

// leftNeighbor names the nearest column before i that other has too.
func (h *history) leftNeighbor(i int, other *history) string {
	for _, c := range slices.Backward(h.Columns[:i]) {
		if other.find(c.Name) >= 0 {
			return c.Name
		}
	}
	return ""
}

// inherit masks column i on the guess that it holds the values of its origins. It reports whether it has.
func (d *decision) inherit(i int, origins []origin) (isMasked bool, err error) {
	c := d.table.Columns[i]
	var names []string
	for _, o := range origins {
		method := o.method
		switch {
		case method.isReversible():
		case d.isAhead && c.ID == 0 && o.id != 0:
			// The log will bring this column with its ID, which may well settle it.
			d.undecided[c.Name] = origins
			d.now.Methods[c.Name] = Encrypt
			return true, nil
		case !d.now.hasRenamed(o):
			return false, d.askForRule(c, o)
		case !slices.Contains(d.table.Key, i):
			method = Encrypt // it is not that column, but may hold a copy
		case d.wasKey(c):
			continue // a mask would part its rows from the earlier ones
		default:
			return false, d.askForRule(c, o)
		}
		if d.now.Methods[c.Name] != Random {
			d.now.Methods[c.Name] = method
		}
		names = append(names, o.name)
	}
	if names == nil {
		return false, nil
	}
	d.masker.Log.Warn("a column may be a masked one under a new name, so it is masked too; --no-mask undoes that",
		"table", d.table.String(), "column", c.Name, "was", strings.Join(names, " or "))
	return true, nil
}

// wasKey reports whether an earlier layout had the column in its key, under whatever name.
func (d *decision) wasKey(c change.Column) bool {
	return c.ID != 0 && slices.Contains(d.before.KeyIDs, c.ID)
}

func (d *decision) askForRule(c change.Column, o origin) error {
	return fmt.Errorf("column %s of %s may be the column %s under a new name, whose mask is %s; "+
		"say which with --mask '%s=%[4]s' or --no-mask '%[5]s'",
		c.Name, d.table, o.name, o.method, regexp.QuoteMeta(d.table.Name+"."+c.Name))
}
