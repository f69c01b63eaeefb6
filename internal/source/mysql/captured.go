package mysql

import (
	"encoding/json"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source"
)

// Captured implements source.Database.
func (*Source) Captured(saved *source.Saved) (names []pattern.Name, err error) {
	var known knownTables
	err = json.Unmarshal(saved.Schemas, &known)
	for name := range known.Captured {
		names = append(names, pattern.Name{Owner: name.Database, Name: name.Table})
	}
	return names, err
}
