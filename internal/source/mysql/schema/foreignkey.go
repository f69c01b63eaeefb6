package schema

import (
	"slices"
	"strconv"
	"strings"
)

// Action is what a change to a parent row does to its children.
type Action string

// The actions. InnoDB treats RESTRICT and SET DEFAULT like NO ACTION.
const (
	NoAction Action = ""
	Cascade  Action = "cascade"
	SetNull  Action = "set null"
)

// ForeignKey is a reference to a parent table. Its names of columns may differ from the columns' own in letter case.
type ForeignKey struct {
	// Name is empty if the server has made it up in a way that is not sure.
	Name          string   `json:"name,omitempty"`
	Columns       []string `json:"columns"`
	Parent        Name     `json:"parent"`
	ParentColumns []string `json:"parent_columns"`
	// These say that a delete or an update of the parent changes the child.
	OnDelete bool `json:"on_delete,omitempty"`
	OnUpdate bool `json:"on_update,omitempty"`
	// These say how it does. Early states lack them: see IsComplete.
	DeleteAction Action `json:"delete_action,omitempty"`
	UpdateAction Action `json:"update_action,omitempty"`
}

// IsComplete is false for a key whose actions or parent columns only the server can tell.
func (k ForeignKey) IsComplete() bool {
	knowsActions := k.OnDelete == (k.DeleteAction != NoAction) && k.OnUpdate == (k.UpdateAction != NoAction)
	return knowsActions && len(k.ParentColumns) == len(k.Columns) && !slices.Contains(k.ParentColumns, "")
}

func (k ForeignKey) changesChild() bool { return k.OnDelete || k.OnUpdate }

func (k ForeignKey) isUnnamed() bool { return k.Name == "" }

// parseForeignKey reads what follows FOREIGN KEY. The name is the one after CONSTRAINT.
func parseForeignKey(p *parser, database, name string) ForeignKey {
	p.accept("if", "not", "exists")
	index := parseIndexDefinition(p, Index{})
	takesIndexName := p.MariaDB || p.Version >= 80000 && p.Version < 80016
	if name == "" && takesIndexName {
		name = index.Name
	}
	return parseReferences(p, database, ForeignKey{Name: name, Columns: index.Columns})
}

func parseReferences(p *parser, database string, key ForeignKey) ForeignKey {
	p.expect("references")
	key.Parent = p.tableNameIn(database)
	switch {
	case p.at("("):
		var parent Index
		parseIndexColumns(p, &parent)
		key.ParentColumns = parent.Columns
	case p.MariaDB:
		key.ParentColumns = key.Columns
	default:
		key.ParentColumns = []string{""} // the parent's primary key, which may be any of its columns
	}
	for {
		switch {
		case p.accept("match"):
			p.value()
		case p.accept("on", "delete"):
			key.DeleteAction = parseReferenceAction(p)
			key.OnDelete = key.DeleteAction != NoAction
		case p.accept("on", "update"):
			key.UpdateAction = parseReferenceAction(p)
			key.OnUpdate = key.UpdateAction != NoAction
		default:
			return key
		}
	}
}

func parseReferenceAction(p *parser) Action {
	switch {
	case p.accept("cascade"):
		return Cascade
	case p.accept("set", "null"):
		return SetNull
	case p.accept("restrict"), p.accept("no", "action"), p.accept("set", "default"):
	default:
		p.fail("unknown action")
	}
	return NoAction
}

// generatedPrefix starts the names that the server gives to a table's foreign keys. A number follows.
func generatedPrefix(table Name) string { return table.Table + "_ibfk_" }

// nameForeignKeys names the added keys as the server does: it counts on from the highest number among the old ones.
// Where servers differ, the keys stay unnamed.
func nameForeignKeys(d Dialect, table Name, old, added []ForeignKey) {
	prefix := generatedPrefix(table)
	looksGenerated := func(k ForeignKey) bool { return strings.HasPrefix(k.Name, prefix) }
	numbersOnly := d.MariaDB && d.Version >= 120100
	if numbersOnly || slices.ContainsFunc(old, ForeignKey.isUnnamed) || slices.ContainsFunc(added, looksGenerated) {
		return
	}
	highest := highestKeyNumber(table, old)
	for i := range added {
		if added[i].isUnnamed() {
			highest++
			added[i].Name = prefix + strconv.Itoa(highest)
		}
	}
}

func highestKeyNumber(table Name, keys []ForeignKey) (highest int) {
	for _, key := range keys {
		suffix, isGenerated := strings.CutPrefix(key.Name, generatedPrefix(table))
		if number, err := strconv.Atoi(suffix); isGenerated && err == nil {
			highest = max(highest, number)
		}
	}
	return highest
}

// nameAddedKeys follows the clauses that drop keys. Servers differ on whether a number is free again at once.
func (a *alteration) nameAddedKeys() {
	if highestKeyNumber(a.name, a.old.ForeignKeys) == highestKeyNumber(a.name, a.table.ForeignKeys) {
		nameForeignKeys(a.Dialect, a.name, a.old.ForeignKeys, a.added.foreignKeys)
	}
}

// withKeysRenamed returns the table as it is after a renaming, which generated names follow. It accepts nil.
func (t *Table) withKeysRenamed(from, to Name) *Table {
	if t == nil || len(t.ForeignKeys) == 0 {
		return t
	}
	renamed := t.clone()
	for i, key := range t.ForeignKeys {
		if suffix, isGenerated := strings.CutPrefix(key.Name, generatedPrefix(from)); isGenerated {
			renamed.ForeignKeys[i].Name = generatedPrefix(to) + suffix
		}
	}
	return renamed
}

// dropForeignKey drops the key of this name. exists says that the statement proves that there is one.
func (a *alteration) dropForeignKey(name string, exists bool) (found bool) {
	keys := a.table.ForeignKeys
	i := slices.IndexFunc(keys, func(k ForeignKey) bool { return strings.EqualFold(k.Name, name) })
	if i < 0 && exists && len(keys) == 1 {
		i = 0
	}
	if i >= 0 {
		a.table.ForeignKeys = slices.Delete(keys, i, i+1)
		return true
	}
	mayBeUnnamed := looksLikeGeneratedName(name) && slices.ContainsFunc(keys, ForeignKey.isUnnamed)
	if (exists || mayBeUnnamed) && slices.ContainsFunc(keys, ForeignKey.changesChild) {
		a.fail("the server named this foreign key")
	}
	return false
}

func looksLikeGeneratedName(name string) bool {
	return strings.Contains(name, "_ibfk_") || strings.Trim(name, "0123456789") == ""
}

// renamedColumns maps names from before the statement to those after it. It needs no definition.
func (a *alteration) renamedColumns(names []string) []string {
	after := slices.Clone(names)
	for i, name := range names {
		if renamed, found := a.renames[strings.ToLower(name)]; found {
			after[i] = renamed
		}
	}
	return after
}

// editReferences keeps the foreign keys of children in step with their parent.
func (c Catalog) editReferences(parent Name, edit func(child Name, key *ForeignKey)) {
	refersToParent := func(k ForeignKey) bool { return k.Parent == parent }
	for name, child := range c.Tables {
		if child == nil || !slices.ContainsFunc(child.ForeignKeys, refersToParent) {
			continue
		}
		edited := child.clone()
		for i := range edited.ForeignKeys {
			if edited.ForeignKeys[i].Parent == parent {
				edit(name, &edited.ForeignKeys[i])
			}
		}
		c.Tables[name] = edited
	}
}
