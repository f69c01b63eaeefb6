package mysql

import (
	"encoding/json"
	"maps"
	"regexp"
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
	// watched is derived from the definitions.
	watched map[schema.Name][]cascade
}

func newTables() tables {
	return tables{known: knownTables{schema.NewCatalog(), map[schema.Name]bool{}, map[schema.Name]bool{}}, pending: map[schema.Name]*progress{}}
}

func (t *tables) changed() { t.frozenKnown, t.watched = nil, nil }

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
	t.known.Tables[name] = definition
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
	names := slices.SortedFunc(maps.Keys(t.known.Captured), schema.Name.Compare)
	return slices.DeleteFunc(names, func(n schema.Name) bool { return !t.delivers(n) })
}

// shadowName matches the working tables of gh-ost and pt-online-schema-change.
var shadowName = regexp.MustCompile(`(?s)^_+(.+)_(gho|ghc|del|new|old)$`)

func (r *reader) follows(database string) bool {
	if r.config.Database != "" {
		return database == r.server.Name(r.config.Database, "").Database
	}
	return !isSystemDatabase(database)
}

func (r *reader) selects(name schema.Name) bool {
	if !r.follows(name.Database) || r.options.ExcludeTables.Match(name.Database, name.Table) {
		return false
	}
	if len(r.options.Tables) == 0 {
		return !shadowName.MatchString(name.Table)
	}
	return r.options.Tables.Match(name.Database, name.Table)
}

// restartSnapshot has a table read from its first row, after a t.
func (r *reader) restartSnapshot(name schema.Name) {
	r.tables.capture(name)
	r.tables.setProgress(name, &progress{OwesTruncate: true})
	r.window.spoil(name)
}
