package mysql

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// knownTables is the large part of a checkpoint, which only DDL changes.
type knownTables struct {
	schema.Catalog
	Captured map[schema.Name]bool `json:"captured"`
	// Left holds the tables that left the selection, whose old rows the output may still have.
	Left map[schema.Name]bool `json:"left"`
}

// progress is how far a table's snapshot has come. It never changes once it is set.
type progress struct {
	// OwesTruncate says that the output holds rows that a t must void first.
	OwesTruncate bool     `json:"owes_truncate,omitempty"`
	Order        keyOrder `json:"order,omitempty"`
	// Done is the highest key that is delivered, and empty at first.
	Done string `json:"done,omitempty"`
	// Reach is the highest key that a crash may have left in an at-least-once output.
	Reach string `json:"reach,omitempty"`
}

// delivers reports whether changes in the log may be wanted. A table with no progress is past its snapshot.
func (p *progress) delivers() bool { return p == nil || p.Done != "" || p.Reach != "" }

// tables is what the reader knows of all tables at its position.
type tables struct {
	known   knownTables
	pending map[schema.Name]*progress

	// Checkpoints share these copies until something changes.
	frozenKnown   func() ([]byte, error)
	frozenPending map[schema.Name]*progress
	// These are derived from known when they are needed.
	watched   map[schema.Name][]cascade
	sharing   map[schema.Name][]schema.Name
	databases map[string]bool
}

func newTables() tables {
	return tables{known: knownTables{schema.NewCatalog(), map[schema.Name]bool{}, map[schema.Name]bool{}}, pending: map[schema.Name]*progress{}}
}

func (t *tables) changed() { t.frozenKnown, t.watched, t.sharing, t.databases = nil, nil, nil, nil }

// has reports whether a table is captured.
func (t *tables) has(name schema.Name) bool { return t.known.Captured[name] }

func (t *tables) captured() []schema.Name {
	return slices.SortedFunc(maps.Keys(t.known.Captured), schema.Name.Compare)
}

func (t *tables) capturesIn(database string) bool {
	if t.databases == nil {
		t.databases = map[string]bool{}
		for name := range t.known.Captured {
			t.databases[name.Database] = true
		}
	}
	return t.databases[database]
}

func (t *tables) freeze() (map[schema.Name]*progress, func() ([]byte, error)) {
	if t.frozenKnown == nil {
		known := knownTables{t.known.Clone(), maps.Clone(t.known.Captured), maps.Clone(t.known.Left)}
		t.frozenKnown = sync.OnceValues(func() ([]byte, error) { return json.Marshal(known) })
	}
	if t.frozenPending == nil {
		t.frozenPending = maps.Clone(t.pending)
	}
	return t.frozenPending, t.frozenKnown
}

func (t *tables) define(name schema.Name, definition *schema.Table) {
	t.known.Define(name, definition)
	t.changed()
}

func (t *tables) capture(name schema.Name) {
	t.known.Captured[name] = true
	delete(t.known.Left, name)
	t.changed()
}

func (t *tables) release(name schema.Name) {
	delete(t.known.Captured, name)
	t.setProgress(name, nil)
	t.changed()
}

func (t *tables) dropUnselected(selects func(schema.Name) bool) {
	for name := range t.known.Captured {
		if !selects(name) {
			if t.hasOutput(name) {
				t.known.Left[name] = true
			}
			t.release(name)
		}
	}
}

// setProgress ends the table's snapshot if p is nil.
func (t *tables) setProgress(name schema.Name, p *progress) {
	if t.frozenPending = nil; p == nil {
		delete(t.pending, name)
	} else {
		t.pending[name] = p
	}
}

func (t *tables) delivers(name schema.Name) bool {
	return t.known.Captured[name] && t.pending[name].delivers()
}

// hasOutput reports whether the output may hold rows of the table.
func (t *tables) hasOutput(name schema.Name) bool {
	return t.delivers(name) || t.pending[name] != nil && t.pending[name].OwesTruncate
}

func (t *tables) delivering() []schema.Name {
	return slices.DeleteFunc(t.captured(), func(n schema.Name) bool { return !t.delivers(n) })
}

func (r *reader) follows(database string) bool {
	if r.config.Database != "" {
		return database == r.server.Name(r.config.Database, "").Database
	}
	return !isSystemDatabase(database)
}

// matches is the part of the selection that depends on the name alone.
func (r *reader) matches(name schema.Name) bool {
	if !r.follows(name.Database) || r.options.ExcludeTables.Match(name.Database, name.Table) {
		return false
	}
	return len(r.options.Tables) == 0 || r.options.Tables.Match(name.Database, name.Table)
}

func (r *reader) selects(name schema.Name) bool {
	return r.matches(name) && (len(r.options.Tables) > 0 || !r.isShadow(name))
}

// restartSnapshot has a table read from its first row, after a t.
func (r *reader) restartSnapshot(name schema.Name) {
	r.tables.capture(name)
	r.tables.setProgress(name, &progress{OwesTruncate: true})
	r.window.spoil(name)
}
