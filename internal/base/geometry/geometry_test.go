package geometry

import (
	"bytes"
	"testing"
)

func FuzzRoundTrip(f *testing.F) {
	for _, text := range []string{"POINT(1.5 -2)", "GEOMETRYCOLLECTION(MULTIPOINT((1 2),(3 4)),POLYGON((0 0,1 0,0 0)),GEOMETRYCOLLECTION EMPTY)"} {
		_, data := Binary([]byte(text))
		if got, _ := AppendText(nil, 0, data); string(got) != text {
			f.Fatalf("%s comes back as %s", text, got)
		}
		f.Add(uint32(4326), data)
	}
	f.Fuzz(func(t *testing.T, srid uint32, data []byte) {
		text, ok := AppendText(nil, srid, data)
		if !ok {
			return
		}
		srid, data = Binary(text)
		if again, _ := AppendText(nil, srid, data); !bytes.Equal(again, text) {
			t.Errorf("%s comes back as %s", text, again)
		}
	})
}
