// Package readback reads plainrow's outputs as a consumer would. It shares no code with the
// encoders but the rule for field names, and gives each value one text, whatever its format.
package readback

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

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
	// Rounded had more digits than the type. The text is what the database makes of it.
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
	// plain and escaped are what the fields are called in JSON and CSV, and in Avro and Protobuf.
	plain, escaped names
	// isDebezium tells of the last record.
	isDebezium bool
	decoders   map[string]decoder
	members    map[string]json.RawMessage
	record     Record
}

type names struct {
	columns []string
	// metadata lists the names that each field may have, of which the first that a record has counts.
	metadata map[string][]string
}

// lookup finds a member of a record.
type lookup func(name string) (value any, found bool)

// decoder reads a record that needs a schema.
type decoder func(data []byte) (lookup, error)

// New returns a reader for a table as its format sees it now.
func New(table *change.Table, options Options) *Reader {
	r := &Reader{table: table, options: options, decoders: map[string]decoder{}, members: map[string]json.RawMessage{}}
	r.plain, r.escaped = r.names(func(name string) string { return name }), r.names(fields.Identifier)
	r.record.Cells = make([]Cell, len(table.Columns))
	return r
}

func (r *Reader) names(spell func(string) string) names {
	n := names{metadata: map[string][]string{}}
	for _, c := range r.table.Columns {
		n.columns = append(n.columns, spell(c.Name))
	}
	for _, role := range []string{"op", "operation_type", "source_seq", "source_db", "source_schema", "source_table", fields.RawValues, fields.MissingColumns} {
		choices := []string{spell("__" + r.options.MetaPrefix + role), spell(r.options.MetaPrefix + role)}
		n.metadata[role] = slices.DeleteFunc(choices, func(name string) bool { return slices.Contains(n.columns, name) })
	}
	return n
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
	case ".pb":
		return r.readProtobuf(file, schema, visit)
	}
	return fmt.Errorf("plainrow writes no %s files", extension)
}

// Message reads a record with no framing, which is JSON if it has no schema. It returns nil for one that holds no change.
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

// flat reads the flat record, in any of its encodings.
func (r *Reader) flat(member lookup, n names, s style) (*Record, error) {
	metadata := func(role string) any {
		for _, name := range n.metadata[role] {
			if value, found := member(name); found {
				return value
			}
		}
		return nil
	}
	r.isDebezium, r.record.Op = false, 0
	for _, role := range []string{"op", "operation_type"} {
		if op, _ := spelling(metadata(role)); op != "" {
			r.record.Op = change.Op(strings.ToLower(op)[0])
			break
		}
	}
	seq, _ := spelling(metadata("source_seq"))
	r.record.Seq, _ = strconv.ParseInt(seq, 10, 64) // none is 0
	r.record.OfOtherTable = r.isOther(metadata("source_db"), metadata("source_schema"), metadata("source_table"))
	for i, name := range n.columns {
		value, found := member(name)
		if r.record.Cells[i] = s.cell(r.table.Columns[i].Type, value); !found {
			r.record.Cells[i].Fit = Foreign
		}
	}
	return &r.record, r.applyNotes(s, metadata(fields.RawValues), metadata(fields.MissingColumns))
}

func (r *Reader) isOther(database, schema, table any) bool {
	differs := func(value any, own string) bool {
		name, isString := spelling(value)
		return isString && name != own
	}
	return differs(database, r.table.Database) || differs(schema, r.table.Schema) || differs(table, r.table.Name)
}

func (r *Reader) applyNotes(s style, rawValues, missingColumns any) error {
	var raw map[string]string
	var missing []string
	if decodeNote(rawValues, &raw) != nil || decodeNote(missingColumns, &missing) != nil {
		return errForm
	}
	for i := 0; i < len(r.table.Columns) && len(raw)+len(missing) > 0; i++ {
		c := &r.table.Columns[i]
		if text, listed := raw[c.Name]; listed {
			r.record.Cells[i] = s.raw(c.Type, text)
		} else if slices.Contains(missing, c.Name) {
			r.record.Cells[i] = Cell{Missing: true}
		}
	}
	return nil
}

func decodeNote(note, into any) (err error) {
	var text []byte
	switch note := note.(type) {
	case nil:
		return nil
	case string:
		text = []byte(note)
	default:
		if text, err = json.Marshal(note); err != nil {
			return err
		}
	}
	return json.Unmarshal(text, into)
}
