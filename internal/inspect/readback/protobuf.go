package readback

import (
	"bufio"
	"context"
	"io"
	"math"
	"time"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// compileProtobuf returns the first message of a .proto file.
func compileProtobuf(text string) (protoreflect.MessageDescriptor, error) {
	const name = "record.proto"
	sources := protocompile.SourceAccessorFromMap(map[string]string{name: text})
	resolver := protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: sources})
	compiler := protocompile.Compiler{Resolver: resolver}
	files, err := compiler.Compile(context.Background(), name)
	if err != nil {
		return nil, err
	}
	if files[0].Messages().Len() == 0 {
		return nil, errForm
	}
	return files[0].Messages().Get(0), nil
}

func protobufDecoder(text string) (decoder, error) {
	descriptor, err := compileProtobuf(text)
	if err != nil {
		return nil, err
	}
	return func(data []byte) (lookup, error) {
		message := dynamicpb.NewMessage(descriptor)
		if proto.Unmarshal(data, message) != nil {
			return nil, errForm
		}
		return inMessage(message), nil
	}, nil
}

func (r *Reader) readProtobuf(file io.Reader, schema string, visit func(*Record) error) error {
	descriptor, err := compileProtobuf(schema)
	if err != nil {
		return atEnd(err)
	}
	buffered := bufio.NewReaderSize(file, 64<<10)
	next := func() (lookup, error) {
		message := dynamicpb.NewMessage(descriptor)
		err := protodelim.UnmarshalOptions{MaxSize: math.MaxInt32}.UnmarshalFrom(buffered, message)
		return inMessage(message), err
	}
	return r.readFlat(next, r.escaped, r.binaryStyle(), visit)
}

func inMessage(message protoreflect.Message) lookup {
	return func(name string) (any, bool) {
		field := message.Descriptor().Fields().ByName(protoreflect.Name(name))
		if field == nil || !message.Has(field) {
			return nil, field != nil
		}
		return native(message.Get(field)), true
	}
}

func native(value protoreflect.Value) any {
	switch v := value.Interface().(type) {
	case protoreflect.List:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = native(v.Get(i))
		}
		return items
	case protoreflect.Map:
		entries := map[string]any{}
		v.Range(func(key protoreflect.MapKey, value protoreflect.Value) bool {
			entries[key.String()] = native(value)
			return true
		})
		return entries
	case protoreflect.Message:
		return unwrap(v)
	default:
		return v
	}
}

// unwrap reads a Timestamp, a list, or one of its items.
func unwrap(message protoreflect.Message) any {
	member := inMessage(message)
	if items, isList := member("items"); isList {
		if items == nil {
			return []any{}
		}
		return items
	}
	if seconds, isTime := member("seconds"); isTime {
		nanos, _ := member("nanos")
		whole, _ := seconds.(int64)
		fraction, _ := nanos.(int32)
		return time.Unix(whole, int64(fraction))
	}
	value, _ := member("value")
	if value == nil {
		value, _ = member("list")
	}
	return value
}
