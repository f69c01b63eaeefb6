package postgres

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// position is the end of the last whole transaction, with all that is needed to distrust it.
type position struct {
	LSN         wire.LSN `json:"lsn"`
	System      string   `json:"system"`
	Slot        string   `json:"slot"`
	Publication string   `json:"publication"`
	Temporary   bool     `json:"-"`

	// These three are absent from older states. See history.go.
	Timeline uint32  `json:"timeline,omitempty"`
	Witness  witness `json:"witness,omitzero"`
	// IdleFrom is the end of the last commit. From there to LSN, the log had nothing for us.
	IdleFrom wire.LSN `json:"idle_from,omitempty"`
}

// CheckPosition reports whether text can be the argument of --start position.
func CheckPosition(text string) error {
	_, err := wire.ParseLSN(text)
	return err
}

// name is a table's name.
type name struct{ Schema, Table string }

func (n name) String() string { return n.Schema + "." + n.Table }

func (n name) quoted() string { return wire.Identifier(n.Schema) + "." + wire.Identifier(n.Table) }

// table is a captured table as the last survey found it. It never changes once it is known.
type table struct {
	OID uint32 `json:"oid"`
	name
	Key []string `json:"key,omitempty"`
	// KeyForms differ if a key's values may read differently.
	KeyForms []string `json:"key_forms,omitempty"`
	// Membership changes if the table leaves the publication and joins it again, or if the publication's options are set.
	Membership [2]uint32 `json:"membership"`
	// Types are the users' types among its columns.
	Types []uint32 `json:"types,omitempty"`
	// Columns and Parts are set for a partitioned table.
	Columns []string        `json:"columns,omitempty"`
	Parts   map[uint32]part `json:"parts,omitempty"`
}

// part is a partition at any level.
type part struct {
	Leaf bool `json:"leaf,omitempty"`
	// Link changes if it is detached and attached again.
	Link uint32 `json:"link,omitempty"`
	// File is watched only where the stream does not report a partition's TRUNCATE. 0 accepts any.
	File uint32 `json:"file,omitempty"`
	// Unsurveyed marks one that only the stream has shown so far.
	Unsurveyed bool `json:"unsurveyed,omitempty"`
}

// from names the table in a way that leaves out its heirs, which are tables of their own.
func (t *table) from() string {
	if t.Columns != nil {
		return t.quoted()
	}
	return "ONLY " + t.quoted()
}

// knownTables is the large part of a checkpoint, which only DDL changes.
type knownTables struct {
	Captured map[uint32]*table `json:"captured"`
	// Left holds the names that are no longer captured, whose old rows the output may still have.
	Left []name `json:"left,omitempty"`
	// Types describes the users' types that the tables need. The map never changes.
	Types map[uint32]row.Type `json:"types,omitempty"`
}

// tables is what the reader knows of all tables at its position.
type tables struct {
	known   knownTables
	pending map[uint32]*progress
	// incomplete are the tables to read again as soon as may be, since a re-read left a row without a value.
	incomplete []name

	// Checkpoints share these copies until something changes.
	frozenKnown   func() ([]byte, error)
	frozenPending map[uint32]*progress
}

func newTables() tables {
	return tables{known: knownTables{Captured: map[uint32]*table{}}, pending: map[uint32]*progress{}}
}

func (t *tables) set(captured *table) { t.known.Captured[captured.OID], t.frozenKnown = captured, nil }

// setProgress ends the table's snapshot if p is nil.
func (t *tables) setProgress(oid uint32, p *progress) {
	if t.frozenPending = nil; p == nil {
		delete(t.pending, oid)
	} else {
		t.pending[oid] = p
	}
}

func (t *tables) markIncomplete(n name) {
	if !slices.Contains(t.incomplete, n) {
		t.incomplete = append(slices.Clip(t.incomplete), n) // checkpoints share the old slice
	}
}

func (t *tables) hasOutput(oid uint32) bool {
	return t.pending[oid].delivers() || t.pending[oid].OwesTruncate
}

// checkpoint implements source.Checkpoint.
type checkpoint struct {
	position
	Pending    map[uint32]*progress `json:"snapshots,omitempty"`
	Incomplete []name               `json:"incomplete,omitempty"`
	schemas    func() ([]byte, error)
	confirmed  *atomic.Uint64
}

func (c *checkpoint) Save() (source.Saved, error) {
	at, err := json.Marshal(c)
	schemas, schemasErr := c.schemas()
	return source.Saved{Position: at, Schemas: schemas}, errors.Join(err, schemasErr)
}

func (c *checkpoint) Stored() { c.confirmed.Store(uint64(c.LSN)) }

func (r *reader) checkpoint() *checkpoint {
	t := &r.tables
	if t.frozenKnown == nil {
		known := knownTables{maps.Clone(t.known.Captured), slices.Clone(t.known.Left), t.known.Types}
		t.frozenKnown = sync.OnceValues(func() ([]byte, error) { return json.Marshal(known) })
	}
	if t.frozenPending == nil {
		t.frozenPending = maps.Clone(t.pending)
	}
	// A quiet stream has a checkpoint for each transaction, so they are allocated many at a time.
	if len(r.spareCheckpoints) == 0 {
		r.spareCheckpoints = make([]checkpoint, 64)
	}
	c := &r.spareCheckpoints[0]
	r.spareCheckpoints = r.spareCheckpoints[1:]
	*c = checkpoint{r.at, t.frozenPending, t.incomplete, t.frozenKnown, r.confirmed}
	return c
}

func (r *reader) restore(saved *source.Saved) error {
	var c checkpoint
	r.tables = newTables()
	if err := errors.Join(json.Unmarshal(saved.Position, &c), json.Unmarshal(saved.Schemas, &r.tables.known)); err != nil {
		return fmt.Errorf("cannot read the stored position: %w", err)
	}
	r.at, r.tables.incomplete = c.position, c.Incomplete
	maps.Copy(r.tables.pending, c.Pending)
	return nil
}
