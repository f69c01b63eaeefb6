package plainrow

import (
	"context"
	"errors"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/sink/files"
	"github.com/plainrow/plainrow/internal/source"
)

// description is a database as a run would find it now. The caller closes it.
type description struct {
	source.Database
	// saved is nil for a pipeline that has not run.
	saved  *source.Saved
	tables []*change.Table
	owner  *prepared
}

func (d *description) Close() {
	d.Database.Close()
	d.owner.close()
}

// describe changes nothing on the server or in the state, and may be used while the pipeline runs.
// Afterwards r.pipeline shapes tables as a run would.
func (r *prepared) describe(ctx context.Context) (d *description, err error) {
	defer func() {
		if err != nil {
			r.close()
		}
	}()
	if _, err := r.peekState(ctx); err != nil {
		return nil, err
	}
	if err := r.openSource(ctx); err != nil {
		return nil, err
	}
	database, isDatabase := r.pipeline.Source.(source.Database)
	if !isDatabase {
		return nil, errors.New("the source is not a database")
	}
	tables, err := database.Tables(ctx)
	if err == nil && r.pipeline.Masker != nil {
		err = r.pipeline.Masker.Survey(tables, r.pipeline.Saved() != nil)
	}
	if err != nil {
		database.Close()
		return nil, err
	}
	return &description{database, r.pipeline.Saved(), tables, r}, nil
}

// schemaFiles returns the Avro schema or the .proto file of each table, as the first output would have it in that format.
func (r *prepared) schemaFiles(ctx context.Context, name string) (made []File, err error) {
	d, err := r.describe(ctx)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	if err := r.requireTables(d); err != nil {
		return nil, err
	}
	first := &r.pipeline.Outputs[0]
	if first.Format, err = r.format(&r.config, name, format.Framing{}); err != nil {
		return nil, err
	}
	extension := map[string]string{"avro": ".avsc", "protobuf": ".proto"}[name]
	for _, table := range d.tables {
		layouts, err := r.pipeline.Layouts(ctx, table)
		if err != nil {
			return nil, err
		} else if layouts[0] == nil {
			continue
		}
		encoder, err := first.Format.Encoder(layouts[0])
		if err != nil {
			return nil, err
		}
		text := strings.TrimSuffix(encoder.(format.Stream).Layout.Value.Text, "\n") + "\n"
		made = append(made, File{files.FolderName(table.Namespace(), table.Name) + extension, text})
	}
	return made, nil
}
