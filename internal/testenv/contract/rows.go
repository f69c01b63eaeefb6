package contract

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/flat"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// Table is the one that Writer writes. Its ids rise.
var Table = &change.Table{
	System:   "mysql",
	Database: "db",
	Name:     "t",
	Columns:  []change.Column{{ID: 1, Name: "id", Type: change.Type{Kind: change.Int, Precision: 32}, NotNull: true}},
	Key:      []int{0},
}

// Format is for a destination of records. IDs reads it.
var Format = sink.Format{
	Name:      format.Flat,
	Extension: ".jsonl",
	New: func(made *decisions.Store, log *slog.Logger, framing format.Framing) (format.Format, error) {
		bare, err := fields.New(fields.Options{Meta: []string{"none"}, Log: log}, made)
		return fields.Format{Record: bare, Framing: framing, Encoding: flat.Encoding{}}, err
	},
}

// IDs returns those of some records.
func IDs(t testing.TB, records []byte) (ids []int) {
	t.Helper()
	for line := range bytes.Lines(records) {
		var row struct{ ID int }
		must(t, json.Unmarshal(line, &row))
		ids = append(ids, row.ID)
	}
	return ids
}

// creates returns the changes that make some rows of Table.
func creates(ids []int) *change.Batch {
	batch := new(change.Batch)
	for _, id := range ids {
		batch.Changes = append(batch.Changes, change.Change{
			Op:     change.Create,
			Table:  Table,
			Row:    []change.Value{{Int: int64(id)}},
			Origin: new(change.Origin),
			Seq:    int64(id),
		})
	}
	return batch
}
