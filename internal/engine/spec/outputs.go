package spec

import (
	"errors"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/compression"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/grid"
	"github.com/plainrow/plainrow/internal/sink/kafka"
	"github.com/plainrow/plainrow/internal/sink/program"
	"github.com/plainrow/plainrow/internal/transform/decisions"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
)

// Output is one --to.
type Output struct {
	Destination sink.Destination
	// Format is the flat one for a destination that takes no records.
	Format                  sink.Format
	IsIceberg, IsClickHouse bool
	// Filter is --where and --columns, and Script is the queries of a script. At most one is set.
	// A run works on copies of them.
	Filter *query.Query
	Script query.Several
}

// Queries lists those of Filter and Script.
func (o Output) Queries() []*query.Query {
	if o.Filter != nil {
		return []*query.Query{o.Filter}
	}
	return o.Script
}

// HoldsTables reports whether the output holds present rows, and not records.
func (o Output) HoldsTables() bool { return o.Destination.Needs().HoldsTables }

// WritesFiles reports whether the output is a directory or a bucket of records.
func (o Output) WritesFiles() bool {
	_, isFiler := o.Destination.(sink.Filer)
	return isFiler
}

// hasFlatRecords reports whether the output gets an encoding of the flat record.
func (o Output) hasFlatRecords() bool {
	_, takesRecords := o.Destination.(sink.RecordDestination)
	return takesRecords && o.Format.Name.IsFlatRecord() && o.Format.Title == ""
}

// Announces reports whether the output gets s records. A reader of upserts would take one for a row.
func (o Output) Announces() bool {
	_, takesRecords := o.Destination.(sink.RecordDestination)
	upserts := slices.ContainsFunc(o.Script, func(q *query.Query) bool { return q.Upserts })
	return takesRecords && o.Format.Needs.Layouts && !upserts
}

func (s *Spec) compileOutputs(request Request, usual format.Name) (outputs []Output, err error) {
	if request.script != nil && s.HasTableFilters() {
		return nil, errors.New("the script says what to read, so sql takes no where and no columns in per-table")
	}
	for _, to := range s.given.To {
		output, err := s.compileOutput(request, to, usual)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, output)
	}
	filter, err := parseFilter(s.given.Where, s.given.Columns)
	if err != nil {
		return nil, err
	}
	for i := range outputs {
		outputs[i].Filter = filter
		if request.script != nil {
			outputs[i].Script = request.script.queries[i]
		}
	}
	if s.KeepsDeleted && !slices.ContainsFunc(outputs, Output.HoldsTables) {
		return nil, errors.New("--deletes keep needs an output that holds tables, " +
			"such as --to postgres://user@host/db; files and topics have a d record for each deleted row")
	}
	if err := s.checkTerms(outputs); err != nil {
		return nil, err
	}
	return outputs, s.checkRecords(outputs)
}

func (s *Spec) compileOutput(request Request, to string, usual format.Name) (Output, error) {
	switch {
	case request.Program != nil:
		if len(s.given.To) != 1 || to != "-" || usual != format.Flat {
			return Output{}, errors.New("a stream's changes go to the program, " +
				"so Config.To and Config.Format must be empty")
		}
		if request.Program.HasVariable() && s.given.State == "" {
			return Output{}, errors.New("WithState needs a directory in Config.State")
		}
		destination := program.Destination{Program: request.Program, Options: s.programOptions()}
		return Output{Destination: destination, Format: s.Format(usual)}, nil

	case request.Format != nil:
		if usual != format.Flat {
			return Output{}, errors.New("with a format of the program's own, Config.Format must be empty; " +
				"an output may name another, as in avro=DIRECTORY")
		}
		return s.ParseOutput(to, request.Format.Records(s.programOptions()))

	case request.script != nil && request.script.showsTable && to == "-":
		style := jsonvalue.Style{HexBinary: s.Records.Style.HexBinary}
		destination := grid.Destination{Terminal: s.given.Stdout, Style: style}
		return Output{Destination: destination, Format: s.Format(usual)}, nil
	}
	return s.ParseOutput(to, s.Format(usual))
}

func (s *Spec) programOptions() program.Options {
	options := program.Options{
		Name:         s.Name,
		Style:        s.Records.Style,
		OmitNulls:    s.Records.OmitNulls,
		MetaPrefix:   s.Records.MetaPrefix,
		Transactions: s.Records.IncludeTransactions,
		Log:          s.Log,
	}
	if len(s.Records.Meta) > 0 {
		options.Details = s.Source.Details
	}
	return options
}

