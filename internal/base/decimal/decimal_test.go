package decimal

import (
	"bytes"
	"math/big"
	"testing"
)

func FuzzUnscaled(f *testing.F) {
	f.Add([]byte{0x80}, int8(2))
	f.Add([]byte{0xff, 1, 2, 3, 4, 5, 6, 7, 8, 9}, int8(40))
	f.Add([]byte{0}, int8(-3))
	f.Fuzz(func(t *testing.T, unscaled []byte, scale int8) {
		text, ok := AppendUnscaled(nil, unscaled, int(scale))
		if !ok {
			return
		}
		n := new(big.Int).SetBytes(unscaled)
		if unscaled[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		scientific := n.String() + "e" + big.NewInt(-int64(scale)).String()
		want, _ := new(big.Rat).SetString(scientific)
		plain, _ := AppendPlain(nil, []byte(scientific), 0)
		back, _ := AppendUnscaled(nil, Unscaled(text), max(int(scale), 0))
		if string(text) != want.FloatString(max(int(scale), 0)) || !bytes.Equal(plain, text) || !bytes.Equal(back, text) {
			t.Errorf("%s gives %s, %s and %s", scientific, text, plain, back)
		}
	})
}
