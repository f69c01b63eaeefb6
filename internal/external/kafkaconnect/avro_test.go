package kafkaconnect

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/avro"
)

// randomAvro returns a schema, and a function that makes values of it.
func randomAvro(rng *rand.Rand, depth int) (schema string, value func() any) {
	switch kind := rng.IntN(8 + 4*min(depth, 1)); kind {
	case 0:
		return `"boolean"`, func() any { return rng.IntN(2) == 0 }
	case 1:
		return `"int"`, func() any { return int32(rng.Uint32()) }
	case 2:
		return `"long"`, func() any { return int64(rng.Uint64()) >> rng.IntN(64) }
	case 3:
		return `"float"`, func() any { return float32(rng.NormFloat64()) }
	case 4:
		return `"double"`, func() any { return rng.NormFloat64() * math.Pow10(rng.IntN(600)-300) }
	case 5:
		return `"string"`, func() any { return string([]rune{rng.Int32N(128), rng.Int32N(0xd000)}[rng.IntN(3):]) }
	case 6:
		return `"bytes"`, func() any { return []byte{byte(rng.Uint32()), 0}[rng.IntN(3):] }
	case 7:
		return fmt.Sprintf(`{"type":"enum","name":"e%d","symbols":["A","B"]}`, rng.Uint64()), func() any { return "AB"[rng.IntN(2):][:1] }
	case 8:
		part, item := randomAvro(rng, depth-1)
		return `{"type":"array","items":` + part + `}`, func() any { return []any{item(), item()}[rng.IntN(3):] }
	case 9:
		part, item := randomAvro(rng, depth-1)
		return `{"type":"map","values":` + part + `}`, func() any { return map[string]any{"": item(), `"`: item()} }
	}
	first, a := randomAvro(rng, depth-1)
	second, b := randomAvro(rng, depth-1)
	schema = fmt.Sprintf(`{"type":"record","name":"r%d","fields":[{"name":"a","type":%s},{"name":"b","type":["null",%s]}]}`, rng.Uint64(), first, second)
	return schema, func() any { return map[string]any{"a": a(), "b": []any{nil, b()}[rng.IntN(2)]} }
}

func TestAvroOfAnotherWriter(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		schema, newValue := randomAvro(rng, 3)
		value := newValue()
		data, err := avro.MustParse(schema).Encode(value)
		if err != nil {
			t.Fatal(err)
		}
		parsed, err := ParseAvro(schema)
		if err != nil {
			t.Fatal(err)
		}
		text, err := parsed.AppendJSON(nil, data)
		wantText, _ := json.Marshal(value)
		var got, want any
		if err != nil || json.Unmarshal(text, &got) != nil || json.Unmarshal(wantText, &want) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: got %s and %v, want %s", schema, text, err, wantText)
		}
		if _, err := parsed.AppendJSON(nil, data[:len(data)-1]); err == nil {
			t.Fatalf("%s: a value that is cut off passes", schema)
		}
	}
}

func TestAvroSchemas(t *testing.T) {
	doubling := `{"type":"record","name":"r0","fields":[]}`
	for i := range 40 {
		doubling = fmt.Sprintf(`{"type":"record","name":"r%d","fields":[{"name":"a","type":%s},{"name":"b","type":"r%d"}]}`, i+1, doubling, i)
	}
	for schema, want := range map[string]string{
		`{"type":"int","connect.type":"int16"}`:                                             `"type":"int16"`,
		`["null",{"type":"long","logicalType":"local-timestamp-micros"}]`:                   `"optional":true,"name":"io.debezium.time.MicroTimestamp"`,
		`{"type":"fixed","name":"f","size":2,"logicalType":"decimal","precision":4}`:        `{"connect.decimal.precision":"4","scale":"0"}`,
		`{"type":"record","name":"r","fields":[{"name":"a","type":"bytes","default":"ÿ"}]}`: `"default":"/w=="`,
		`{"type":"record","name":"r","fields":[{"name":"a","type":["null","r"]}]}`:          "holds itself",
		`["int","string"]`: "several types",
		doubling:           "100,000 parts",
	} {
		parsed, err := ParseAvro(schema)
		got := fmt.Sprint(err)
		if err == nil {
			got = string(parsed.Schema)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%.100s: got %.200s, want %s", schema, got, want)
		}
	}
}

func FuzzAvro(f *testing.F) {
	f.Add(`{"type":"array","items":"null"}`, []byte("\xfe\xff\xff\xff\xff\xff\xff\xff\x7f\x00"))
	f.Add(`{"type":"map","values":"double"}`, []byte("\x01\x12\x00\x01\x00\x00\x00\x00\x00\xf0\x7f\x00"))
	rng := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		schema, value := randomAvro(rng, 2)
		data, _ := avro.MustParse(schema).Encode(value()) // the other test checks it
		f.Add(schema, data)
	}
	f.Fuzz(func(t *testing.T, schema string, data []byte) {
		parsed, err := ParseAvro(schema)
		if err != nil {
			return
		}
		if text, err := parsed.AppendJSON(nil, data); err == nil && !json.Valid(text) {
			t.Errorf("%s is not JSON", text)
		}
	})
}
