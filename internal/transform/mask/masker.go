package mask

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"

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

	// documents is nil until documentMasker is called.
	documents    *documentMasker
	predecessors predecessors
	// untriedColumns holds the rules that had matched nothing when the run began.
	untriedColumns []*untried
	// undecided holds, by table and column, the guesses that Survey has left for the layouts of the log.
	undecided map[string]map[string][]origin
	// warned holds the columns that warnOnce has spoken of.
	warned map[pattern.Name]bool
	// Rows were written with no masks before this run.
	wasClear bool
	// surveying holds back predecessors, which only matter for a table that is new under its name.
	surveying bool
}

// Survey takes note of tables before their first change, so that a rename in the meantime shows.
// It also checks the rules.
func (m *Masker) Survey(tables []*change.Table, resumed bool) error {
	m.wasClear = resumed && len(m.Memory.Masks()) == 0
	m.surveying = !resumed
	m.undecided = map[string]map[string][]origin{}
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
			today = append(today, pattern.Name{Owner: table.Name, Name: c.Name})
			today = append(today, pattern.Name{Owner: table.String(), Name: c.Name})
		}
		// The log may still hold layouts between the stored one and today's, so the stored one stays.
		isAhead := m.Memory.TableMasks(table.String()) != nil
		methods, err := m.decide(table, isAhead)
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
func (m *Masker) decide(table *change.Table, isAhead bool) (map[string]Method, error) {
	if err := m.documentMasker().recallRules(); err != nil {
		return nil, err
	}
	d := decision{masker: m, table: table, now: newHistory(table), isAhead: isAhead, undecided: map[string][]origin{}}
	if stored := m.Memory.TableMasks(table.String()); stored == nil {
		d.before = m.predecessor(&d.now)
	} else if err := json.Unmarshal(stored, &d.before); err != nil {
		return nil, fmt.Errorf("cannot read the stored masks of %s: %w", table, err)
	}
	if err := d.run(); err != nil {
		return nil, err
	}
	if err := m.checkUntried(table, d.now.Methods); err != nil {
		return nil, err
	}
	if len(d.undecided) > 0 {
		m.undecided[table.String()] = d.undecided
	}
	m.remember(table.String(), d.toStore())
	return d.now.Methods, nil
}

// columnRule returns the place of the first rule that matches a column, or -1.
func (m *Masker) columnRule(table *change.Table, column string) int {
	return slices.IndexFunc(m.Columns, func(r Rule) bool {
		return r.Names.MatchColumn(table.Namespace(), table.Name, column)
	})
}

// isExempt reports whether --no-mask names a column.
func (m *Masker) isExempt(table *change.Table, column string) bool {
	return m.Clear.MatchColumn(table.Namespace(), table.Name, column)
}

// isChosen reports whether any of the user's rules names a column.
func (m *Masker) isChosen(table *change.Table, column string) bool {
	return m.isExempt(table, column) || m.columnRule(table, column) >= 0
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
