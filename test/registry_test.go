package test

import (
	"bytes"
	endian "encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/plainrow/plainrow/internal/testenv"
)

// decodeRegistered reads a key or a value with the schema that the registry has under its id, and lists the fields that are not null.
func decodeRegistered(t *testing.T, registry *sr.Client, data []byte) string {
	schema, err := registry.SchemaByID(t.Context(), int(endian.BigEndian.Uint32(data[1:])))
	if must(t, err); data[0] != 0 {
		t.Fatalf("the message begins with %d", data[0])
	}
	values := map[string]any{}
	if schema.Type == sr.TypeAvro {
		parsed, err := avro.Parse(schema.Schema)
		must(t, err)
		rest, err := parsed.Decode(data[5:], &values)
		if must(t, err); len(rest) > 0 {
			t.Fatalf("%d bytes are left", len(rest))
		}
		maps.DeleteFunc(values, func(_ string, v any) bool { return v == nil })
		return fmt.Sprint(values)
	}
	sources := &protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(map[string]string{"m.proto": schema.Schema})}
	files, err := (&protocompile.Compiler{Resolver: protocompile.WithStandardImports(sources)}).Compile(t.Context(), "m.proto")
	must(t, err)
	message := dynamicpb.NewMessage(files[0].Messages().Get(int(data[5])))
	must(t, proto.Unmarshal(data[6:], message))
	message.Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		values[string(field.Name())] = v.Interface()
		return true
	})
	return fmt.Sprint(values)
}

func TestSchemaRegistry(t *testing.T) {
	t.Parallel()
	registry := servers.Registry(t)
	client, err := sr.NewClient(sr.URLs(registry.URL))
	must(t, err)
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, broker := newDatabase(t, server), sharedKafka(t)
		catchUp := func() result {
			return d.toKafka("?partitions=1&topic=a{name}", "--format", "avro", "--to", "protobuf="+broker.URL()+"?partitions=1&topic=p{name}", "--schema-registry", registry.URL)
		}
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, gone TEXT, at TIMESTAMP NULL, tags SET('a')); INSERT INTO t (id, gone) VALUES (0, 'x')")
		catchUp().expect()
		must(t, client.SetCompatibility(t.Context(), sr.SetCompatibility{Level: sr.CompatBackward}, "a"+d.name+"-value")[0].Err)
		for _, statements := range []string{"ALTER TABLE t DROP gone, ADD `名` INT, MODIFY id BIGINT; UPDATE t SET `名` = 0", "TRUNCATE t"} {
			d.exec(statements)
			catchUp().expect()
		}
		for _, topic := range []string{"a" + d.name, "p" + d.name} {
			var got []string
			messages := committed(t, broker, topic)
			for _, m := range messages {
				got = append(got, decodeRegistered(t, client, m.Key)+" "+decodeRegistered(t, client, m.Value))
			}
			if want := []string{"map[id:0] map[gone:x id:0 op:r]", "map[id:0] map[_x540D_:0 id:0 op:u]", "map[] map[op:t]"}; !slices.Equal(got, want) {
				t.Fatalf("%s has\n%s", topic, strings.Join(got, "\n"))
			}
			if !bytes.Equal(messages[0].Key, messages[1].Key) {
				t.Errorf("a wider key gave new bytes on %s", topic)
			}
		}
		d.exec("ALTER TABLE t MODIFY `名` TEXT; INSERT INTO t (id) VALUES (1)")
		catchUp().fails(1, "incompatible", "NONE")
		must(t, client.SetCompatibility(t.Context(), sr.SetCompatibility{Level: sr.CompatNone}, "a"+d.name+"-value")[0].Err)
		catchUp().expect()
		var got []string
		for _, m := range committed(t, broker, "p"+d.name)[3:] {
			got = append(got, decodeRegistered(t, client, m.Value))
		}
		if want := []string{"map[id:1 op:c]", "map[id:1 op:r]"}; !slices.Equal(got, want) {
			t.Errorf("the insert and the refresh after the incompatible change are %q", got)
		}
	})
}
