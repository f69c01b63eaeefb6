package row

import (
	"errors"
	"math"

	"github.com/plainrow/plainrow/change"
)

// Type is what the catalog says of a type. The zero Type is read as text. It is stored in the state.
type Type struct {
	// Base and BaseModifier are set for a domain.
	Base         uint32 `json:"base,omitempty"`
	BaseModifier int32  `json:"base_modifier,omitempty"`
	// Element and its Delimiter are set for an array.
	Element   uint32 `json:"element,omitempty"`
	Delimiter byte   `json:"delimiter,omitempty"`
	Hstore    bool   `json:"hstore,omitempty"`
	// Labels is set for an enum.
	Labels []string `json:"labels,omitempty"`
}

// Server answers what a column's type id leaves open.
type Server interface {
	Type(oid uint32) (Type, error)
	Money() (Money, error)
}

// decoder replaces a cell's text with its content, and reports whether it could.
type decoder func(b *change.Batch, v *change.Value) bool

// The ids of built-in types.
const (
	boolType        = 16
	byteaType       = 17
	int8Type        = 20
	int2Type        = 21
	int4Type        = 23
	oidType         = 26
	jsonType        = 114
	xmlType         = 142
	float4Type      = 700
	float8Type      = 701
	moneyType       = 790
	dateType        = 1082
	timeType        = 1083
	timestampType   = 1114
	timestampTZType = 1184
	intervalType    = 1186
	timeTZType      = 1266
	bitType         = 1560
	varbitType      = 1562
	numericType     = 1700
	uuidType        = 2950
	jsonbType       = 3802
)

var integerBits = map[uint32]int{int2Type: 16, int4Type: 32, int8Type: 64}

// IsInteger reports whether oid is smallint, integer or bigint.
func IsInteger(oid uint32) bool { return integerBits[oid] > 0 }

func resolve(oid uint32, modifier int32, server Server, depth int) (change.Type, decoder, error) {
	const deepest = 100
	if logical, decode := builtIn(oid, modifier); decode != nil {
		return logical, decode, nil
	}
	if oid == moneyType {
		money, err := server.Money()
		return change.Type{Kind: change.Decimal, Form: change.Money, Precision: 19, Scale: money.Scale}, money.decode, err
	}
	t, err := server.Type(oid)
	switch {
	case err != nil:
		return change.Type{}, nil, err
	case depth > deepest:
		return change.Type{}, nil, errors.New("its type is nested too deeply")
	case t.Base != 0:
		return resolve(t.Base, max(modifier, t.BaseModifier), server, depth+1)
	case t.Element != 0:
		element, decode, err := resolve(t.Element, modifier, server, depth+1)
		if element.Kind == change.Array {
			element = *element.Element // an array of arrays is only nested more deeply
		}
		return change.Type{Kind: change.Array, Element: &element}, arrayDecoder(decode, t.Delimiter), err
	case t.Labels != nil:
		return change.Type{Kind: change.Text, Form: change.Enum, Labels: t.Labels}, decodeText, nil
	case t.Hstore:
		return change.Type{Kind: change.JSON}, decodeHstore, nil
	}
	return change.Type{Kind: change.Text}, decodeText, nil
}

func builtIn(oid uint32, modifier int32) (change.Type, decoder) {
	digits := 6
	if modifier >= 0 {
		digits = min(digits, int(modifier))
	}
	switch oid {
	case boolType:
		return change.Type{Kind: change.Bool}, decodeBool
	case byteaType:
		return change.Type{Kind: change.Binary}, decodeBytea
	case int2Type, int4Type, int8Type:
		return change.Type{Kind: change.Int, Precision: integerBits[oid]}, decodeInteger
	case oidType:
		return change.Type{Kind: change.Uint, Precision: 32}, decodeInteger
	case float4Type:
		return change.Type{Kind: change.Float32}, floatDecoder(32)
	case float8Type:
		return change.Type{Kind: change.Float64}, floatDecoder(64)
	case numericType:
		return numeric(modifier), decodeNumeric
	case jsonType, jsonbType:
		return change.Type{Kind: change.JSON}, decodeJSON
	case dateType:
		return change.Type{Kind: change.Date}, decodeDate
	case timeType:
		return change.Type{Kind: change.Time, Scale: digits}, decodeTime
	case timeTZType:
		return change.Type{Kind: change.Text, Form: change.ZonedTime, Scale: digits}, zonedTimeDecoder(digits)
	case bitType, varbitType:
		return change.Type{Kind: change.Text, Form: change.Bits, Precision: int(uint32(modifier) & math.MaxInt32)}, decodeText
	case xmlType, intervalType, uuidType:
		return change.Type{Kind: change.Text, Form: map[uint32]change.Form{xmlType: change.XML, intervalType: change.Interval, uuidType: change.UUID}[oid]}, decodeText
	case timestampType:
		return change.Type{Kind: change.DateTime, Scale: digits}, timestampDecoder("")
	case timestampTZType:
		return change.Type{Kind: change.Instant, Scale: digits}, timestampDecoder("+00")
	}
	return change.Type{}, nil
}

func numeric(modifier int32) change.Type {
	const header = 4
	if modifier < header {
		return change.Type{Kind: change.Decimal}
	}
	// The scale has 11 bits and may be negative, or larger than the precision.
	precision, scale := int((modifier-header)>>16), int((modifier-header)&0x7ff^1024-1024)
	return change.Type{Kind: change.Decimal, Precision: max(precision-min(scale, 0), scale), Scale: max(scale, 0)}
}
