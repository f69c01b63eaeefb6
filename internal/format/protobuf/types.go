package protobuf

import (
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/format/fields"
)

const timestamp = "google.protobuf.Timestamp"

// protoType is how one logical type travels.
type protoType struct {
	// name is that of a list's items if isList is set.
	name   string
	isList bool
	wire   protowire.Type
	append fields.Cell
}

func (o Encoding) typeOf(t change.Type) protoType {
	switch t.Kind {
	case change.Bool:
		return protoType{name: "bool", wire: protowire.VarintType, append: appendUnsigned}
	case change.Uint:
		return protoType{name: "uint64", wire: protowire.VarintType, append: appendUnsigned}
	case change.Int:
		return protoType{name: "sint64", wire: protowire.VarintType, append: appendSigned}
	case change.Float32:
		return protoType{name: "float", wire: protowire.Fixed32Type, append: appendFloat}
	case change.Float64:
		return protoType{name: "double", wire: protowire.Fixed64Type, append: appendDouble}
	case change.Decimal, change.Text, change.JSON:
		if t.Kind == change.Decimal && o.Decimals == decimal.AsDouble {
			return protoType{name: "double", wire: protowire.Fixed64Type, append: appendRounded}
		}
		if t.Form != change.Untyped {
			return protoType{name: "string", wire: protowire.BytesType, append: appendBytes}
		}
	case change.Binary:
		return protoType{name: "bytes", wire: protowire.BytesType, append: appendBytes}
	case change.Instant:
		return protoType{name: timestamp, wire: protowire.BytesType, append: appendTimestamp}
	case change.Array:
		if t.Element.Kind == change.Array {
			return o.typeOf(*t.Element) // an item of any list may be a list
		}
		return listOf(o.typeOf(*t.Element))
	default:
	}
	text := o.Text(t)
	appendSpelled := func(dst []byte, batch *change.Batch, v *change.Value) []byte {
		start := len(dst)
		return delimit(text(dst, batch, v), start)
	}
	return protoType{name: "string", wire: protowire.BytesType, append: appendSpelled}
}

func appendSigned(dst []byte, _ *change.Batch, v *change.Value) []byte {
	return protowire.AppendVarint(dst, protowire.EncodeZigZag(v.Int))
}

func appendFloat(dst []byte, _ *change.Batch, v *change.Value) []byte {
	return protowire.AppendFixed32(dst, math.Float32bits(float32(v.Float())))
}

func appendDouble(dst []byte, _ *change.Batch, v *change.Value) []byte {
	return protowire.AppendFixed64(dst, uint64(v.Int))
}

func appendUnsigned(dst []byte, _ *change.Batch, v *change.Value) []byte {
	return protowire.AppendVarint(dst, uint64(v.Int))
}

func appendBytes(dst []byte, _ *change.Batch, v *change.Value) []byte {
	return protowire.AppendBytes(dst, v.Bytes)
}

func appendRounded(dst []byte, _ *change.Batch, v *change.Value) []byte {
	f, _ := strconv.ParseFloat(string(v.Bytes), 64) // out of range gives an infinity, as a double would
	return protowire.AppendFixed64(dst, math.Float64bits(f))
}

func appendTimestamp(dst []byte, _ *change.Batch, v *change.Value) []byte {
	start := len(dst)
	dst = protowire.AppendVarint(protowire.AppendTag(dst, 1, protowire.VarintType), uint64(v.Int))
	dst = protowire.AppendVarint(protowire.AppendTag(dst, 2, protowire.VarintType), uint64(v.Nanos))
	return delimit(dst, start)
}

// listOf wraps each item, since a repeated field holds neither NULL nor another list.
func listOf(item protoType) protoType {
	list := protoType{name: item.name, isList: true, wire: protowire.BytesType}
	list.append = func(dst []byte, batch *change.Batch, v *change.Value) []byte {
		start := len(dst)
		items := batch.Items(v)
		for i := range items {
			dst = protowire.AppendTag(dst, 1, protowire.BytesType)
			itemStart := len(dst)
			switch items[i].State {
			case change.Present:
				dst = item.append(protowire.AppendTag(dst, 1, item.wire), batch, &items[i])
			case change.List:
				dst = list.append(protowire.AppendTag(dst, 2, protowire.BytesType), batch, &items[i])
			default:
			}
			dst = delimit(dst, itemStart)
		}
		return delimit(dst, start)
	}
	return list
}
