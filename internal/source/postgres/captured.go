package postgres

import (
	"encoding/json"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source"
)

// Captured implements source.Database.
func (*Source) Captured(saved *source.Saved) (names []pattern.Name, err error) {
	var known knownTables
	err = json.Unmarshal(saved.Schemas, &known)
	for _, t := range known.Captured {
		names = append(names, pattern.Name{Owner: t.Schema, Name: t.Table})
	}
	return names, err
}
