package iceberg

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/ledger"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/schema"
)

// These name the ledger's entries. Each is JSON, and part of the ledger's format.
const (
	markEntry    = "mark"
	pendingEntry = "pending"
	tablePrefix  = "table/"
)

// mark says whose the ledger is, and how far it has come.
type mark struct {
	// Pipeline is the id of the state, and Output the one by which that state knows the lake.
	Pipeline string `json:"pipeline"`
	Output   string `json:"output"`
	// Batch counts those that all tables have taken.
	Batch int64 `json:"batch"`
	// SweptAt is when the files that crashes leave were last looked for.
	SweptAt time.Time `json:"swept_at"`
}

// definition is a table as of one of plainrow's commits to it.
type definition struct {
	Name   catalog.Name  `json:"name"`
	UUID   string        `json:"uuid"`
	Commit string        `json:"commit"`
	Schema *schema.Table `json:"schema"`
}

func tableEntry(name catalog.Name) string {
	return tablePrefix + strconv.Quote(name.Namespace) + "." + strconv.Quote(name.Table)
}

// pendingBatch is prepared, and some tables may not have taken it yet.
type pendingBatch struct {
	Number  int64            `json:"number"`
	Commits []*pendingCommit `json:"commits"`
}

// pendingCommit is one table's part of a batch.
type pendingCommit struct {
	After      definition     `json:"after"`
	Add        []catalog.File `json:"add,omitempty"`
	RemovesAll bool           `json:"removes_all,omitempty"`
	// Spec is set if the table gets another.
	Spec *[]catalog.PartitionField `json:"spec,omitempty"`

	// Base is the snapshot against which the deletes were worked out, and Targets its files that they refer to.
	Base    int64      `json:"base"`
	Targets []string   `json:"targets,omitempty"`
	Keys    storedKeys `json:"keys,omitzero"`
}

// records is the content of a ledger, but for the state.
type records struct {
	mark   mark
	tables map[catalog.Name]definition
	// pending may be nil.
	pending *pendingBatch
}

func peekRecords(ctx context.Context, l *ledger.Ledger) (*records, error) {
	entries, err := l.Peek(ctx)
	if err != nil {
		return nil, err
	}
	return parseRecords(entries)
}

func parseRecords(entries ledger.Entries) (*records, error) {
	found := &records{tables: map[catalog.Name]definition{}}
	for name, data := range entries {
		var err error
		switch {
		case name == markEntry:
			err = json.Unmarshal(data, &found.mark)
		case name == pendingEntry:
			err = json.Unmarshal(data, &found.pending)
		case strings.HasPrefix(name, tablePrefix):
			var table definition
			err = json.Unmarshal(data, &table)
			found.tables[table.Name] = table
		}
		if err != nil {
			return nil, fmt.Errorf("the entry %s of the pipeline's state is damaged: %w", name, err)
		}
	}
	return found, nil
}

// latest has the tables as they are once the pending batch is published.
func (r *records) latest() map[catalog.Name]definition {
	tables := maps.Clone(r.tables)
	if r.pending != nil {
		for _, commit := range r.pending.Commits {
			tables[commit.After.Name] = commit.After
		}
	}
	return tables
}

// commitTo returns nil if none is pending for a table.
func (r *records) commitTo(name catalog.Name) *pendingCommit {
	if r.pending == nil {
		return nil
	}
	for _, commit := range r.pending.Commits {
		if commit.After.Name == name {
			return commit
		}
	}
	return nil
}

func setEntry(l *ledger.Ledger, name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	l.Set(name, data)
	return nil
}
