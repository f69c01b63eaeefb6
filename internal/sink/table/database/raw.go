package database

import (
	"fmt"

	"github.com/plainrow/plainrow/change"
)

// These describe the values of plainrow's own columns.
var (
	rawFrom     = change.Column{Name: RawColumn, Type: change.Type{Kind: change.JSON}}
	deletedFrom = change.Column{Name: DeletedColumn, Type: change.Type{Kind: change.Bool}}
	hashFrom    = change.Column{Name: HashColumn, Type: change.Type{Kind: change.Binary}, Length: HashSize}
)

func fitOf(dialect Dialect, field Field) (Fits, error) {
	fits, err := dialect.Fit(field)
	if err != nil {
		return nil, refusal{fmt.Errorf("the column %s: %w", field.Name, err)}
	}
	return fits, nil
}
