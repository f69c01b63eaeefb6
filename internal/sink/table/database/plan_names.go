package database

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// nameSet holds column names as the server compares them.
type nameSet struct {
	dialect Dialect
	folded  map[string]bool
}

func newNameSet(dialect Dialect, names ...string) nameSet {
	s := nameSet{dialect, map[string]bool{}}
	for _, name := range names {
		s.add(name)
	}
	return s
}

func (s nameSet) add(name string) { s.folded[s.dialect.Fold(name)] = true }

func (s nameSet) has(name string) bool { return s.folded[s.dialect.Fold(name)] }

// take returns a legal name that the set lacks, and adds it. That is the name itself if it will do.
func (s nameSet) take(name string) string {
	free := s.dialect.ColumnName(name)
	for longer := name; s.has(free); {
		longer += "_" + hashOf(longer, "")[:8]
		free = s.dialect.ColumnName(longer)
	}
	s.add(free)
	return free
}

// chooseNames leaves a column the name that it has, unless the source has renamed it.
func (p *plan) chooseNames() {
	taken := newNameSet(p.conn, ownColumns...)
	p.names = make([]string, len(p.layout.Columns))
	for i, place := range p.predecessors {
		if place >= 0 && p.replica.Columns[place].From.Name == p.layout.Columns[i].Name {
			p.names[i] = p.replica.Columns[place].Name
			taken.add(p.names[i])
		}
	}
	for i, column := range p.layout.Columns {
		if p.names[i] == "" {
			p.names[i] = taken.take(column.Name)
		}
	}
	for i, place := range p.predecessors {
		if place < 0 && p.table != nil {
			p.names[i] = p.spelledAsInTable(cmp.Or(p.nameInShards(p.layout.Columns[i].Name), p.names[i]))
		}
	}
}

// nameInShards returns the name that other shards use for a column of the source, if it is free in this one.
func (p *plan) nameInShards(from string) string {
	if !p.replica.isMerged() {
		return ""
	}
	for _, shard := range p.neighbours {
		if column := shard.columnFrom(from); column != nil && !slices.Contains(p.names, column.Name) {
			return column.Name
		}
	}
	return ""
}

// spelledAsInTable finds a column that a user or another shard has made in another letter case.
func (p *plan) spelledAsInTable(name string) string {
	if p.table.Column(name) != nil {
		return name
	}
	for _, column := range p.table.Columns {
		isSame := p.conn.Fold(column.Name) == p.conn.Fold(name) || p.isUsers && strings.EqualFold(column.Name, name)
		isHeld := slices.ContainsFunc(p.replica.Columns, func(c replicaColumn) bool { return c.Name == column.Name })
		if isSame && (!isHeld || p.replica.isMerged()) && !slices.Contains(p.names, column.Name) {
			return column.Name
		}
	}
	return name
}

// rename gives a column of the replica another name in the table, and another that it is known by.
type rename struct {
	column   int
	to, from string
}

// renames returns the next round of them, or nil. First, columns whose names others need step aside.
func (p *plan) renames() (all []rename) {
	if p.replica.isMerged() {
		return nil
	}
	needed := newNameSet(p.conn, p.names...)
	taken := newNameSet(p.conn, slices.Concat(p.names, ownColumns)...)
	for _, column := range p.replica.Columns {
		taken.add(column.Name)
	}
	for place, column := range p.replica.Columns {
		i := slices.Index(p.predecessors, place)
		stays := i >= 0 && p.names[i] == column.Name
		if !stays && needed.has(column.Name) {
			aside := taken.take(column.Name)
			all = append(all, rename{column: place, to: aside, from: aside})
		}
	}
	if all != nil {
		return all
	}
	for i, place := range p.predecessors {
		if place >= 0 && p.replica.Columns[place].Name != p.names[i] {
			all = append(all, rename{column: place, to: p.names[i], from: p.layout.Columns[i].Name})
		}
	}
	return all
}

// renaming returns what is left to do of some renames, and the replica after them.
func (p *plan) renaming(renames []rename) (alteration Alteration, next *replica, err error) {
	next = p.replica.clone()
	next.Key = slices.Clone(next.Key)
	for _, r := range renames {
		column := &next.Columns[r.column]
		hasOld, hasNew := p.table.Column(column.Name) != nil, p.table.Column(r.to) != nil
		if hasOld && hasNew {
			return alteration, nil, refusal{fmt.Errorf("the column %s is renamed to %s, and %s has such a column "+
				"already; rename or drop that one", column.Name, r.to, p.editable())}
		}
		if hasOld {
			alteration.Rename = append(alteration.Rename, Rename{From: column.Name, To: r.to})
		}
		if i := slices.Index(next.Key, column.Name); i >= 0 {
			next.Key[i] = r.to
		}
		column.Name, column.From.Name = r.to, r.from
	}
	return alteration, next, nil
}
