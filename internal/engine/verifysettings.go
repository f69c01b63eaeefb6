package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
)

// readAlike are the settings that verify need not be given, since an output shows them.
var readAlike = []string{
	"the format", "--meta", "--omit-nulls", "--no-csv-guard", "--include-schema", "--include-keys", "?tombstones",
	"--deletes", "--include-before", "--include-transactions",
}

// otherSettings lists how those that verify was given differ from those that the run has stored for one output.
func otherSettings(ctx context.Context, s *session, d *description, output int) ([]settings.Difference, error) {
	stored, err := peekState(ctx, s)
	if err != nil {
		return nil, err
	}
	made, err := loadDecisions(stored)
	if err != nil {
		return nil, err
	}
	before, err := settings.Unmarshal(made.Settings(), s.spec.Cipher())
	if err != nil || before == nil {
		return nil, err
	}
	connection, err := s.spec.Outputs[output].Destination.Connect(ctx, s.outputs)
	if err != nil {
		return nil, err
	}
	ids := make([]string, output+1) // the state knows no output by an empty id
	if ids[output], err = connection.ID(stored.Pipeline); err != nil {
		return nil, err
	}
	now := s.spec.Settings(ids)
	for _, of := range []*settings.Settings{before, now} {
		maps.DeleteFunc(of.Outputs[ids[output]].Values, func(name string, _ settings.Value) bool {
			return slices.Contains(readAlike, name)
		})
	}
	c := &comparison{session: s, stored: stored, made: made, before: before, now: now, staying: namesOf(d.tables)}
	c.add(settings.OfRecords(before, now, c.staying)...)
	if err := c.compareRoutes(ctx, d.database); err != nil {
		return nil, err
	}
	if err := c.compareColumns(ctx, d.database); err != nil {
		return nil, err
	}
	return c.differences, nil
}

// blameSettings says which of the differences concern a table. It is empty if none does.
func blameSettings(differences []settings.Difference, table *change.Table) string {
	var texts []string
	for _, d := range differences {
		if d.Stale == nil || slices.Contains(d.Stale, nameOf(table)) {
			texts = append(texts, d.Text)
		}
	}
	if texts == nil {
		return ""
	}
	return "verify needs the flags of the run: " + strings.Join(texts, "; ")
}
