package mask

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
)

// Memory keeps each table's history across runs.
type Memory interface {
	Masks() map[string]json.RawMessage
	TableMasks(table string) json.RawMessage
	SetTableMasks(table string, masks json.RawMessage)
}

// Masker decides what is masked in each layout. It must be given the layouts in order.
type Masker struct {
	Keys *Keys
	// Columns and Members are the rules for columns and for the members of JSON documents.
	Columns, Members []Rule
	// Clear exempts columns and members. Flags are the columns that the user made booleans.
	Clear, Flags pattern.List
	// Resnapshot are the tables whose keys may change.
	Resnapshot pattern.List
	// DeclaredKeys are the columns that a script names as keys, whatever the tables' own are.
	DeclaredKeys []string
	// Details are the source's own metadata fields.
	Details []change.Column
	Memory  Memory
	Log     *slog.Logger

	members  memberRules
	recalled bool
	twins    twins
	// These hold the rules that had matched nothing when the run began.
	untriedColumns, untriedMembers []*untried
	// warned holds the columns that warnOnce has spoken of.
	warned map[pattern.Name]bool
	// Rows were written with no masks before this run.
	wasClear bool
	// surveying holds back twins, which only matter for a table that is new under its name.
	surveying bool
}

// Survey takes note of tables before their first change, so that a rename in the meantime shows, and checks the rules.
func (m *Masker) Survey(tables []*change.Table, resumed bool) error {
	m.wasClear, m.surveying = resumed && len(m.Memory.Masks()) == 0, !resumed
	defer func() { m.wasClear, m.surveying = false, false }()
	gone := m.Memory.Masks()
	delete(gone, membersEntry)
	for _, table := range tables {
		delete(gone, table.String())
	}
	for table := range gone {
		m.void(table)
	}
	var today []pattern.Name
	var decided []map[string]Method
	for _, table := range tables {
		for _, c := range table.Columns {
			today = append(today, pattern.Name{Owner: table.Name, Name: c.Name}, pattern.Name{Owner: table.String(), Name: c.Name})
		}
		// The log may still hold layouts between the stored one and today's, so the stored one stays.
		methods, err := m.decide(table, m.Memory.TableMasks(table.String()) == nil)
		if err != nil {
			return err
		}
		decided = append(decided, methods)
	}
	if err := m.CheckRules(today); err != nil {
		return err
	}
	return m.checkAlternatives(tables, decided, append(today, m.knownColumns()...))
}

// CheckRules fails on a rule that matches none of the columns, nor any that the tables have had.
func (m *Masker) CheckRules(columns []pattern.Name) error {
	columns = append(columns, m.knownColumns()...)
	for _, rule := range m.Columns {
		if err := rule.Names.RequireMatches("--mask", "column", columns); err != nil {
			return err
		}
	}
	return nil
}

// knownColumns lists those of the stored histories.
func (m *Masker) knownColumns() (columns []pattern.Name) {
	for table, h := range m.histories() {
		names := slices.Collect(maps.Keys(h.Methods))
		for _, c := range h.Columns {
			names = append(names, c.Name)
		}
		for _, name := range names {
			columns = append(columns, pattern.Name{Owner: table, Name: name})
			for i := range table { // any dot may be the one before the table's own name
				if table[i] == '.' {
					columns = append(columns, pattern.Name{Owner: table[i+1:], Name: name})
				}
			}
		}
	}
	return columns
}

func (m *Masker) histories() map[string]history {
	all := map[string]history{}
	for table, stored := range m.Memory.Masks() {
		var h history
		_ = json.Unmarshal(stored, &h) // decide reports it
		all[table] = h
	}
	delete(all, membersEntry)
	return all
}

