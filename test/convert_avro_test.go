package test

import (
	endian "encoding/binary"
	"math/big"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/plainrow/plainrow/internal/testenv"
)

// produceMessages puts messages into a topic with one partition, whatever topic they name.
func produceMessages(t *testing.T, broker *testenv.Kafka, topic string, messages []*kgo.Record) {
	client := kafkaClient(t, broker, kgo.UnknownTopicRetries(-1), kgo.MetadataMinAge(100*time.Millisecond))
	defer client.Close()
	_, _ = kadm.NewClient(client).CreateTopic(t.Context(), 1, -1, nil, topic) // it may exist
	var copies []*kgo.Record
	for _, m := range messages {
		copies = append(copies, &kgo.Record{Topic: topic, Key: m.Key, Value: m.Value, Headers: m.Headers})
	}
	must(t, client.ProduceSync(t.Context(), copies...).FirstErr())
}

// registeredWriter registers a schema, and returns a function that writes its values in Confluent's format.
func registeredWriter(t *testing.T, registry *sr.Client, subject, text string) func(map[string]any) []byte {
	id, err := registry.RegisterSchema(t.Context(), subject, sr.Schema{Schema: text}, -1, -1)
	must(t, err)
	schema, err := avro.Parse(text)
	must(t, err)
	return func(value map[string]any) []byte {
		data, err := schema.AppendEncode(endian.BigEndian.AppendUint32([]byte{0}, uint32(id)), value)
		must(t, err)
		return data
	}
}

const (
	avroItemKey = `{"type":"record","name":"Key","namespace":"srv.shop.items","fields":[{"name":"id","type":"long"}]}`
	avroItem    = `{"type":"record","name":"Value","namespace":"srv.shop.items","fields":[{"name":"id","type":"long"},
		{"name":"price","default":null,"type":["null",{"type":"bytes","logicalType":"decimal","scale":2,"precision":10,
			"connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"2","connect.decimal.precision":"10"}}]},
		{"name":"at","default":null,"type":["null",{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}]}]}`
	avroItemEnvelope = `{"type":"record","name":"Envelope","namespace":"srv.shop.items","fields":[
		{"name":"before","type":["null",` + avroItem + `],"default":null},{"name":"after","type":["null","Value"],"default":null},
		{"name":"source","type":{"type":"record","name":"Source","fields":[{"name":"db","type":"string"},{"name":"table","type":"string"}]}},
		{"name":"op","type":"string"}]}`
)

func TestConvertAvroTopics(t *testing.T) {
	t.Parallel()
	registry := servers.Registry(t)
	client, err := sr.NewClient(sr.URLs(registry.URL))
	must(t, err)
	broker := sharedKafka(t)
	writeKey := registeredWriter(t, client, "avroin.envelopes-key", avroItemKey)
	writeEnvelope := registeredWriter(t, client, "avroin.envelopes-value", avroItemEnvelope)
	key := writeKey(map[string]any{"id": 1})
	row := map[string]any{"id": 1, "price": big.NewRat(-123, 10), "at": int64(1704164645000001)}
	source := map[string]any{"db": "shop", "table": "items"}
	produceMessages(t, broker, "avroin.envelopes", []*kgo.Record{
		{Key: key, Value: writeEnvelope(map[string]any{"op": "c", "after": row, "source": source})},
		{Key: key, Value: writeEnvelope(map[string]any{"op": "d", "before": row, "source": source})},
		{Key: key},
	})
	produceMessages(t, broker, "avroin.rows", []*kgo.Record{
		{Key: key, Value: registeredWriter(t, client, "avroin.rows-value", avroItem)(row), Headers: []kgo.RecordHeader{{Key: "__op", Value: []byte("c")}}},
		{Key: key},
	})
	from := func(topic string, flags ...string) result {
		return convert(t, "", append(flags, broker.URL()+"/avroin."+topic, "--until", "caught-up")...)
	}
	through := func(topic string, flags ...string) result {
		return from(topic, append(flags, "--schema-registry", registry.URL)...)
	}
	letters := filepath.Join(t.TempDir(), "letters")
	const created = `{"id":1,"price":-12.30,"at":"2024-01-02T03:04:05.000001","op":"c","source_db":"shop","source_table":"items"}`

	from("envelopes", "--dead-letter", letters).fails(1, "offset 0", "--schema-registry")
	through("envelopes").expect(created, `{"id":1,"price":-12.30,"op":"d"}`)
	through("rows", "--dead-letter", letters).fails(1, "--flattened")
	through("rows", "--flattened").expect(created, `{"id":1,"op":"d","missing_columns":["price","at"],"source_table":"items"}`)

	// One registry serves the input and the output.
	through("envelopes", "--to", "avro="+broker.URL()+"?partitions=1", "--name", "avroout", "--meta", "op").expect()
	written := committed(t, broker, "avroout.")
	if len(written) != 2 || decodeRegistered(t, client, written[0].Key) != "map[id:1]" || !strings.Contains(decodeRegistered(t, client, written[0].Value), "price:-123/10") {
		t.Errorf("got %d messages", len(written))
	}

	// A broken message can be set aside, and one whose schema the registry lacks cannot.
	produceMessages(t, broker, "avroin.broken", []*kgo.Record{{Value: append(key, 0)}, {Value: []byte{0, 0, 9, 9, 9, 2}}})
	through("broken").fails(1, "offset 0", "does not fit its schema")
	through("broken", "--dead-letter", letters).fails(1, "offset 1", "cannot get the schema 592137")
}
