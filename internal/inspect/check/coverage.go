package check

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/inspect/readback"
)

// events is the number of generated changes for each table and format.
const events = 1000

// Output is one encoding that a run would write.
type Output struct {
	// Name is the format's, and Extension that of its files.
	Name      format.Name
	Extension string
	Format    format.Format
	Options   readback.Options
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
func (o Output) cover(layout *change.Table) (result coverage, err error) {
	encoder, err := o.Format.Encoder(layout)
	if err != nil {
		return result, err
	}
	var batch change.Batch
	g := generator{rand.New(rand.NewPCG(1, 1)), &batch, layout.System == "postgresql", kafkaconnect.IsMySQL(layout.System)}
	g.events(layout, events, &change.Origin{Details: slices.Repeat([]change.Value{{State: change.Null}}, o.Details)})
	var set record.Set
	if err := encoder.Encode(&set, &batch, batch.Changes); err != nil {
		return result, err
	}
	reader, read := readback.New(layout, o.Options), 0
	if result.types, err = reader.Types(string(o.Name), set.Runs[0].Layout.Value); err != nil {
		return result, err
	}
	result.inexact = map[int]string{}
	err = o.readBack(reader, &set, func(r *readback.Record) error {
		for i := 0; i < len(r.Cells) && read < events; i++ {
			got, want := r.Cells[i], reader.Expected(i, &batch, &batch.Changes[read].Row[i])
			if got.Fit != readback.Rounded {
				got.Fit = want.Fit // NULL may be left out
			}
			if got != want && result.inexact[i] == "" {
				result.inexact[i] = fmt.Sprintf("%s comes back as %s", show(want), show(got))
			}
		}
		read++
		return nil
	})
	if err == nil && read != events {
		err = fmt.Errorf("%d of %d records came back", read, events)
	}
	return result, err
}

func (o Output) readBack(reader *readback.Reader, set *record.Set, visit func(*readback.Record) error) error {
	layout := set.Runs[0].Layout
	if len(set.Messages) == 0 {
		var schema string
		if layout.Value != nil {
			schema = layout.Value.Text
		}
		return reader.File(o.Extension, io.MultiReader(bytes.NewReader(layout.Header), bytes.NewReader(set.Data)), schema, visit)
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
