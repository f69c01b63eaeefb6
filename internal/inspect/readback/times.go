package readback

import (
	"math"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
)

var momentLayouts = map[change.Kind]string{
	change.Date:     time.DateOnly,
	change.DateTime: "2006-01-02T15:04:05.999999999",
	change.Instant:  "2006-01-02T15:04:05.999999999Z",
}

func momentText(t change.Type, at time.Time) string { return at.UTC().Format(momentLayouts[t.Kind]) }

func fractionDigits(text string) int {
	_, fraction, _ := strings.Cut(strings.TrimSuffix(text, "Z"), ".")
	return len(fraction)
}

// shorten does to a duration what the database does when a column loses digits of fraction.
func (s style) shorten(t change.Type, d time.Duration) time.Duration {
	unit := time.Duration(math.Pow10(9 - t.Scale))
	if s.system == "mariadb" {
		return d.Truncate(unit)
	}
	return d.Round(unit)
}

func (s style) moment(t change.Type, value any) (string, Fit) {
	at, isTime := value.(time.Time)
	fit := fitIf(t.Kind == change.Date, Equivalent)
	if !isTime {
		text, _ := spelling(value)
		var err error
		if at, err = time.Parse(momentLayouts[t.Kind], text); err != nil {
			return text, Foreign
		}
		fit = fitIf(fractionDigits(text) == t.Scale, Equivalent)
	}
	fraction := time.Duration(at.Nanosecond())
	if short := s.shorten(t, fraction); short != fraction {
		at, fit = at.Add(short-fraction), Rounded
	}
	return momentText(t, at), fit
}

func (s style) clock(t change.Type, value any) (string, Fit) {
	d, isDuration := value.(time.Duration)
	fit := Equivalent
	if !isDuration {
		text, _ := spelling(value)
		var err error
		withUnits := strings.Replace(strings.Replace(text, ":", "h", 1), ":", "m", 1) + "s"
		if d, err = time.ParseDuration(withUnits); err != nil || strings.Count(text, ":") != 2 {
			return text, Foreign
		}
		fit = fitIf(fractionDigits(text) == t.Scale, Equivalent)
	}
	if short := s.shorten(t, d); short != d {
		d, fit = short, Rounded
	}
	return d.String(), fit
}
