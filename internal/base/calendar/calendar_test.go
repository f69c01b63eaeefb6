package calendar

import (
	"fmt"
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

func TestEveryTimeAgreesWithPackageFmt(t *testing.T) {
	for seconds := int64(0); seconds < 839*3600; seconds += 7 {
		nanos, scale := seconds*7919%1e9, int(seconds%10)
		want := fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
		if scale > 0 {
			want += fmt.Sprintf(".%09d", nanos)[:1+scale]
		}
		if got := string(AppendTime(nil, seconds*1e9+nanos, scale)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if got := string(AppendTime(nil, -seconds*1e9-nanos, scale)); seconds > 0 && got != "-"+want {
			t.Fatalf("got %s, want -%s", got, want)
		}
	}
}
