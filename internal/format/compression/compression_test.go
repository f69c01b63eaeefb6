package compression

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/plainrow/plainrow/internal/format"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const records = 20_000

// plainAvro has a block for each record, as a table gets whose changes come one by one.
func plainAvro(t *testing.T) []byte {
	schema, err := avro.Parse(`"string"`)
	must(t, err)
	marker := bytes.Repeat([]byte("m"), avroMarkerSize)
	file := []byte(avroMagic + "\x04")
	for _, text := range []string{"avro.schema", `"string"`, "avro.codec", "null"} {
		file = appendSized(file, []byte(text))
	}
	file = append(append(file, 0), marker...)
	for n := range records {
		record, err := schema.AppendEncode(nil, text(n))
		must(t, err)
		file = append(appendSized(append(file, 2), record), marker...)
	}
	return file
}

func text(n int) string { return "the same words again " + string(rune('a'+n%26)) }

func TestAvroBlocksAreJoinedAndCompressed(t *testing.T) {
	plain := plainAvro(t)
	for _, codec := range []Codec{Gzip, Deflate, Snappy, Zstd} {
		method, err := Choose(format.Avro, codec)
		must(t, err)
		compress := Named(method.Name)
		var file bytes.Buffer
		must(t, compress(&file, bytes.NewReader(plain)))
		if file.Len() > len(plain)/5 {
			t.Errorf("%s makes %d bytes of %d", codec, file.Len(), len(plain))
		}
		reader, err := ocf.NewReader(&file)
		must(t, err)
		var got string
		for n := range records {
			if err := reader.Decode(&got); err != nil || got != text(n) {
				t.Fatalf("%s: record %d is %q: %v", codec, n, got, err)
			}
		}
		if err := reader.Decode(&got); !errors.Is(err, io.EOF) {
			t.Errorf("%s: after the last record: %v", codec, err)
		}
		for _, length := range []int{0, 10, len(plain) - 1, len(plain) - 20} {
			if err := compress(io.Discard, bytes.NewReader(plain[:length])); !errors.Is(err, errAvroDamaged) {
				t.Errorf("%s of the first %d bytes: %v", codec, length, err)
			}
		}
	}
}
