package postgres

import (
	"maps"
	"slices"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
)

// announcer hands on the layouts of tables, so that later stages know them without a row.
type announcer struct {
	options  *source.Options
	database string
	at       *position
	tables   *tables
	types    *typeCatalog
	outbox   *outbox

	// announced holds what the last layout of each table was made from.
	announced map[uint32]announcement
}

type announcement struct {
	table *table
	shape *shape
}

// announce takes a listing that is adopted.
func (a *announcer) announce(captured []*listed) error {
	// A backlog may have rows of older layouts than any listing.
	if !a.options.Layouts || a.at.LSN < a.at.Backlog {
		return nil
	}
	maps.DeleteFunc(a.announced, func(oid uint32, _ announcement) bool { return a.tables.get(oid) == nil })
	for _, t := range captured {
		now := announcement{a.tables.get(t.OID), a.tables.known.Shapes[t.OID]}
		streamIsAhead := a.tables.known.Sightings[t.OID] != nil
		if now == a.announced[t.OID] || streamIsAhead || now.shape.Version == 0 {
			continue
		}
		layout, err := a.types.newLayout(a.define(t, now), nil)
		if err != nil {
			return err
		}
		a.outbox.addLayout(layout.Table)
		a.announced[t.OID] = now
	}
	return nil
}

// define agrees with the layouts of the stream and of the snapshot.
func (a *announcer) define(t *listed, from announcement) row.Definition {
	d := row.Definition{Table: t.in(a.database), Key: from.table.Key}
	for _, c := range from.shape.Columns {
		d.Columns = append(d.Columns, pgoutput.Column{Name: c.Name, Type: c.Type, Modifier: c.Modifier})
		d.IDs = append(d.IDs, columnID(a.at, t.OID, c.Number))
	}
	if !t.keyOnLeaves && !slices.Contains([]string{identityFull, identityNothing}, t.Identity) {
		d.NotNull = d.Key
	}
	return d
}
