package rawjson

import "testing"

var benchDocument = []byte(`{"id": 1001, "name": "Ada Lovelace", "total": 120.50, "paid": true, "note": null,
	"address": {"city": "London", "street": "12 St James's Square"}, "tags": ["new", "by \"air\"", "\u00e9t\u00e9"]}`)

func BenchmarkValid(b *testing.B) {
	b.SetBytes(int64(len(benchDocument)))
	b.ReportAllocs()
	for b.Loop() {
		if !Valid(benchDocument) {
			b.Fatal("the document is not valid")
		}
	}
}

func BenchmarkAppendCompact(b *testing.B) {
	var out []byte
	b.SetBytes(int64(len(benchDocument)))
	b.ReportAllocs()
	for b.Loop() {
		out = AppendCompact(out[:0], benchDocument)
	}
}

func BenchmarkAppendString(b *testing.B) {
	for _, c := range []struct{ name, text string }{
		{"short", "London"},
		{"plain", "Please leave the parcel at the back door, and ring twice if the light is on."},
		{"escapes", string(benchDocument)},
	} {
		b.Run(c.name, func(b *testing.B) {
			var out []byte
			text := []byte(c.text)
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				out = AppendString(out[:0], text)
			}
		})
	}
}

func BenchmarkUnescape(b *testing.B) {
	quoted := AppendString(nil, benchDocument)
	escaped := quoted[1 : len(quoted)-1]
	var scratch []byte
	b.SetBytes(int64(len(escaped)))
	b.ReportAllocs()
	for b.Loop() {
		scratch = scratch[:0]
		if _, ok := Unescape(&scratch, escaped); !ok {
			b.Fatal("the text is not valid")
		}
	}
}
