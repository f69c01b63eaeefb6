package calendar

import (
	"testing"
	"time"
)

func TestEveryDayAgreesWithPackageTime(t *testing.T) {
	var text []byte
	for day := time.Date(1, 1, 1, 23, 58, 59, 120_000_000, time.UTC); day.Year() <= 9999; day = day.AddDate(0, 0, 1) {
		year, month, dayOfMonth := day.Date()
		seconds := Days(year, int(month), dayOfMonth)*SecondsPerDay + SecondsPerDay - 61
		text = AppendDateTime(text[:0], seconds, 120_000_000, 3, 'T')
		if seconds != day.Unix() || string(text) != day.Format("2006-01-02T15:04:05.000") {
			t.Fatalf("%s gives %d and %s", day, seconds, text)
		}
		if isLast := day.AddDate(0, 0, 1).Day() == 1; !Valid(year, int(month), dayOfMonth) || Valid(year, int(month), dayOfMonth+1) == isLast {
			t.Fatalf("validity is wrong around %s", day)
		}
	}
}
