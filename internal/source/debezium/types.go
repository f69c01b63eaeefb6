package debezium

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// decoder replaces a value's compact JSON, which is never null, with its content.
type decoder func(b *batch, v *change.Value) error

var untyped = change.Type{Kind: change.JSON, Form: change.Untyped}

// resolver chooses a column's type and decoder.
type resolver struct {
	*Config
	system string
	// hint is the database's own type, if anything tells it.
	hint change.Type
	// assumed says that the event does not state its schema, so that the connector's modes are open.
	assumed bool
	// fromCatalog says that only a catalog tells the type. trusted says that the user has confirmed it.
	fromCatalog, trusted bool
}

func (r resolver) resolve(n *kafkaconnect.Node) (change.Type, decoder, error) {
	// A schema with a fraction shows that the column was no integer when the event was made.
	isWhole := cmp.Or(n.Parameters["scale"], "0") == "0"
	if isWhole && r.hint.Kind == change.Uint && r.hint.Precision == 64 && r.hint.Form == change.Plain {
		return r.hint, r.unsignedDecoder(n), nil
	}
	if strings.HasPrefix(n.Name, "io.debezium.time.") || strings.HasPrefix(n.Name, "org.apache.kafka.") {
		lastPart := n.Name[strings.LastIndex(n.Name, ".")+1:]
		if t, decode := r.temporal(lastPart); decode != nil {
			return t, decode, nil
		}
	}
	labels := splitLabels(n.Parameters["allowed"])
	switch n.Name {
	case kafkaconnect.Decimal:
		return r.fixedDecimal(n)
	case kafkaconnect.VariableScaleDecimal:
		return change.Type{Kind: change.Decimal}, r.decimalDecoder(0, false), nil
	case kafkaconnect.Bits:
		return r.bits(n)
	case kafkaconnect.JSON:
		return change.Type{Kind: change.JSON}, decodeDocument, nil
	case kafkaconnect.EnumSet:
		element := &change.Type{Kind: change.Text}
		return change.Type{Kind: change.Array, Form: change.Set, Labels: labels, Element: element}, decodeSet, nil
	case kafkaconnect.Enum:
		return change.Type{Kind: change.Text, Form: change.Enum, Labels: labels}, decodeText, nil
	case kafkaconnect.UUID:
		return change.Type{Kind: change.Text, Form: change.UUID}, decodeText, nil
	case kafkaconnect.XML:
		return change.Type{Kind: change.Text, Form: change.XML}, decodeText, nil
	case kafkaconnect.Year:
		return change.Type{Kind: change.Int, Form: change.Year, Precision: 16}, decodeInteger, nil
	case kafkaconnect.Point:
		if r.system == "postgresql" {
			return change.Type{Kind: change.Text}, decodePostgresPoint, nil
		}
		return change.Type{Kind: change.Text, Form: change.Point}, decodeGeometry, nil
	case kafkaconnect.Geometry, kafkaconnect.Geography:
		return change.Type{Kind: change.Text, Form: change.Geometry}, decodeGeometry, nil
	}
	return r.literal(n)
}

func (r resolver) fixedDecimal(n *kafkaconnect.Node) (change.Type, decoder, error) {
	scale, err := strconv.Atoi(n.Parameters["scale"])
	if err != nil {
		return change.Type{}, nil, errors.New("its Decimal schema has no scale")
	}
	precision, _ := strconv.Atoi(n.Parameters["connect.decimal.precision"]) // with none, each value has its own
	if precision < 0 || precision > decimal.MostDigits || scale < -decimal.MostDigits || scale > decimal.MostDigits {
		return change.Type{}, nil, errors.New("its Decimal schema has more than 150,000 digits")
	}
	t := change.Type{Kind: change.Decimal, Precision: precision, Scale: max(scale, 0)}
	if scale < 0 && precision > 0 {
		t.Precision -= scale // the zeros before the point count too
	}
	return t, r.withinPrecision(t, r.decimalDecoder(scale, true)), nil
}

func splitLabels(allowed string) (labels []string) {
	for label := range strings.SplitSeq(strings.NewReplacer(`\\`, `\`, `\,`, "\x00").Replace(allowed), ",") {
		labels = append(labels, strings.ReplaceAll(label, "\x00", ","))
	}
	return labels
}

var errBinaryAsString = errors.New("it is binary but comes as a string; name the connector's --binary-handling-mode")

func (r resolver) literal(n *kafkaconnect.Node) (change.Type, decoder, error) {
	switch bits, isInteger := map[string]int{"int8": 8, "int16": 16, "int32": 32, "int64": 64}[n.Type]; {
	case isInteger:
		return change.Type{Kind: change.Int, Precision: bits}, decodeInteger, nil
	case r.hint.Kind == change.Decimal && (n.Type == "string" || n.Type == "double"):
		return r.hint, r.decimalDecoder(r.hint.Scale, false), nil
	case r.hint.Kind == change.Binary && n.Type == "string" && r.BinaryMode == "":
		return change.Type{}, nil, notTheEvent{errBinaryAsString}
	case isTime(r.hint.Kind) && n.Type == "string": // a custom converter has made it text
		return r.hint, r.textTimeDecoder(r.hint), nil
	case r.hint.Kind == change.Text && n.Type == "boolean":
		return r.hint, decodeBitText, nil
	case n.Type == "bytes", r.hint.Kind == change.Binary && n.Type == "string":
		return change.Type{Kind: change.Binary}, r.bytesDecoder(n.Type == "bytes" && !r.assumed), nil
	}
	switch n.Type {
	case "boolean":
		return change.Type{Kind: change.Bool}, decodeBoolean, nil
	case "float", "float32", "double", "float64":
		if r.hint.Kind == change.Float32 || n.Type == "float" || n.Type == "float32" {
			return change.Type{Kind: change.Float32}, floatDecoder(32), nil
		}
		return change.Type{Kind: change.Float64}, floatDecoder(64), nil
	case "string":
		return change.Type{Kind: change.Text}, decodeText, nil
	case "array":
		return r.array(n)
	case "struct", "map":
		return change.Type{Kind: change.JSON}, func(*batch, *change.Value) error { return nil }, nil
	}
	return change.Type{}, nil, fmt.Errorf("its schema has the unknown type %q", n.Type)
}

func (r resolver) array(n *kafkaconnect.Node) (change.Type, decoder, error) {
	if n.Items == nil {
		return change.Type{}, nil, errors.New("its array schema has no items")
	}
	r.hint = *cmp.Or(r.hint.Element, &change.Type{})
	element, decode, err := r.resolve(n.Items)
	if element.Kind == change.Array {
		element = *element.Element // an array of arrays is only nested more deeply
	}
	t := change.Type{Kind: change.Array, Element: &element}
	if n.Name == kafkaconnect.FloatVector && element.Kind == change.Float32 {
		t.Form = change.Vector
	}
	return t, arrayDecoder(decode), err
}

func (r resolver) bits(n *kafkaconnect.Node) (change.Type, decoder, error) {
	length, err := strconv.Atoi(n.Parameters["length"])
	if err != nil || length < 1 {
		return change.Type{}, nil, errors.New("its Bits schema has no length")
	}
	if r.system == "postgresql" || length > 64 {
		return change.Type{Kind: change.Text, Form: change.Bits, Precision: length}, bitStringDecoder(length), nil
	}
	return change.Type{Kind: change.Uint, Form: change.Bits, Precision: length}, decodeBitNumber, nil
}
