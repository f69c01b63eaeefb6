package decimal

import (
	"bytes"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestInt128AgreesWithBigNumbers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		// Numbers beside a power of two are where the length changes.
		n := new(big.Int).Lsh(big.NewInt(rng.Int64N(5)-2), uint(rng.IntN(125)))
		n.Add(n, big.NewInt(rng.Int64N(3)-1))
		scale, digits := rng.IntN(39), len(new(big.Int).Abs(n).String())
		text, _ := AppendUnscaled(nil, Unscaled([]byte(n.String())), scale)
		high, low, fits := Int128(text, 38, scale)
		if got := AppendInt128(nil, high, low); !fits || !bytes.Equal(got, Unscaled(text)) {
			t.Fatalf("%s gives %x, %t", text, got, fits)
		}
		_, _, fitsNarrower := Int128(text, digits-1, scale)
		if _, _, fitsOtherScale := Int128(text, 38, scale+1); fitsOtherScale || fitsNarrower && n.Sign() != 0 {
			t.Fatalf("%s fits another type", text)
		}
	}
}
