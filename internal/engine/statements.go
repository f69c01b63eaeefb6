package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/inspect/consumerddl"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/files"
	kafkasink "github.com/plainrow/plainrow/internal/sink/kafka"
)

// The outputs that statements are written for if the user names none. Neither is touched.
const usualKafka, usualDirectory = "kafka://localhost:9092", "changes"

// statementFiles returns Flink's or Hive's statements for each table.
func statementFiles(ctx context.Context, s *session, consumer Consumer) (made []File, err error) {
	index, output, err := outputFor(s, consumer)
	if err != nil {
		return nil, &spec.ConfigError{Err: err}
	}
	described := ddlOutput(s.spec, output)
	statements, check := described.Flink, described.CheckForFlink
	if consumer == Hive {
		statements, check = described.Hive, described.CheckForHive
	}
	if err := check(); err != nil {
		return nil, &spec.ConfigError{Err: err}
	}
	tables, err := ddlTables(ctx, s, index, output.Destination)
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		text, err := statements(table)
		if err != nil {
			return nil, err
		}
		made = append(made, File{fileName(table.Table, ".sql"), text})
	}
	return made, nil
}

// outputFor returns the first output that a consumer can read, and the index of the one whose records it has.
func outputFor(s *session, consumer Consumer) (index int, _ spec.Output, _ error) {
	hasKafka := false
	for i, output := range s.spec.Outputs {
		switch output.Destination.(type) {
		case sink.Filer:
			return i, output, nil
		case *kafkasink.Destination:
			if consumer == Flink {
				return i, output, nil
			}
			hasKafka = true
		}
	}
	if hasKafka {
		return 0, spec.Output{}, errors.New("--for hive needs a directory in --to")
	}
	usual := usualKafka
	if consumer == Hive {
		usual = usualDirectory
	}
	first := s.spec.Outputs[0].Format
	s.log.Info(fmt.Sprintf("--to names no directory and no Kafka, so the statements are for --to %s=%s",
		first.Name, usual))
	output, err := s.spec.ParseOutput(usual, first)
	return 0, output, err
}

func ddlOutput(s *spec.Spec, output spec.Output) consumerddl.Output {
	described := consumerddl.Output{
		Format:        output.Format.Name,
		Style:         s.Records.Style,
		IncludeSchema: s.Records.IncludeSchema,
	}
	if topics, isKafka := output.Destination.(*kafkasink.Destination); isKafka {
		described.Kafka = topics.Address()
	}
	return described
}

// ddlTables describes the selected tables as the output at an index would write them to a destination.
func ddlTables(ctx context.Context, s *session, index int, to sink.Destination) ([]consumerddl.Table, error) {
	d, err := describeChosen(ctx, s)
	if err != nil {
		return nil, err
	}
	var tables []consumerddl.Table
	err = d.eachDestination(ctx, d.planner(), index, func(layout *change.Table) error {
		table, err := ddlTable(layout, d.format(index), to)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(tables, func(other consumerddl.Table) bool { return other.Place == table.Place }) {
			return fmt.Errorf("%s shares the topic %s with another table; put {namespace} and {table} into ?topic=",
				layout, table.Place)
		}
		tables = append(tables, table)
		return nil
	})
	if err != nil {
		return nil, err
	}
	consumerddl.Name(tables)
	return tables, nil
}

func ddlTable(layout *change.Table, in format.Format, to sink.Destination) (table consumerddl.Table, err error) {
	table.Table = layout
	if flat, isFlat := in.(fields.Format); isFlat {
		if table.Layout, err = flat.Record.Layout(layout); err != nil {
			return table, err
		}
		if _, table.Avro, err = flat.Encoding.Bare(table.Layout); err != nil {
			return table, err
		}
	}
	switch to := to.(type) {
	case *kafkasink.Destination:
		table.Place = to.Topic(layout)
	case *files.Destination:
		table.Place, err = filepath.Abs(to.Folder(layout))
	case sink.Filer:
		table.Place = to.Folder(layout)
	}
	return table, err
}
