package readback

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"

	"github.com/plainrow/plainrow/change"
)

// style is how one encoding spells values.
type style struct {
	Options
	// textual says that bytes are spelled as text, and that decimals follow --decimals precise.
	textual         bool
	debezium, canal bool
	// system decides the unit of Debezium's times, and how a fraction is shortened.
	system string
}

func (r *Reader) binaryStyle() style { return style{Options: r.options, system: r.table.System} }

func (r *Reader) textStyle() style {
	return style{Options: r.options, textual: true, system: r.table.System}
}

// spelling returns the text of a plain value, and whether it is a string.
func spelling(value any) (text string, isString bool) {
	switch v := value.(type) {
	case nil:
		return "", false
	case string:
		return v, true
	case []byte:
		return string(v), false
	case json.RawMessage:
		if len(v) < 2 || v[0] != '"' {
			return string(v), false
		}
		if !bytes.ContainsRune(v, '\\') {
			return string(v[1 : len(v)-1]), true
		}
		_ = json.Unmarshal(v, &text) // the record has been parsed
		return text, true
	case *big.Rat:
		digits, _ := v.FloatPrec()
		return v.FloatString(digits), false
	case float32:
		return strconv.FormatFloat(float64(v), 'g', -1, 64), false
	}
	return fmt.Sprint(value), false
}

func isNull(value any) bool {
	raw, isJSON := value.(json.RawMessage)
	return value == nil || isJSON && (raw == nil || string(raw) == "null")
}

func (s style) cell(t change.Type, value any) Cell {
	if isNull(value) {
		return Cell{Null: true}
	}
	if event, isJSON := value.(json.RawMessage); isJSON && s.debezium {
		value = s.fromDebezium(t, event)
	}
	if text, isRaw := value.(rawText); isRaw {
		return s.raw(t, string(text))
	}
	text, fit := s.text(t, value)
	return Cell{Text: s.tolerate(t, text), Fit: fit}
}

// rawText is a value that stands for an entry of raw_values.
type rawText string

// raw reads an entry of raw_values: the database's text,
// or the flat spelling of a value that only this format cannot hold.
func (s style) raw(t change.Type, text string) Cell {
	var value any = text
	flat := style{Options: s.Options, textual: true}
	if s.debezium {
		flat.Options = Options{}
		if t.Kind != change.Text && t.Kind != change.JSON && json.Valid([]byte(text)) {
			value = json.RawMessage(text)
		}
	}
	if parsed, fit := flat.text(t, value); fit == Current && t.Kind != change.JSON {
		text = parsed
	}
	return Cell{Text: s.tolerate(t, text)}
}

// text returns the one text of a value.
func (s style) text(t change.Type, value any) (string, Fit) {
	switch t.Kind {
	case change.Array:
		return s.array(t, value)
	case change.JSON:
		return document(value)
	case change.Date, change.DateTime, change.Instant:
		return s.moment(t, value)
	case change.Decimal:
		return s.decimal(t, value)
	default:
	}
	text, isString := spelling(value)
	switch t.Kind {
	case change.Bool, change.Int, change.Uint:
		return integer(text)
	case change.Float32, change.Float64:
		f, err := strconv.ParseFloat(text, floatBits(t))
		if err != nil {
			return text, Foreign
		}
		return strconv.FormatFloat(f, 'g', -1, floatBits(t)), Current
	case change.Binary:
		if !s.textual || !isString {
			_, isBytes := value.([]byte)
			return text, fitIf(isBytes, Foreign)
		}
		decode := base64.StdEncoding.DecodeString
		if s.HexBinary {
			decode = hex.DecodeString
		}
		if data, err := decode(text); err == nil {
			return string(data), Current
		}
		return text, Foreign
	case change.Time:
		return s.clock(t, value)
	default:
		return formText(t, text), fitIf(isString, Foreign)
	}
}

func floatBits(t change.Type) int {
	if t.Kind == change.Float32 {
		return 32
	}
	return 64
}

func document(value any) (string, Fit) {
	text, isJSON := value.(json.RawMessage)
	if !isJSON {
		spelled, _ := spelling(value)
		text = []byte(spelled)
	}
	var compact bytes.Buffer
	if json.Compact(&compact, text) != nil {
		return string(text), Foreign
	}
	return compact.String(), Current
}

func (s style) array(t change.Type, value any) (string, Fit) {
	items, isList := value.([]any)
	if !isList {
		text, isString := spelling(value)
		var parts []json.RawMessage
		if _, isJSON := value.(json.RawMessage); isString && isJSON || json.Unmarshal([]byte(text), &parts) != nil {
			return text, Foreign
		}
		for _, part := range parts {
			items = append(items, part)
		}
	}
	cells := make([]Cell, len(items))
	worst := Current
	for i, item := range items {
		itemType := *t.Element
		part, isJSON := item.(json.RawMessage)
		if _, nested := item.([]any); nested || isJSON && part[0] == '[' {
			itemType = t
		}
		cells[i] = s.cell(itemType, item)
		if itemType.Kind != change.JSON {
			worst = max(worst, cells[i].Fit)
		}
	}
	return listText(t, cells), worst
}

// listText is JSON for a list of documents, since the formats cannot tell a nested list of them
// from one that is an array.
func listText(t change.Type, items []Cell) string {
	text := []byte{'['}
	for i, item := range items {
		if i > 0 {
			text = append(text, ',')
		}
		switch {
		case item.Null:
			text = append(text, "null"...)
		case t.Element.Kind == change.JSON:
			text = append(text, item.Text...)
		default:
			text = strconv.AppendQuote(text, item.Text)
		}
	}
	return string(append(text, ']'))
}
