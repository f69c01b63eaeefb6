package mysql

import (
	"maps"
	"slices"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/cascade"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// knownTables is the large part of a checkpoint, which only DDL changes.
type knownTables struct {
	schema.Catalog
	Captured map[schema.Name]bool `json:"captured"`
	// Left holds the tables that left the selection, whose old rows the output may still have.
	Left map[schema.Name]bool `json:"left"`
	// Former holds the columns that captured tables have lost, under whose names the output may still have values.
	Former map[schema.Name][]string `json:"former_columns,omitempty"`
	// Incomplete holds the captured tables that are to be refreshed, since an insert has lacked columns.
	Incomplete map[schema.Name]bool `json:"incomplete,omitempty"`
	Cascades   knownCascades        `json:"cascades,omitzero"`
}

// progress is how far a table's snapshot has come, as the state stores it. See snapshot.Progress.
type progress struct {
	OwesTruncate bool `json:"owes_truncate,omitempty"`
	Refreshes    bool `json:"refreshes,omitempty"`
	// Order is that of the keys Done and Reach.
	Order keyOrder `json:"order,omitempty"`
	Done  string   `json:"done,omitempty"`
	Reach string   `json:"reach,omitempty"`
}

// Progress implements snapshot.Stored.
func (p *progress) Progress() snapshot.Progress[string] {
	return snapshot.Progress[string]{OwesTruncate: p.OwesTruncate, Refreshes: p.Refreshes, Done: p.Done, Reach: p.Reach}
}

// tables is what is known of all tables at the position. It asks no server.
//
// A table that is captured is in one of three states. At first it is pending, and none of its changes is wanted.
// Once its snapshot has delivered some keys, so are the changes to those. In the end it is not pending, and all are.
// A refresh makes it pending again, but all its changes stay wanted.
type tables struct {
	// Whoever changes known must call changed.
	known knownTables
	// pending holds only captured tables.
	pending snapshot.Tracker[schema.Name, string, *progress]
	// indexMark is the one that the stored position had.
	indexMark *cascade.Mark

	frozen  source.SchemasCache
	derived derivedTables
	// forgotten counts the tables that have gone since the last shrink.
	forgotten int
}

// derivedTables is worked out from knownTables. Each part is nil until it is needed.
type derivedTables struct {
	cascades  *cascadeGraph
	sharers   map[schema.Name][]schema.Name
	databases map[string]bool
	// reported says that the output has handed on the layouts.
	reported bool
}

func newTables() *tables {
	return &tables{known: knownTables{
		Catalog:    schema.NewCatalog(),
		Captured:   map[schema.Name]bool{},
		Left:       map[schema.Name]bool{},
		Former:     map[schema.Name][]string{},
		Incomplete: map[schema.Name]bool{},
		Cascades:   newKnownCascades(),
	}}
}

func (t *tables) reset() { *t = *newTables() }

func (t *tables) changed() {
	t.frozen.Changed()
	t.derived = derivedTables{}
}

func (t *tables) freeze() source.Schemas {
	return t.frozen.Freeze(func() any {
		k := t.known
		return knownTables{
			k.Clone(), maps.Clone(k.Captured), maps.Clone(k.Left), maps.Clone(k.Former),
			maps.Clone(k.Incomplete), k.Cascades.clone(),
		}
	})
}

// definition returns nil for a table that does not exist, or whose definition is unknown.
func (t *tables) definition(name schema.Name) *schema.Table { return t.known.Tables[name] }

// hasKey is false for a table whose definition is unknown.
func (t *tables) hasKey(name schema.Name) bool {
	definition := t.definition(name)
	return definition != nil && len(definition.KeyColumns()) > 0
}

// exists reports whether the name is known to be a table's, even if its definition is not.
func (t *tables) exists(name schema.Name) bool {
	_, exists := t.known.Tables[name]
	return exists
}

func (t *tables) define(name schema.Name, definition *schema.Table) {
	t.known.Define(name, definition)
	t.changed()
}

func (t *tables) isCaptured(name schema.Name) bool { return t.known.Captured[name] }

func (t *tables) captured() []schema.Name {
	return slices.SortedFunc(maps.Keys(t.known.Captured), schema.Name.Compare)
}

func (t *tables) capturesIn(database string) bool {
	if t.derived.databases == nil {
		t.derived.databases = map[string]bool{}
		for name := range t.known.Captured {
			t.derived.databases[name.Database] = true
		}
	}
	return t.derived.databases[database]
}

// capture leaves the table's progress as it is.
func (t *tables) capture(name schema.Name) {
	t.known.Captured[name] = true
	delete(t.known.Left, name)
	t.changed()
}

// captureWithRows is for a table that has rows, none of which the output holds.
func (t *tables) captureWithRows(name schema.Name) {
	t.capture(name)
	t.pending.Set(name, &progress{})
}

func (t *tables) release(name schema.Name) {
	delete(t.known.Captured, name)
	delete(t.known.Former, name)
	delete(t.known.Incomplete, name)
	delete(t.known.Cascades.Stale, name)
	t.pending.Set(name, nil)
	t.changed()
}

// delivers reports whether the log's changes to the table may be wanted.
func (t *tables) delivers(name schema.Name) bool {
	return t.isCaptured(name) && t.pending.Delivers(name)
}

func (t *tables) delivering() []schema.Name {
	return slices.DeleteFunc(t.captured(), func(n schema.Name) bool { return !t.delivers(n) })
}

// hasOutput reports whether the output may hold rows of the table.
func (t *tables) hasOutput(name schema.Name) bool {
	return t.isCaptured(name) && t.pending.HasOutput(name)
}

// forget is for a table that is gone.
func (t *tables) forget(name schema.Name) {
	t.known.Forget(name)
	t.release(name)
	t.forgotten++
	if t.forgotten > len(t.known.Captured)+len(t.known.Tables) {
		t.forgotten = 0
		t.known.shrink()
	}
}

// shrink renews the maps that DDL goes through or copies. A map keeps the size, and so the cost, of its fullest time.
func (k *knownTables) shrink() {
	k.Tables = refilled(k.Tables)
	k.Unknown = refilled(k.Unknown)
	k.Triggers = refilled(k.Triggers)
	k.Untriggered = refilled(k.Untriggered)
	k.Captured = refilled(k.Captured)
}

func refilled[K comparable, V any](m map[K]V) map[K]V { return maps.Collect(maps.All(m)) }
