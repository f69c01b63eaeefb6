package clickhouse

import (
	"slices"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// migration is what an alteration does to a storage. It sends nothing.
type migration struct {
	database.Alteration
	before *storage
	after  definition
}

func newMigration(before *storage, alteration database.Alteration) *migration {
	m := &migration{Alteration: alteration, before: before}
	m.after = before.renamed(m.newName)
	if m.Rekey != nil {
		m.after = m.after.withIdentity(m.Rekey.Identity, m.Rekey.Key)
	}
	m.Add, m.Drop = slices.Clone(m.Add), slices.Clone(m.Drop)
	for _, own := range []string{database.HashColumn, database.SerialColumn} {
		isNeeded := slices.Contains(m.after.identity(), own)
		if isNeeded && !before.has(own) {
			m.Add = append(m.Add, database.Column{Name: own})
		}
		if !isNeeded && before.has(own) {
			m.Drop = append(m.Drop, own)
		}
	}
	return m
}

// newName is empty for a column that is dropped.
func (m *migration) newName(column string) string {
	if slices.Contains(m.Drop, column) {
		return ""
	}
	if i := slices.IndexFunc(m.Rename, func(r database.Rename) bool { return r.From == column }); i >= 0 {
		return m.Rename[i].To
	}
	return column
}

// needsRebuild holds where the server would refuse the change, or would spell values otherwise than plainrow does.
// A narrower type would also fail on older versions.
func (m *migration) needsRebuild() bool {
	if m.after.String() != m.before.String() || m.meetsNestedNames() {
		return true
	}
	return slices.ContainsFunc(m.Change, func(c database.Column) bool {
		from, to := m.before.typeOf(c.Name), parseType(c.Type)
		isPlace := slices.Contains(m.before.place(), c.Name)
		return m.isRetyped(c) && (isPlace || !to.holds(from) || losesZeros(from, to))
	})
}

func (m *migration) isRetyped(c database.Column) bool { return c.Type != m.before.column(c.Name).Type }

// commands are those of an ALTER TABLE, for all but the types of a key.
func (m *migration) commands() (commands []string) {
	for _, name := range m.Drop {
		commands = append(commands, "DROP COLUMN "+quote(name))
	}
	for _, r := range m.Rename {
		commands = append(commands, m.renameColumn(r)...)
	}
	for _, c := range m.Add {
		commands = append(commands, m.addColumn(c.Name, m.after.describe(c))...)
	}
	for _, c := range m.Change {
		held := m.before.column(c.Name)
		if m.isRetyped(c) {
			commands = append(commands, "MODIFY COLUMN "+quote(c.Name)+" "+wrap(c.Type, held.isNullable))
		}
		if c.Comment != held.Comment {
			commands = append(commands, "COMMENT COLUMN "+quote(c.Name)+" "+literal(c.Comment))
		}
	}
	return commands
}

// modelCommands give an empty table with no order the new columns, one ALTER each.
func (m *migration) modelCommands() (commands []string) {
	// Every type can become text, and text can become every type.
	for _, c := range m.Change {
		if m.isRetyped(c) && !parseType(c.Type).holds(m.before.typeOf(c.Name)) {
			asText := wrap(textType.String(), m.before.column(c.Name).isNullable)
			commands = append(commands, "MODIFY COLUMN "+quote(c.Name)+" "+asText)
		}
	}
	commands = append(commands, m.commands()...)

	for _, held := range m.before.columns {
		name, typeName := m.newName(held.Name), m.newType(held)
		isOfKey := slices.Contains(m.before.Key, held.Name) || slices.Contains(m.after.Key, name)
		if name == "" || !isOfKey || held.isNullable == m.after.allowsNull(name) {
			continue
		}
		modify := "MODIFY COLUMN " + quote(name) + " "
		if !held.isNullable {
			commands = append(commands, modify+wrap(typeName, true))
			continue
		}
		// The server asks what a NULL is to become, though there is none.
		withDefault := typeName + " DEFAULT defaultValueOfTypeName(" + literal(typeName) + ")"
		commands = append(commands, modify+withDefault, modify+"REMOVE DEFAULT")
	}
	return commands
}

func (m *migration) newType(held column) string {
	if i := slices.IndexFunc(m.Change, func(c database.Column) bool { return c.Name == held.Name }); i >= 0 {
		return m.Change[i].Type
	}
	return held.Type
}

// copied lists the columns of the new storage that get values from the old, and those values.
func (m *migration) copied(made *storage) (columns, values []string) {
	for _, held := range m.before.columns {
		name := m.newName(held.Name)
		if name == "" || !held.isWritten() && held.Name != versionColumn {
			continue
		}
		value := quote(held.Name)
		if typeName := m.newType(held); typeName != held.Type {
			value = conversion(value, parseType(held.Type), parseType(typeName))
		}
		columns, values = append(columns, name), append(values, value)
	}
	if made.has(database.SerialColumn) && !m.before.has(database.SerialColumn) {
		columns, values = append(columns, database.SerialColumn), append(values, "rowNumberInAllBlocks()")
	}
	return columns, values
}
