package mysql

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// visit returns a reader that only asks questions. The caller closes it, also after an error.
func (s *Source) visit(ctx context.Context) (r *reader, err error) {
	r = newReader(s)
	r.visiting = true
	if r.control, err = s.dial(ctx); err != nil {
		return r, err
	}
	if r.server, err = inspect(r.control); err == nil {
		s.inspected.Store(r.server)
	}
	return r, err
}

// Describe implements source.Catalog.
func (s *Source) Describe(ctx context.Context, database, _, table string) (*change.Table, error) {
	r, err := s.visit(ctx)
	defer r.close()
	name := schema.Name{Database: cmp.Or(database, s.config.Database), Table: table}
	if err != nil || name.Database == "" || table == "" {
		return nil, err
	}
	definition, err := r.describe(name)
	if definition == nil {
		return nil, err
	}
	return row.TableOf(s.System(), name, definition), err
}

// Tables implements source.Database.
func (s *Source) Tables(ctx context.Context) (tables []*change.Table, err error) {
	r, err := s.visit(ctx)
	defer r.close()
	if err != nil {
		return nil, err
	}
	names, err := r.listTables()
	if err != nil {
		return nil, err
	}
	slices.SortFunc(names, schema.Name.Compare)
	for _, name := range slices.DeleteFunc(names, func(n schema.Name) bool { return !r.selects(n) }) {
		if definition, err := r.describe(name); err != nil {
			return nil, err
		} else if definition != nil {
			tables = append(tables, row.TableOf(s.System(), name, definition))
		}
	}
	return tables, nil
}

// Recognizes implements source.Database.
func (s *Source) Recognizes(ctx context.Context, saved *source.Saved) (bool, error) {
	r, err := s.visit(ctx)
	defer r.close()
	if err != nil {
		return false, err
	}
	if err := r.restore(saved); err != nil {
		return false, err
	}
	same := r.at.Server == r.server.identity
	if same && !r.server.MariaDB {
		return true, nil
	}
	if err := r.mendEncryptedPosition(); err != nil {
		return false, err
	}
	byGTID, err := r.chooseResume()
	if _, unusable := errors.AsType[source.UnusableError](err); unusable {
		return false, nil
	} else if err != nil || byGTID {
		return err == nil, err
	}
	// Many MariaDB servers share an id, but hardly the second in which a file of the log was begun.
	err = r.scanLog(ctx, filePosition{r.at.File, binlog.FirstOffset}, r.at.filePosition, func(_ *binlog.Event, stream *binlog.Stream, _ filePosition) (bool, error) {
		same = stream.FileCreated == 0 || stream.FileCreated == r.at.FileCreated
		return stream.FileCreated == 0, nil
	})
	return same, err
}
