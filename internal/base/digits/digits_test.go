package digits

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestAgreesWithStrconv(t *testing.T) {
	rng, numbers := rand.New(rand.NewPCG(1, 2)), []uint64{math.MaxUint64, 1 << 63, 1<<63 - 1}
	for n := range uint64(20_000) { // every value of each half of the eight digits
		numbers = append(numbers, n, n*10_000, n*10_001, rng.Uint64()>>(n%64))
	}
	for power := uint64(10); power < 1e19; power *= 10 {
		numbers = append(numbers, power-1, power, power+1)
	}
	for _, n := range numbers {
		if got := string(AppendUint([]byte("x"), n)); got != "x"+strconv.FormatUint(n, 10) {
			t.Fatalf("%d gives %s", n, got)
		}
		if got := string(AppendInt(nil, -int64(n))); got != strconv.FormatInt(-int64(n), 10) {
			t.Fatalf("%d gives %s", -int64(n), got)
		}
	}
}
