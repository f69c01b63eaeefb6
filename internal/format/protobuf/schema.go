package protobuf

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/format/fields"
)

// metadata begins the identity of a field that is no column. No column's name can hold it.
const metadata = "\x00"

// numbered are the fields that have the numbers from 1 on. Consumers' code holds them, so the list only grows.
var numbered = []string{
	"op", "operation_type", "is_insert", "is_update", "is_delete", "ts_ms",
	"source_name", "source_db", "source_schema", "source_table", "source_ts_ms", "source_position", "source_seq",
	"raw_values", "missing_columns", "reread_columns",
	"source_transaction_row", "source_transaction_last", "before", "changed_columns",
}

// number depends on nothing but a field's identity and type. So it needs no state, all processes
// and shards agree on it, and old code never reads a retyped column as the type that it was.
func number(identity, declaration string) protowire.Number {
	if role, isMetadata := strings.CutPrefix(identity, metadata); isMetadata && slices.Contains(numbered, role) {
		return protowire.Number(slices.Index(numbered, role) + 1)
	}
	const lowest = protowire.LastReservedNumber + 1
	sum := sha256.Sum256([]byte(identity + "\x00" + declaration))
	return lowest + protowire.Number(binary.BigEndian.Uint64(sum[:])%uint64(protowire.MaxValidNumber-lowest))
}

// schema gathers the text of a .proto file. It is proto2, in which fields may differ by case and underscores alone.
type schema struct {
	layout           *fields.Layout
	namespace, name  string
	messages         []*message
	lists            []string
	importsTimestamp bool
	err              error
}

// message gathers the fields of a record, or of its old row.
type message struct {
	schema *schema
	name   string
	body   strings.Builder
	taken  map[protowire.Number]string
}

func newSchema(l *fields.Layout) *schema {
	s := &schema{layout: l}
	s.namespace, s.name = l.SchemaName()
	return s
}

// message begins the next one of the file.
func (s *schema) message(name string) *message {
	m := &message{schema: s, name: name, taken: map[protowire.Number]string{}}
	s.messages = append(s.messages, m)
	return m
}

func (m *message) add(identity, name, declaration string) protowire.Number {
	s := m.schema
	// The namespace is no part of a field's type, so that tables of one shape have the same numbers.
	n := number(identity, strings.Replace(declaration, "."+s.namespace+".", "", 1))
	if other, taken := m.taken[n]; taken && s.err == nil {
		s.err = fmt.Errorf("%s and %s of %s would share a Protobuf field number; rename one with --columns",
			other, name, s.layout.Table)
	}
	m.taken[n] = name
	fmt.Fprintf(&m.body, "  %s %s = %d;", declaration, fields.Identifier(name), n)
	if fields.Identifier(name) != name {
		fmt.Fprintf(&m.body, " // %s", rawjson.Quote(name))
	}
	m.body.WriteString("\n")
	return n
}

func (m *message) addOptional(identity, name string, t protoType) protowire.Number {
	s := m.schema
	s.importsTimestamp = s.importsTimestamp || t.name == timestamp
	if !t.isList {
		return m.add(identity, name, "optional "+qualified(t.name))
	}
	if !slices.Contains(s.lists, t.name) {
		s.lists = append(s.lists, t.name)
	}
	return m.add(identity, name, "optional ."+s.namespace+"."+title(t.name)+"List")
}

// qualified keeps a table or a column called google from hiding the type.
func qualified(name string) string {
	if name == timestamp {
		return "." + name
	}
	return name
}

func title(name string) string {
	name = strings.TrimPrefix(name, "google.protobuf.")
	return strings.ToUpper(name[:1]) + name[1:]
}

// text has the record's message first, where a schema registry's readers look for it.
func (s *schema) text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "syntax = \"proto2\";\n\npackage %s;\n\n", s.namespace)
	if s.importsTimestamp {
		out.WriteString(timestampImport)
	}
	fmt.Fprintf(&out, "option go_package = %q;\n", strings.ReplaceAll(s.namespace, ".", "/"))
	for _, m := range s.messages {
		fmt.Fprintf(&out, "\nmessage %s {\n%s}\n", m.name, &m.body)
	}
	for _, name := range slices.Sorted(slices.Values(s.lists)) {
		out.WriteString(listMessages(name))
	}
	return out.String()
}

const timestampImport = "import \"google/protobuf/timestamp.proto\";\n\n"

func listMessages(item string) string {
	const messages = `
message %[1]sList {
  repeated %[1]sItem items = 1;
}

// An item with neither field is NULL.
message %[1]sItem {
  optional %[2]s value = 1;
  optional %[1]sList list = 2;
}
`
	return fmt.Sprintf(messages, title(item), qualified(item))
}

// itemTypes is every type that typeOf gives. Registered schemas hold their lists, so none may ever leave.
var itemTypes = []string{"bool", "bytes", "double", "float", timestamp, "sint64", "string", "uint64"}

// WithAllLists returns a schema of this package with the messages of every kind of list, used or not.
func WithAllLists(text string) string {
	if !strings.Contains(text, "\n"+timestampImport) {
		text = strings.Replace(text, "\noption go_package", "\n"+timestampImport+"option go_package", 1)
	}
	for _, item := range itemTypes {
		text = strings.Replace(text, listMessages(item), "", 1) + listMessages(item)
	}
	return text
}
