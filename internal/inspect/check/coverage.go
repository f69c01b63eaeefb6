package check

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/inspect/readback"
)

// events is the number of generated changes for each table and format.
const events = 1000

// Output is one encoding that a run would write.
type Output struct {
	Name format.Name
	// Extension is that of the format's files.
	Extension string
	// Format is nil for an output that holds tables.
	Format format.Format
	// ColumnTypes is for such an output. It is nil if that cannot be reached.
	ColumnTypes func(layout *change.Table) ([]string, error)
	InfersFlags bool
	Options     readback.Options
	// Details counts the source's own metadata fields.
	Details int
	// Topic is nil unless the output is Kafka.
	Topic       func(*change.Table) string
	IsDirectory bool
}

// coverage is what became of one layout in one output.
type coverage struct {
	types []string
	// inexact has, by column, the first value that did not come back.
	inexact map[int]string
}

// cover writes generated changes in the output's format, and reads them back.
func (o Output) cover(layout *change.Table) (coverage, error) {
	if o.Format == nil {
		return o.design(layout), nil
	}
	encoder, err := o.Format.Encoder(layout)
	if err != nil {
		return coverage{}, err
	}
	var batch change.Batch
	origin := &change.Origin{Details: slices.Repeat([]change.Value{{State: change.Null}}, o.Details)}
	newGenerator(&batch, layout.System).events(layout, events, origin)
	var set record.Set
	if err := encoder.Encode(&set, &batch, batch.Changes); err != nil {
		return coverage{}, err
	}
	reader := readback.New(layout, o.Options)
	result := coverage{inexact: map[int]string{}}
	read := 0
	err = o.readBack(reader, &set, func(r *readback.Record) error {
		if read < events {
			result.compare(reader, r, &batch, batch.Changes[read].Row)
		}
		read++
		return nil
	})
	if err != nil {
		return result, err
	}
	if read != events {
		return result, fmt.Errorf("%d of %d records came back", read, events)
	}
	result.types, err = reader.Types(o.Name, set.Runs[0].Layout.Value)
	return result, err
}

// design gives no types for a table that the output cannot hold. The output itself says why.
func (o Output) design(layout *change.Table) coverage {
	if o.ColumnTypes == nil {
		return coverage{}
	}
	types, err := o.ColumnTypes(layout)
	if err != nil {
		return coverage{}
	}
	return coverage{types: types}
}

// compare notes the values of a record that are not those of the row that was written.
func (c coverage) compare(reader *readback.Reader, r *readback.Record, batch *change.Batch, row []change.Value) {
	for i, got := range r.Cells {
		want := reader.Expected(i, batch, &row[i])
		if got.Fit != readback.Rounded {
			got.Fit = want.Fit // NULL may be left out
		}
		if got != want && c.inexact[i] == "" {
			c.inexact[i] = fmt.Sprintf("%s comes back as %s", show(want), show(got))
		}
	}
}

func (o Output) readBack(reader *readback.Reader, set *record.Set, visit func(*readback.Record) error) error {
	layout := set.Runs[0].Layout
	if len(set.Messages) == 0 {
		var schema string
		if layout.Value != nil {
			schema = layout.Value.Text
		}
		file := io.MultiReader(bytes.NewReader(layout.Header), bytes.NewReader(set.Data))
		return reader.UnfinishedFile(o.Extension, file, schema, visit)
	}
	for _, message := range set.Messages {
		if message.Tombstone {
			continue
		}
		r, err := reader.Message(layout.Value, set.Data[message.KeyEnd:message.End])
		if err == nil && r != nil {
			err = visit(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func show(c readback.Cell) string {
	switch {
	case c.Null:
		return "NULL"
	case c.Missing:
		return "a missing value"
	case c.Fit == readback.Rounded:
		return "a value with more digits"
	}
	return fmt.Sprintf("%.70q", c.Text)
}
