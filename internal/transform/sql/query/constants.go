package query

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
)

// spellConstant writes the Value of a predicate, for a column that is compared in a common type.
// It reports false unless every server compares just as we do. So it leaves out floats, which round.
func spellConstant(v change.Value, common, column change.Type) (text string, ok bool) {
	switch {
	case isInteger(column), column.Kind == change.Decimal, column.Kind == change.Bool:
		return spellNumber(v, common)
	case common.Kind != column.Kind:
		return "", false
	case column.Kind == change.Text:
		return string(v.Bytes), isPlainText(string(v.Bytes))
	case column.Kind == change.Date:
		return spellMoment(time.Unix(v.Int*calendar.SecondsPerDay, 0), time.DateOnly)
	case hasDate(column) && v.Nanos%1000 == 0:
		return spellMoment(time.Unix(v.Int, int64(v.Nanos)), time.DateTime+".000000")
	}
	return "", false
}

func spellNumber(v change.Value, t change.Type) (text string, ok bool) {
	// MySQL is exact with so many digits on either side of the point.
	const mostDigits = 30
	switch t.Kind {
	case change.Bool, change.Int:
		return strconv.FormatInt(v.Int, 10), true
	case change.Decimal:
		whole, fraction, _ := strings.Cut(string(v.Bytes), ".")
		return string(v.Bytes), len(whole) <= mostDigits && len(fraction) <= mostDigits
	}
	return "", false
}

func spellMoment(moment time.Time, layout string) (text string, ok bool) {
	moment = moment.UTC()
	return moment.Format(layout), moment.Year() >= 1 && moment.Year() <= 9999
}

// isPlainText is false for a text that a server may refuse.
func isPlainText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

func isInteger(t change.Type) bool { return t.Kind == change.Int || t.Kind == change.Uint }

func hasDate(t change.Type) bool {
	return t.Kind == change.Date || t.Kind == change.DateTime || t.Kind == change.Instant
}
