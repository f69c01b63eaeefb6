package jsontext

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"
)

func FuzzAppendString(f *testing.F) {
	f.Add("plain text, é and 中 \"quoted\" \\ \x00\x1f\n\x7f and a long tail")
	f.Fuzz(func(t *testing.T, text string) {
		var back string
		if err := json.Unmarshal(AppendString(nil, []byte(text)), &back); utf8.ValidString(text) && (err != nil || back != text) {
			t.Errorf("%q comes back as %q: %v", text, back, err)
		}
	})
}

func FuzzAppendCompact(f *testing.F) {
	f.Add([]byte("{\"a b\": [1.50, \"\\\" \\\\\"],\n\t\"c\": null}"))
	f.Fuzz(func(t *testing.T, doc []byte) {
		var want bytes.Buffer
		if got := AppendCompact(nil, doc); json.Compact(&want, doc) == nil && !bytes.Equal(got, want.Bytes()) {
			t.Errorf("got %s, want %s", got, want.Bytes())
		}
	})
}
