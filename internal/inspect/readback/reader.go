// Package readback reads plainrow's outputs as a consumer would. It shares no code with the
// encoders but the rule for field names, and gives each value one text, whatever its format.
package readback

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Options are the choices of the run that wrote the records.
type Options struct {
	Decimals   decimal.Form
	HexBinary  bool
	MetaPrefix string
	NoCSVGuard bool
	// Tolerant takes as equal the values that the format is documented not to tell apart.
	Tolerant bool
}

// Cell is one value. Equal values have the same Text and Null.
type Cell struct {
	Text string
	Null bool
	// Missing says that the record lists the column in missing_columns.
	Missing bool
	Fit     Fit
}

// Fit is how a value in a record suits its column's present type.
type Fit uint8

// The fits, from best to worst.
const (
	// Current is as the type gives it.
	Current Fit = iota
	// Equivalent is a value of the type in another spelling, or in one that does not show its scale.
	Equivalent
	// Rounded has more digits than the type. The text has lost them.
	Rounded
	// Foreign is absent, or of another kind. The text is a best guess.
	Foreign
)

func fitIf(is bool, otherwise Fit) Fit {
	if is {
		return Current
	}
	return otherwise
}

// Record is one change, with a cell for each of the table's present columns.
type Record struct {
	// Op is 0 if the record has no field that tells it.
	Op change.Op
	// Seq is 0 if the record has none.
	Seq   int64
	Cells []Cell
	// OfOtherTable says that the record names another table, as it may in a shared topic.
	OfOtherTable bool
}

// Reader reads the records of one table. It is not safe for concurrent use, and reuses its Record.
type Reader struct {
	table   *change.Table
	options Options
	// plain and escaped are what the fields are called in JSON, CSV and Parquet, and in Avro and Protobuf.
	plain, escaped names
	// These tell of the last record.
	isDebezium, isCanal bool
	// hadScale marks the columns for which some record had a decimal of Avro or Parquet.
	hadScale []bool
	decoders map[string]decoder
	members  map[string]json.RawMessage
	record   Record
	// fileTypes has the types of the fields of the last Parquet file.
	fileTypes map[string]string
}

// lookup finds a member of a record.
type lookup func(name string) (value any, found bool)

// decoder reads a record that needs a schema.
type decoder func(data []byte) (lookup, error)

// New returns a reader for a table as its format sees it now.
func New(table *change.Table, options Options) *Reader {
	r := &Reader{table: table, options: options, decoders: map[string]decoder{}, members: map[string]json.RawMessage{}}
	r.plain = r.names(func(name string) string { return name })
	r.escaped = r.names(fields.Identifier)
	r.hadScale = make([]bool, len(table.Columns))
	r.record.Cells = make([]Cell, len(table.Columns))
	return r
}

// File shows visit the records of a file, whose kind is its extension. Only Protobuf needs a schema.
func (r *Reader) File(extension string, file io.Reader, schema string, visit func(*Record) error) error {
	switch extension {
	case ".jsonl":
		return r.readLines(file, visit)
	case ".csv":
		return r.readCSV(file, visit)
	case ".avro":
		return r.readAvro(file, visit)
	case ".parquet":
		return r.readParquet(file, false, visit)
	case ".pb":
		return r.readProtobuf(file, schema, visit)
	}
	return fmt.Errorf("plainrow writes no %s files", extension)
}

// UnfinishedFile is File for one that is still hidden, and so may not have its final form.
func (r *Reader) UnfinishedFile(extension string, file io.Reader, schema string, visit func(*Record) error) error {
	if extension == ".parquet" {
		return r.readParquet(file, true, visit)
	}
	return r.File(extension, file, schema, visit)
}

// Message reads a record with no framing, which is JSON if it has no schema.
// It returns nil for one that holds no change.
func (r *Reader) Message(schema *record.Schema, data []byte) (_ *Record, err error) {
	if schema == nil {
		return r.readJSON(data)
	}
	decode := r.decoders[schema.Text]
	if decode == nil {
		compile := protobufDecoder
		if schema.Type == "AVRO" {
			compile = avroDecoder
		}
		if decode, err = compile(schema.Text); err != nil {
			return nil, err
		}
		r.decoders[schema.Text] = decode
	}
	member, err := decode(data)
	if err != nil {
		return nil, err
	}
	return r.flat(member, r.escaped, r.binaryStyle())
}

// errForm does not quote the record, which may be personal.
var errForm = errors.New("a record is damaged, or is not plainrow's")

// atEnd takes the end of a file between two records as success.
func atEnd(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
