package mask

import (
	"fmt"
	"maps"

	"github.com/plainrow/plainrow/change"
)

// decision chooses the masks of one layout, given the table's history.
type decision struct {
	masker      *Masker
	table       *change.Table
	before, now history
	// isAhead says that the layout is the server's of today, and that the log may still hold earlier ones.
	isAhead bool
	// undecided holds the columns, with their origins, that a layout which is ahead has no IDs to decide by.
	undecided map[string][]origin
}

// run fills d.now.
func (d *decision) run() error {
	maps.Copy(d.now.Methods, d.before.Methods)
	for i := range d.table.Columns {
		if err := d.decideColumn(i); err != nil {
			return err
		}
	}
	return d.checkKey()
}

// decideColumn goes by the user's rules, else by the column's identity, else by its name.
func (d *decision) decideColumn(i int) error {
	c := d.table.Columns[i]
	if d.masker.isExempt(d.table, c.Name) {
		delete(d.now.Methods, c.Name)
		return nil
	}
	if rule := d.masker.columnRule(d.table, c.Name); rule >= 0 {
		d.now.Methods[c.Name] = d.masker.Columns[rule].Method
		return nil
	}
	if method := d.before.methodBeforeRename(c); method != "" {
		d.now.Methods[c.Name] = method
		return nil
	}
	if d.now.Methods[c.Name] != "" {
		return nil
	}
	return d.decideNew(i)
}

// decideNew is for a column that no rule names and that was not masked before.
func (d *decision) decideNew(i int) error {
	m, c := d.masker, d.table.Columns[i]
	isMasked, err := d.inherit(i, d.origins(i))
	if err != nil {
		return err
	}
	switch {
	case isMasked:
	case m.masksByDefault(d.table, c):
		d.maskByDefault(i)
	case d.before.find(c.Name) < 0 && LooksPersonal(c):
		m.Log.Warn("a column looks personal and is not masked; name it with --mask or --no-mask",
			"table", d.table.String(), "column", c.Name)
	}
	return nil
}

// origins returns those that column i has in this layout, or else those that Survey has left for it.
func (d *decision) origins(i int) []origin {
	c := d.table.Columns[i]
	origins := d.before.guessOrigins(&d.now, i)
	if origins == nil && d.before.nameOf(c.ID) == c.Name {
		return nil // Survey has meant a column that takes this name later
	}
	leftOpen := d.masker.undecided[d.table.String()]
	if origins == nil {
		origins = leftOpen[c.Name]
	}
	delete(leftOpen, c.Name)
	return origins
}

// checkKey keeps a row's key the same from one record to the next.
func (d *decision) checkKey() error {
	for _, i := range d.table.Key {
		name := d.table.Columns[i].Name
		method := d.now.Methods[name]
		if method != "" && method != Encrypt && method != Hash {
			return fmt.Errorf("column %s is part of the key of %s, and with the mask %s "+
				"its rows could not be told apart; use encrypt or hash", name, d.table, method)
		}
		d.now.KeyForms[name] = d.masker.Keys.fingerprint(method)
		form, known := d.before.KeyForms[name]
		hasChanged := (known || d.masker.wasClear) && form != d.now.KeyForms[name]
		if hasChanged && !d.isReadAgain() {
			return fmt.Errorf("column %s is part of the key of %s, and its mask or masking key has changed, "+
				"so new records would not match earlier ones; "+
				"run once with --resnapshot for that table (on convert, start new outputs)", name, d.table)
		}
	}
	return nil
}

func (d *decision) isReadAgain() bool {
	return d.masker.Resnapshot.Match(d.table.Namespace(), d.table.Name)
}

// toStore returns the table's new history. Of a layout that is ahead, that keeps the columns which the log has
// reached. The key's new form counts all the same, since its resnapshot is stored with it.
func (d *decision) toStore() *history {
	if !d.isAhead {
		return &d.now
	}
	stored := d.now
	stored.Columns = d.before.Columns
	stored.IDs, stored.KeyIDs = d.before.IDs, d.before.KeyIDs
	stored.Methods = maps.Clone(d.now.Methods)
	stored.KeyForms = maps.Clone(d.now.KeyForms)
	for _, c := range d.table.Columns {
		if d.undecided[c.Name] != nil {
			delete(stored.Methods, c.Name)
			delete(stored.KeyForms, c.Name)
		} else if d.followsIdentity(c) {
			d.holdBackRename(&stored, c.Name)
		}
	}
	return &stored
}

func (d *decision) followsIdentity(c change.Column) bool {
	return d.before.methodBeforeRename(c) != "" && !d.masker.isChosen(d.table, c.Name)
}

// holdBackRename leaves a name's method as it was, since until the log reaches the rename, the name may be
// another column's. Only a mask that can be undone is given to it early.
func (d *decision) holdBackRename(stored *history, name string) {
	if earlier := d.before.Methods[name]; earlier != "" {
		stored.Methods[name] = earlier
	} else if !stored.Methods[name].isReversible() {
		delete(stored.Methods, name)
	}
}