// decide returns the method of each column that is masked.
func (m *Masker) decide(table *change.Table, remember bool) (map[string]Method, error) {
	if err := m.recallMembers(); err != nil {
		return nil, err
	}
	var before history
	now := history{Methods: map[string]Method{}, KeyForms: map[string]string{}, Defaults: currentDefaults}
	for _, c := range table.Columns {
		now.Columns = append(now.Columns, seen{c.Name, c.Type.Kind})
	}
	if stored := m.Memory.TableMasks(table.String()); stored == nil {
		before = m.twin(&now)
	} else if err := json.Unmarshal(stored, &before); err != nil {
		return nil, fmt.Errorf("cannot read the stored masks of %s: %w", table, err)
	}
	maps.Copy(now.Methods, before.Methods)
	for i, c := range table.Columns {
		rule := m.columnRule(table, c.Name)
		switch {
		case m.Clear.MatchColumn(table.Namespace(), table.Name, c.Name):
			delete(now.Methods, c.Name)
		case rule >= 0:
			now.Methods[c.Name] = m.Columns[rule].Method
		case now.Methods[c.Name] != "":
		default:
			if err := m.decideNew(table, i, &before, &now); err != nil {
				return nil, err
			}
		}
	}
	if err := m.checkKey(table, &before, &now); err != nil {
		return nil, err
	}
	if err := m.checkUntried(table, now.Methods); err != nil {
		return nil, err
	}
	if !remember { // the key's new form counts all the same, since its resnapshot is stored with it
		now.Columns = before.Columns
	}
	m.remember(table.String(), &now)
	return now.Methods, nil
}

// columnRule returns the place of the first rule that matches a column, or -1.
func (m *Masker) columnRule(table *change.Table, column string) int {
	return slices.IndexFunc(m.Columns, func(r Rule) bool { return r.Names.MatchColumn(table.Namespace(), table.Name, column) })
}

func (m *Masker) warnOnce(table *change.Table, column, message string) {
	name := pattern.Name{Owner: table.String(), Name: column}
	if m.warned[name] {
		return
	}
	if m.warned == nil {
		m.warned = map[pattern.Name]bool{}
	}
	m.warned[name] = true
	m.Log.Warn(message, "table", name.Owner, "column", column)
}

// decideNew is for a column that no rule names and that was not masked before.
func (m *Masker) decideNew(table *change.Table, i int, before, now *history) error {
	c, formers := table.Columns[i], before.formerNames(now, i)
	for _, former := range formers {
		// Only what can be undone may rest on a guess.
		if method := before.Methods[former]; method != Encrypt && method != Random {
			return fmt.Errorf("column %s of %s may be the column %s under a new name, whose mask is %s; say which with --mask '%s=%[4]s' or --no-mask '%[5]s'",
				c.Name, table, former, method, regexp.QuoteMeta(table.Name+"."+c.Name))
		} else if now.Methods[c.Name] != Random {
			now.Methods[c.Name] = method
		}
	}
	switch {
	case formers != nil:
		m.Log.Warn("a column may be a masked one under a new name, so it is masked too; --no-mask undoes that",
			"table", table.String(), "column", c.Name, "was", strings.Join(formers, " or "))
	case m.masksByDefault(table, c):
		m.maskByDefault(table, i, before, now)
	case before.find(c.Name) < 0 && LooksPersonal(c):
		m.Log.Warn("a column looks personal and is not masked; name it with --mask or --no-mask", "table", table.String(), "column", c.Name)
	}
	return nil
}

// checkKey keeps a row's key the same from one record to the next.
func (m *Masker) checkKey(table *change.Table, before, now *history) error {
	for _, i := range table.Key {
		name := table.Columns[i].Name
		method := now.Methods[name]
		if method != "" && method != Encrypt && method != Hash {
			return fmt.Errorf("column %s is part of the key of %s, and with the mask %s its rows could not be told apart; use encrypt or hash", name, table, method)
		}
		now.KeyForms[name] = m.Keys.fingerprint(method)
		if form, known := before.KeyForms[name]; (known || m.wasClear) && form != now.KeyForms[name] && !m.Resnapshot.Match(table.Namespace(), table.Name) {
			return fmt.Errorf("column %s is part of the key of %s, and its mask or masking key has changed, so new records would not match earlier ones; "+
				"run once with --resnapshot for that table (on convert, start new outputs)", name, table)
		}
	}
	return nil
}
