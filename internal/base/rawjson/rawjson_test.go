package rawjson

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"
)

func FuzzAppendString(f *testing.F) {
	f.Add("plain text, é and 中 \"quoted\" \\ \x00\x1f\n\x7f and a long tail")
	f.Fuzz(func(t *testing.T, text string) {
		var back string
		if err := json.Unmarshal(AppendString(make([]byte, 0, 64), []byte(text)), &back); utf8.ValidString(text) && (err != nil || back != text) {
			t.Errorf("%q comes back as %q: %v", text, back, err)
		}
	})
}

// TestAppendStringEscapesAtEveryPlace also varies the room that is left, which chooses the path.
func TestAppendStringEscapesAtEveryPlace(t *testing.T) {
	for c := range byte(utf8.RuneSelf) {
		escaped := []byte{c}
		if c < ' ' || c == '"' || c == '\\' {
			escaped = appendEscape(nil, c)
		}
		for before := range 18 {
			for after := range 18 {
				head, tail := bytes.Repeat([]byte("!"), before), []byte("#é] 中 #é] 中 #é]")[:after]
				want := slices.Concat([]byte(`x"`), head, escaped, tail, []byte(`"`))
				for _, room := range []int{0, before + after + 2, before + after + 3, 64} {
					if got := AppendString(append(make([]byte, 0, 1+room), 'x'), slices.Concat(head, []byte{c}, tail)); !bytes.Equal(got, want) {
						t.Fatalf("got %q, want %q", got, want)
					}
				}
			}
		}
	}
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

func FuzzScanner(f *testing.F) {
	f.Add([]byte(`{"a": [1, -0.5e+3, true, null], "b": {}}`))
	f.Add([]byte(`"\ud83d\ude00 \n \u00e9 \/"`))
	f.Fuzz(func(t *testing.T, doc []byte) {
		if len(doc) > Deepest {
			return
		}
		if got, want := Valid(doc), json.Valid(doc) && utf8.Valid(doc); got != want {
			t.Fatalf("valid is %t, want %t", got, want)
		}
		var want string
		if Valid(doc) && doc[0] == '"' && doc[len(doc)-1] == '"' && json.Unmarshal(doc, &want) == nil {
			if got, ok := Unescape(new([]byte), doc[1:len(doc)-1]); ok && string(got) != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}
