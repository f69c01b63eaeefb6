package readback

import (
	"encoding/json"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/fields"
)

type names struct {
	columns []string
	// metadata lists the names that each field may have, of which the first that a record has counts.
	metadata map[string][]string
}

// roles are the metadata fields that a Reader uses.
var roles = []string{
	"op", "operation_type", "source_seq", "source_db", "source_schema", "source_table",
	fields.RawValues, fields.MissingColumns,
}

func (r *Reader) names(spell func(string) string) names {
	n := names{metadata: map[string][]string{}}
	for _, c := range r.table.Columns {
		n.columns = append(n.columns, spell(c.Name))
	}
	isColumn := func(name string) bool { return slices.Contains(n.columns, name) }
	for _, role := range roles {
		choices := []string{spell("__" + r.options.MetaPrefix + role), spell(r.options.MetaPrefix + role)}
		n.metadata[role] = slices.DeleteFunc(choices, isColumn)
	}
	return n
}

// readFlat shows visit the flat records that next gives, until that returns io.EOF.
func (r *Reader) readFlat(next func() (lookup, error), n names, s style, visit func(*Record) error) error {
	for {
		member, err := next()
		if err != nil {
			return atEnd(err)
		}
		record, err := r.flat(member, n, s)
		if err != nil {
			return err
		}
		if record == nil {
			continue
		}
		if err := visit(record); err != nil {
			return err
		}
	}
}

// schemaOp is the op of a record that describes its table and holds no row.
const schemaOp change.Op = 's'

// flat reads the flat record, in any of its encodings. It returns nil for one that holds no change.
func (r *Reader) flat(member lookup, n names, s style) (*Record, error) {
	metadata := func(role string) any {
		for _, name := range n.metadata[role] {
			if value, found := member(name); found {
				return value
			}
		}
		return nil
	}
	r.isDebezium, r.isCanal = false, false
	r.record.Op = r.op(metadata, member)
	if r.record.Op == schemaOp {
		return nil, nil
	}
	seq, _ := spelling(metadata("source_seq"))
	r.record.Seq, _ = strconv.ParseInt(seq, 10, 64) // none is 0
	r.record.OfOtherTable = r.isOther(metadata("source_db"), metadata("source_schema"), metadata("source_table"))
	for i, name := range n.columns {
		value, found := member(name)
		r.record.Cells[i] = s.cell(r.table.Columns[i].Type, value)
		if !found {
			r.record.Cells[i].Fit = Foreign
		}
		if _, isDecimal := value.(*big.Rat); isDecimal {
			r.hadScale[i] = true
		}
	}
	return &r.record, r.applyNotes(s, metadata(fields.RawValues), metadata(fields.MissingColumns))
}

// op returns 0 if no field tells it.
func (r *Reader) op(metadata func(role string) any, member lookup) change.Op {
	for _, role := range []string{"op", "operation_type"} {
		if op, _ := spelling(metadata(role)); op != "" {
			return change.Op(strings.ToLower(op)[0])
		}
	}
	// When a new column takes the field's name, the t that voids the older records still has that name.
	value, _ := member(r.options.MetaPrefix + "op")
	if op, _ := spelling(value); op == "t" {
		return change.Truncate
	}
	return 0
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
	if len(raw) == 0 && len(missing) == 0 {
		return nil
	}
	for i := range r.table.Columns {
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
