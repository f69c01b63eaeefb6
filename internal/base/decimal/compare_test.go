package decimal

import (
	"math/big"
	"strings"
	"testing"
)

func TestCompareAgreesWithExactFractions(t *testing.T) {
	var texts []string
	for text := range strings.FieldsSeq("0 0.00 .5 0.5 0.50 0.05 0.51 1 1. 1.0 007 9.99 10 10.01 100 " +
		"18446744073709551616 18446744073709551615.999999999999999999999") {
		texts = append(texts, text, "-"+text)
	}
	for _, a := range texts {
		for _, b := range texts {
			x, _ := new(big.Rat).SetString(a)
			y, _ := new(big.Rat).SetString(b)
			if want := x.Cmp(y); Compare(a, b) != want || Compare([]byte(a), []byte(b)) != want {
				t.Errorf("Compare(%s, %s) is %d, want %d", a, b, Compare(a, b), want)
			}
		}
	}
}

func TestCompareAllocatesNothing(t *testing.T) {
	a, b := []byte(strings.Repeat("7", 60)+".25"), []byte(strings.Repeat("7", 60)+".250")
	if n := testing.AllocsPerRun(10, func() { Compare(a, b) }); n != 0 {
		t.Errorf("it allocates %v times", n)
	}
}
