package debezium

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

// TestEveryReadingOfAClockLeadsBack has Go's own calendar spell instants in zones whose clocks change.
func TestEveryReadingOfAClockLeadsBack(t *testing.T) {
	rng, twice := rand.New(rand.NewPCG(1, 2)), 0
	for _, name := range []string{"America/New_York", "Australia/Lord_Howe", "Asia/Shanghai", "-03:30"} {
		zone, err := ParseTimeZone(name)
		if err != nil {
			t.Fatal(err)
		}
		for range 30_000 {
			instant := time.Unix(rng.Int64N(1<<31), rng.Int64N(1e9))
			text := instant.In(zone).Format("2006-01-02 15:04:05.999999999")
			m, ok := parseMoment([]byte(strconv.Quote(text)))
			got, isOne := inZone(time.Date(m.year, time.Month(m.month), m.day, 0, 0, 0, 0, time.UTC).Add(time.Duration(m.nanos)), zone)
			if !ok || m.hasZone || isOne && !got.Equal(instant) {
				t.Fatalf("%s in %s gives %s, not %s", text, name, got, instant.UTC())
			}
			if !isOne {
				twice++
			}
		}
	}
	if twice == 0 || twice > 30 {
		t.Errorf("%d readings stand for two instants", twice)
	}
}
