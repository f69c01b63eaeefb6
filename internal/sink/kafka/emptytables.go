package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/plainrow/plainrow/change"
)

// databaseWriter makes each table's topic before the table has a row, so that consumers can subscribe.
// It is a sink.Alterer that holds no table, and so it is told of every layout.
// Events get a plain Writer, since each of their layouts comes with a row.
type databaseWriter struct {
	*Writer
	// seen holds the topics that it has looked for.
	seen map[string]bool
}

// Layout implements sink.Alterer.
func (databaseWriter) Layout(string) *change.Table { return nil }

// Alter implements sink.Alterer. The topic gets its owner with its first record.
func (w databaseWriter) Alter(_ context.Context, alteration change.SchemaChange) error {
	table := alteration.After
	name := w.destination.Topic(table)
	if w.seen[name] || len(table.Columns) == 0 {
		return nil
	}
	w.seen[name] = true
	err := w.producer.MakeTopic(name, w.destination.newTopic(table))
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		// A table that stays empty needs no right.
		w.log.Warn("a table's topic cannot be made", "table", table.String(), "cause", err)
		return nil
	}
	return err
}
