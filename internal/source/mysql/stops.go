package mysql

import (
	"context"
	"errors"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
)

// tableError marks an error at which every later run would stop too. An interrupted run is no such error.
func tableError(name schema.Name, err error, passedBy ...source.Unlogged) error {
	if wire.IsLost(err) || errors.Is(err, context.Canceled) {
		return err
	}
	return &source.TableError{Table: name.String(), Err: err, PassedBy: passedBy}
}