// checkRecords fails for options of a format that are wrong, or that no output heeds.
func (s *Spec) checkRecords(outputs []Output) error {
	isDebezium := func(o Output) bool { return o.Format.Name == format.Debezium && !o.HoldsTables() }
	isOther := func(o Output) bool { return o.Format.Name.IsFlatRecord() || o.HoldsTables() }
	if slices.ContainsFunc(outputs, isOther) {
		if _, err := s.flatRecord(new(decisions.Store), slog.New(slog.DiscardHandler)); err != nil {
			return err
		}
	}
	r := s.Records
	hasDebezium := slices.ContainsFunc(outputs, isDebezium)
	compresses := r.Compression != "" && r.Compression != compression.None
	switch {
	case compresses && !slices.ContainsFunc(outputs, Output.WritesFiles):
		return errors.New("--compression needs an output of files: a directory, or s3://bucket/prefix")
	case (r.IncludeSchema || r.IncludeKeys) && !hasDebezium:
		return errors.New("--include-schema and --include-keys need an output in the debezium format")
	case r.IncludeSchemaChanges && !hasDebezium && !slices.ContainsFunc(outputs, Output.Announces):
		return errors.New("--include-schema-changes needs an output in the flat format, with the field op, " +
			"or in the debezium format; a Go program and upsert-kafka do not get schema changes")
	case r.IncludeSchemaChanges && hasDebezium && s.Masks != nil:
		return errors.New("in the debezium format, --include-schema-changes writes SQL text, " +
			"whose values cannot be masked; use the flat format, or leave out that flag or --mask-key")
	}
	return s.checkAddedFields(outputs)
}

// checkAddedFields is for --include-before and --include-transactions.
func (s *Spec) checkAddedFields(outputs []Output) error {
	const flatFormats = "needs an output of records in the format flat, avro, protobuf, csv or parquet"
	r, needs := s.Records, needsOf(outputs)
	switch {
	case r.IncludeBefore && !needs.OldRows: // the other formats, and a Go program, always have old rows
		return errors.New("--include-before " + flatFormats)
	case r.IncludeTransactions && !s.Source.IsDatabase():
		return errors.New("--include-transactions needs a database, since events do not say where a transaction " +
			"ends; --meta all keeps what Debezium says of it, as source_transaction")
	case r.IncludeTransactions && !needs.Transactions:
		return errors.New("--include-transactions " + flatFormats)
	}
	return nil
}

// needsOf leaves out what only the queries need. See Spec.SourceNeeds.
func needsOf(outputs []Output) sink.Needs {
	var all []sink.Needs
	for _, o := range outputs {
		all = append(all, o.Destination.Needs())
	}
	return sink.Union(all...)
}

// SourceNeeds adds to Needs what --meta and the queries ask of the source.
func (s *Spec) SourceNeeds() sink.Needs {
	needs := s.Needs
	needs.Details = needs.Details || len(s.Records.Meta) > 0
	// A query needs the old row to tell whether an update leaves its result or changes its key.
	needs.OldRows = needs.OldRows || len(s.Queries()) > 0 || s.HasTableFilters()
	return needs
}

// Queries lists those of all outputs, but not those of PerTable. See QueriesOn.
func (s *Spec) Queries() (all []*query.Query) {
	for _, o := range s.Outputs {
		all = append(all, o.Queries()...)
	}
	return all
}

// StateHolder returns the output that holds the state, or nil. Kafka comes first, since it has no other way
// to stay exact. A bucket comes last, also after a directory.
func (s *Spec) StateHolder() sink.StateHolder {
	var first, bucket sink.StateHolder
	for _, o := range s.Outputs {
		if topics, isKafka := o.Destination.(*kafka.Destination); isKafka {
			return topics
		}
		holder, holds := o.Destination.(sink.StateHolder)
		if holds && o.WritesFiles() && bucket == nil {
			bucket = holder
		}
		if holds && !o.WritesFiles() && first == nil {
			first = holder
		}
	}
	if first == nil && s.StateDir == "" {
		return bucket
	}
	return first
}

// ShowsLifeByCommits reports whether the state's home tells a live run only by its last commit.
// The other homes have a lock or a sign of their own.
func (s *Spec) ShowsLifeByCommits() bool {
	holder := s.StateHolder()
	return holder != nil && slices.ContainsFunc(s.Outputs, func(o Output) bool {
		return o.Destination == sink.Destination(holder) && (o.IsClickHouse || !o.HoldsTables())
	})
}

func defaultStateDir(outputs []Output) string {
	for _, o := range outputs {
		if local, isLocal := o.Destination.(sink.Local); isLocal {
			return filepath.Join(local.Directory(), ".plainrow")
		}
	}
	return ""
}
