// Package ledger keeps a pipeline's own entries in a lake, as the rows of a small Iceberg table.
package ledger

import (
	"context"
	"errors"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/pipeline/state"
)

// Namespace is that of all ledgers.
const Namespace = "_plainrow"

// ErrFenced says that another process has taken the ledger.
var ErrFenced = errors.New("another process has taken this pipeline over")

// Entries are the content of a ledger. The names that begin with "state/" are Home's.
type Entries map[string][]byte

// Ledger is that of one pipeline. It is for one goroutine at a time, but for IsFenced.
type Ledger struct{}

// New touches nothing. ctx is for the calls that take none.
func New(ctx context.Context, lake *catalog.Catalog, pipeline string) *Ledger { panic("unwritten") }

// Peek reads the committed entries, and disturbs no process. There are none if there is no ledger.
func (l *Ledger) Peek(ctx context.Context) (Entries, error) { panic("unwritten") }

// Take makes the ledger if there is none, and fences any process that has it. A second call does nothing.
func (l *Ledger) Take(ctx context.Context) error { panic("unwritten") }

// Entries has those of a ledger that is taken, with the changes that are not committed. It must not be changed.
func (l *Ledger) Entries() Entries { panic("unwritten") }

// Set removes the entry if data is nil.
func (l *Ledger) Set(name string, data []byte) { panic("unwritten") }

// Commit stores all changes at once, if there are any. It fails with ErrFenced.
func (l *Ledger) Commit(ctx context.Context) error { panic("unwritten") }

// IsFenced asks no server. It becomes true within seconds of a takeover.
func (l *Ledger) IsFenced() bool { panic("unwritten") }

// Close commits no entry, and lets later processes see that this one is gone. A second call does nothing.
func (l *Ledger) Close() { panic("unwritten") }

// Home keeps the state among the entries, so that a commit of the state is one of all changes.
func (l *Ledger) Home() state.Home { panic("unwritten") }
