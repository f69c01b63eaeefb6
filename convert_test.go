package plainrow_test

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/plainrow/plainrow"
)

func convert(t *testing.T, input io.Reader, format string) (string, error) {
	var output strings.Builder
	err := plainrow.Convert(t.Context(), plainrow.Input{Stdin: input},
		plainrow.Config{Format: format, Truncates: "emit", Meta: []string{"op", "source_gtid"}, Stdout: &output, Log: slog.New(slog.DiscardHandler)})
	return output.String(), err
}

// FuzzConvert wants valid JSON out of any input, and the same however the input is cut up.
func FuzzConvert(f *testing.F) {
	for _, family := range []string{"mysql", "postgres"} {
		events, err := os.ReadFile("test/testdata/" + family + "/recorded-events.txt")
		if err != nil {
			f.Fatal(err)
		}
		for line := range bytes.Lines(events) {
			f.Add(line)
		}
	}
	f.Add([]byte("[{\"after\":{\"is_a\":\"1\",\"b\":[{\"scale\":1,\"value\":\"AQ==\"}]},\"op\":\"c\"},\nnull]\n{\"id\":1}\tnull\n"))
	f.Fuzz(func(t *testing.T, input []byte) {
		whole, wholeErr := convert(t, bytes.NewReader(input), "flat")
		if inBytes, err := convert(t, iotest.HalfReader(iotest.OneByteReader(bytes.NewReader(input))), "flat"); wholeErr == nil && (err != nil || whole != inBytes) {
			t.Errorf("whole: %s\nbyte by byte: %s, %v", whole, inBytes, err)
		}
		events, _ := convert(t, bytes.NewReader(input), "debezium")
		for line := range strings.Lines(whole + events) {
			if !json.Valid([]byte(line)) {
				t.Errorf("%q is not JSON", line)
			}
		}
	})
}
