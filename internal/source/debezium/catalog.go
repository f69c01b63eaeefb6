package debezium

import (
	"fmt"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/hive"
)

const (
	// catalogGrace is how long the catalog may still take after a stop, so that what was read can be delivered.
	catalogGrace = 2 * time.Second
	// mostDescribed bounds the tables whose descriptions are remembered.
	mostDescribed = 1 << 14
)

// describe returns nil if there is no catalog, or if it lacks the table. It needs the turn.
func (v *converter) describe(t *change.Table, p place) (*change.Table, error) {
	q := question{system: t.System, database: t.Database, schema: t.Schema, table: t.Name, statesDatabase: isName(p.db)}
	described, asked := v.described.Get(q)
	if asked || v.config.Catalog == nil {
		return described, nil
	}
	described, err := v.lookUp(q)
	if err != nil {
		return nil, notTheEvent{v.serverError("--catalog", err)}
	}
	// A metastore says so itself, with the name that it has looked for.
	if described == nil && v.config.CatalogSystem != hive.System {
		v.options.Log.Warn("the catalog has no such table", "table", t.String())
	}
	v.described.Add(q, described)
	return described, nil
}

// serverError explains the failure of the catalog or the registry, given its flag.
func (v *converter) serverError(flag string, err error) error {
	switch {
	case v.catalogContext.Err() == nil:
		return fmt.Errorf("%s: %w", flag, err)
	case v.outcome.comesAgain:
		return v.stopped.Err() // a clean stop, since the next run goes on here
	default:
		return fmt.Errorf("the run was stopped before %s answered, so the events from here on are not converted", flag)
	}
}
