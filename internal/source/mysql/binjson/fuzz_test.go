package binjson

import (
	"encoding/json"
	"testing"
)

// sample is {"a":[1,"x"]}.
var sample = []byte{smallObject, 1, 0, 24, 0, 11, 0, 1, 0, smallArray, 12, 0, 'a', 2, 0, 12, 0, int16Type, 1, 0, stringType, 10, 0, 1, 'x'}

func TestEdit(t *testing.T) {
	edits := append([]byte{insert, 6}, "$.a[1]\x02\x04\x01\x02\x06$.a[0]"...)
	if got, err := (Style{}).Edit(sample, edits); string(got) != `{"a":[true,"x"]}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestDocumentThatHoldsItself(t *testing.T) {
	if got, err := (Style{}).Append(nil, []byte{smallArray, 2, 0, 10, 0, smallArray, 0, 0, smallArray, 0, 0}); err == nil {
		t.Errorf("got %s", got)
	}
}

func FuzzDocument(f *testing.F) {
	f.Add(sample, []byte("\x00\x06$.a[0]\x02\x04\x01"))
	f.Add(sample, []byte("\x02\x0b$.\"a\"[last]"))
	f.Add([]byte{opaqueType, 246, 4, 4, 2, 0x8c, 0x1e}, []byte{})
	f.Add([]byte{opaqueType, 12, 8, 0, 0, 0, 0x19, 0x76, 0x1f, 0x95, 0x19}, []byte{})
	f.Add([]byte{doubleType, 0, 0, 0, 0, 0, 0, 0xf0, 0x3f}, []byte{})
	f.Fuzz(func(t *testing.T, doc, edits []byte) {
		if text, err := (Style{}).Edit(doc, edits); err == nil && !json.Valid(text) {
			t.Errorf("%q is not JSON", text)
		}
	})
}
