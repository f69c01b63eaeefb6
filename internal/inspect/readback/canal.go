package readback

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/fields"
)

var canalOps = map[string]change.Op{
	"INSERT": change.Create, "UPDATE": change.Update, "DELETE": change.Delete, "TRUNCATE": change.Truncate,
}

func (r *Reader) readCanal() (*Record, error) {
	kind, _ := spelling(r.members["type"])
	op := canalOps[kind]
	var rows []map[string]json.RawMessage
	if op == 0 || json.Unmarshal(r.members["data"], &rows) != nil || len(rows) != 1 && op != change.Truncate {
		return nil, errForm
	}
	var row map[string]json.RawMessage
	if len(rows) > 0 {
		row = rows[0]
	}
	database, _ := spelling(r.members["database"])
	table, _ := spelling(r.members["table"])
	own := r.table.Destination()

	r.isDebezium, r.isCanal = false, true
	r.record.Op = op
	r.record.OfOtherTable = database != own.Namespace || table != own.Name
	r.record.Seq, _ = strconv.ParseInt(string(r.members["id"]), 10, 64) // none is 0
	s := r.canalStyle()
	for i, c := range r.table.Columns {
		r.record.Cells[i] = s.cell(c.Type, fromCanal(c.Type, row[c.Name]))
		if row[c.Name] == nil {
			r.record.Cells[i].Fit = Foreign
		}
	}
	return &r.record, r.applyNotes(s, r.members[fields.RawValues], r.members[fields.MissingColumns])
}

// canalStyle has none of the user's choices for decimals and bytes, which that format does not heed.
func (r *Reader) canalStyle() style {
	return style{Options: Options{Tolerant: r.options.Tolerant}, textual: true, canal: true, system: r.table.System}
}

// fromCanal turns a string into what CSV would have, or into bytes or labels.
func fromCanal(t change.Type, value json.RawMessage) any {
	text, isString := spelling(value)
	switch {
	case !isString:
		return value
	case t.Kind == change.Binary:
		return fromLatin1(text)
	case t.Form == change.Set:
		return splitLabels(text)
	case t.Kind == change.DateTime:
		return strings.Replace(text, " ", "T", 1)
	case t.Kind == change.Instant:
		return strings.Replace(text, " ", "T", 1) + "Z"
	case t.Form == change.Year && text == "0000":
		return "0"
	}
	return text
}

func fromLatin1(text string) any {
	data := []byte{}
	for _, r := range text {
		if r > 0xff {
			return json.RawMessage(text) // which fits no bytes
		}
		data = append(data, byte(r))
	}
	return data
}
