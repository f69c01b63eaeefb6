package hive

import (
	"context"
	"errors"
	"io"

	"github.com/apache/thrift/lib/go/thrift"
)

const (
	largestReply = 16 << 20
	deepestReply = 16
)

// message is a Thrift struct by field number. It holds strings, messages and lists of messages,
// and on the way out lists of int32. A reply's other fields are passed over.
type message map[int16]any

func (m message) text(id int16) string {
	text, _ := m[id].(string)
	return text
}

func (m message) child(id int16) message {
	child, _ := m[id].(message)
	return child
}

func (m message) list(id int16) []message {
	list, _ := m[id].([]message)
	return list
}

// Write implements thrift.TStruct.
func (m message) Write(ctx context.Context, p thrift.TProtocol) error {
	err := p.WriteStructBegin(ctx, "")
	for id, value := range m {
		switch value := value.(type) {
		case string:
			err = errors.Join(err, p.WriteFieldBegin(ctx, "", thrift.STRING, id), p.WriteString(ctx, value))
		case message:
			err = errors.Join(err, p.WriteFieldBegin(ctx, "", thrift.STRUCT, id), value.Write(ctx, p))
		case []int32:
			err = errors.Join(err, p.WriteFieldBegin(ctx, "", thrift.LIST, id))
			err = errors.Join(err, p.WriteListBegin(ctx, thrift.I32, len(value)))
			for _, n := range value {
				err = errors.Join(err, p.WriteI32(ctx, n))
			}
		}
	}
	return errors.Join(err, p.WriteFieldStop(ctx))
}

// Read implements thrift.TStruct. The binary protocol has no marks at the ends of fields, lists and structs.
func (m message) Read(ctx context.Context, p thrift.TProtocol) error {
	return m.read(ctx, p, deepestReply)
}

func (m message) read(ctx context.Context, p thrift.TProtocol, depth int) error {
	if depth == 0 {
		return errors.New("its reply is nested too deeply")
	}
	for {
		_, kind, id, err := p.ReadFieldBegin(ctx)
		switch {
		case err != nil || kind == thrift.STOP:
			return err
		case kind == thrift.STRING:
			m[id], err = p.ReadString(ctx)
		case kind == thrift.STRUCT:
			child := message{}
			m[id] = child
			err = child.read(ctx, p, depth-1)
		case kind == thrift.LIST:
			m[id], err = readList(ctx, p, depth-1)
		default:
			err = thrift.Skip(ctx, p, kind, depth)
		}
		if err != nil {
			return err
		}
	}
}

// readList keeps only the items that are structs with a field.
func readList(ctx context.Context, p thrift.TProtocol, depth int) (list []message, err error) {
	kind, length, err := p.ReadListBegin(ctx)
	if err != nil {
		return nil, err
	}
	item := message{}
	for range length {
		if kind == thrift.STRUCT {
			err = item.read(ctx, p, depth)
		} else {
			err = thrift.Skip(ctx, p, kind, depth)
		}
		if err != nil {
			return nil, err
		}
		if len(item) > 0 {
			list = append(list, item)
			item = message{}
		}
	}
	return list, nil
}

// call asks one question.
func call(ctx context.Context, server io.ReadWriter, method string, arguments message) (message, error) {
	transport := thrift.NewStreamTransport(io.LimitReader(server, largestReply), server)
	limits := &thrift.TConfiguration{MaxMessageSize: largestReply, TBinaryStrictRead: new(true)}
	protocol := thrift.NewTBinaryProtocolConf(transport, limits)
	reply := message{}
	_, err := thrift.NewTStandardClient(protocol, protocol).Call(ctx, method, arguments, reply)
	return reply, err
}

func isUnknownMethod(err error) bool {
	refusal, ok := errors.AsType[thrift.TApplicationException](err)
	return ok && refusal.TypeId() == thrift.UNKNOWN_METHOD
}
