package spec

import (
	"log/slog"
	"slices"

	"github.com/plainrow/plainrow/internal/base/choice"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/avro"
	"github.com/plainrow/plainrow/internal/format/canal"
	"github.com/plainrow/plainrow/internal/format/compression"
	"github.com/plainrow/plainrow/internal/format/csv"
	"github.com/plainrow/plainrow/internal/format/debezium"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/flat"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/format/protobuf"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/transform/decisions"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
)

// formats registers the formats. The first is the default.
var formats = []struct {
	name      format.Name
	extension string
	compile   func(*Spec) sink.Format
}{
	{format.Flat, ".jsonl", flatFormat},
	{format.Debezium, ".jsonl", debeziumFormat},
	{format.Canal, ".jsonl", canalFormat},
	{format.Avro, ".avro", avroFormat},
	{format.Protobuf, ".pb", protobufFormat},
	{format.CSV, ".csv", csvFormat},
	{format.Parquet, ".parquet", parquetFormat},
}

// Formats are the choices of --format.
var Formats = func() (names choice.Set[format.Name]) {
	for _, f := range formats {
		names = append(names, f.name)
	}
	return names
}()

// Format returns one of Formats, with the user's options.
func (s *Spec) Format(name format.Name) sink.Format {
	registered := formats[slices.Index(Formats, name)]
	compiled := registered.compile(s)
	compiled.Name, compiled.Extension = name, registered.extension
	if name.IsFlatRecord() {
		compiled.Needs.OldRows = s.Records.IncludeBefore
		compiled.Needs.Transactions = s.Records.IncludeTransactions
		compiled.Needs.Details = slices.Contains(s.transactionID(), "source_transaction_id")
	}
	return compiled
}

// finishedFormats lists those that this program has, and whose files need a last step.
func (s *Spec) finishedFormats() []sink.Format {
	if Lake.Parquet == nil {
		return nil
	}
	return []sink.Format{s.Format(format.Parquet)}
}

// Records are the options that shape records.
type Records struct {
	Style       jsonvalue.Style
	Truncates   format.Truncates
	Compression compression.Codec

	Meta       []string
	MetaPrefix string
	OmitNulls  bool
	NoCSVGuard bool

	IncludeBefore, IncludeTransactions bool

	IncludeSchema, IncludeKeys, IncludeSchemaChanges bool
}

func newRecords(c Config, chosen choices) Records {
	return Records{
		Style:                jsonvalue.Style{Decimals: chosen.decimals, HexBinary: chosen.binary == Hex},
		Truncates:            chosen.truncates,
		Compression:          chosen.compression,
		Meta:                 c.Meta,
		MetaPrefix:           c.MetaPrefix,
		OmitNulls:            c.OmitNulls,
		NoCSVGuard:           c.NoCSVGuard,
		IncludeBefore:        c.IncludeBefore,
		IncludeTransactions:  c.IncludeTransactions,
		IncludeSchema:        c.IncludeSchema,
		IncludeKeys:          c.IncludeKeys,
		IncludeSchemaChanges: c.IncludeSchemaChanges,
	}
}

func flatFormat(s *Spec) sink.Format {
	return sink.Format{
		Needs: sink.Needs{Layouts: s.Records.IncludeSchemaChanges && s.writesOp()},
		New:   s.EncodedAs(flat.Encoding{Style: s.Records.Style, OmitNulls: s.Records.OmitNulls}),
	}
}

func (s *Spec) writesOp() bool {
	record, err := s.flatRecord(new(decisions.Store), s.Log)
	return err == nil && record.HasOp() // checkRecords reports the error
}

func avroFormat(s *Spec) sink.Format {
	encoding := avro.Encoding{Style: s.Records.Style}
	return sink.Format{HasSchema: true, Needs: sink.Needs{FixedColumns: true}, New: s.EncodedAs(encoding)}
}

func protobufFormat(s *Spec) sink.Format {
	encoding := protobuf.Encoding{Style: s.Records.Style}
	return sink.Format{HasSchema: true, Needs: sink.Needs{FixedColumns: true}, New: s.EncodedAs(encoding)}
}

func csvFormat(s *Spec) sink.Format {
	encoding := csv.Encoding{Style: s.Records.Style, NoGuard: s.Records.NoCSVGuard}
	return sink.Format{HasHeader: true, Needs: sink.Needs{FixedColumns: true}, New: s.EncodedAs(encoding)}
}

// EncodedAs returns what makes the flat record in one of its encodings.
func (s *Spec) EncodedAs(encoding fields.Encoding) sink.NewFormat {
	return func(made *decisions.Store, log *slog.Logger, framing format.Framing) (format.Format, error) {
		record, err := s.flatRecord(made, log)
		return fields.Format{Record: record, Framing: framing, Encoding: encoding}, err
	}
}

func (s *Spec) flatRecord(made *decisions.Store, log *slog.Logger) (*fields.Record, error) {
	return fields.New(fields.Options{
		SourceName:    s.Name,
		Meta:          s.Records.Meta,
		MetaPrefix:    s.Records.MetaPrefix,
		IncludeBefore: s.Records.IncludeBefore,
		TransactionID: s.transactionID(),
		Details:       s.Source.Details,
		CanResnapshot: s.Source.IsDatabase(),
		Log:           log,
	}, made)
}

// transactionID names the fields that tell transactions apart. It is nil without --include-transactions.
func (s *Spec) transactionID() []string {
	switch {
	case !s.Records.IncludeTransactions:
		return nil
	case s.Source.URL != nil && s.Source.URL.Scheme == "oracle": // several may commit at one SCN
		return []string{"source_position", "source_transaction_id"}
	}
	return []string{"source_position"}
}

func debeziumFormat(s *Spec) sink.Format {
	return sink.Format{
		Needs: sink.Needs{OldRows: true, Details: true, Definitions: s.Records.IncludeSchemaChanges},
		New: func(_ *decisions.Store, _ *slog.Logger, framing format.Framing) (format.Format, error) {
			return &debezium.Format{
				SourceName:    s.Name,
				Style:         s.Records.Style,
				IncludeSchema: s.Records.IncludeSchema,
				IncludeKeys:   s.Records.IncludeKeys,
				Truncates:     s.Records.Truncates,
				Details:       s.Source.Details,
				Framing:       framing,
			}, nil
		},
	}
}

func canalFormat(s *Spec) sink.Format {
	return sink.Format{
		Needs: sink.Needs{OldRows: true, Details: true},
		New: func(_ *decisions.Store, log *slog.Logger, framing format.Framing) (format.Format, error) {
			return &canal.Format{
				Truncates: s.Records.Truncates,
				Details:   s.Source.Details,
				Framing:   framing,
				Log:       log,
			}, nil
		},
	}
}

// HasForeignFormat reports whether an output has another tool's format, whose readers may fail on a t record.
func (s *Spec) HasForeignFormat() bool {
	return slices.ContainsFunc(s.Outputs, func(o Output) bool { return !o.Format.Name.IsFlatRecord() })
}

// StopsAtTruncate reports whether a run would stop at a table's t record, until the user has chosen --truncates.
func (s *Spec) StopsAtTruncate(table pattern.Name) bool {
	isForeign := s.HasForeignFormat()
	upserts := slices.ContainsFunc(s.QueriesOn(table), func(q *query.Query) bool { return q.Upserts })
	switch s.Records.Truncates {
	case format.SkipTruncates:
		return false
	case format.EmitTruncates:
		return isForeign && s.Routes.Merges(table.Owner, table.Name)
	default:
		return isForeign || upserts
	}
}
