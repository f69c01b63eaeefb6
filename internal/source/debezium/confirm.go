package debezium

// Without a schema, a count does not show its unit and base64 does not show its scale. A catalog cannot
// settle either: it knows neither the connector's settings nor what a column was when an event was made.
// So such a value stops the run until the user has settled it.

import (
	"cmp"
	"errors"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// The values of time.precision.mode in which the unit follows a column's precision.
const (
	adaptive           = "adaptive"
	adaptiveTimeMicros = "adaptive_time_microseconds"
)

// digitsOfMode holds the values of time.precision.mode that have one unit, with its digits of a second.
var digitsOfMode = map[TimeMode]int{"connect": 3, "microseconds": 6, "nanoseconds": 9}

var (
	errUnknownScale = errors.New("its value is a decimal in base64, which does not show its scale, " +
		"and the catalog may have another scale than the event was made with; " +
		"give it with --types 'COLUMN=decimal(p,s)', or confirm the catalog's with --trust-catalog COLUMN")
	errUnknownMode = errors.New("its value is a count that does not show its unit; " +
		"name the connector's --time-precision-mode " +
		"(Debezium's default is adaptive, which also needs --trust-catalog), " +
		"or give the unit as in --types COLUMN=timestamp-millis")
	errUnknownPrecision = errors.New("its value is a count whose unit follows the column's precision, " +
		"which may have changed since the event was made; " +
		"give the unit as in --types COLUMN=timestamp-millis, or confirm the catalog's with --trust-catalog COLUMN")
	errMayBeDays = errors.New("its value is so near 1970 that it may count days or another unit")
)

// catalogNode returns the schema that the connector gives a type of the catalog.
func (r resolver) catalogNode(t change.Type) *kafkaconnect.Node {
	modes := kafkaconnect.Modes{Decimals: decimal.AsPrecise, TimeDigits: r.fixedDigits(cmp.Or(t.Element, &t).Kind)}
	return new(modes.Node(t, r.system))
}

// fixedDigits returns the digits of a second that the connector counts for a kind, or 0 if they follow the column.
func (r resolver) fixedDigits(kind change.Kind) int {
	timeInMicros := r.TimeMode == adaptiveTimeMicros || r.TimeMode == adaptive && kafkaconnect.IsMySQL(r.system)
	if kind == change.Time && timeInMicros {
		return 6
	}
	return digitsOfMode[r.TimeMode]
}

// withKnownUnit guards the decoder of a Time or a DateTime whose type is the catalog's.
func (r resolver) withKnownUnit(kind change.Kind, decode decoder) decoder {
	switch {
	case !r.fromCatalog:
		return decode
	case r.fixedDigits(kind) == 0 && r.TimeMode != adaptive && r.TimeMode != adaptiveTimeMicros:
		return refuseCounts(errUnknownMode, decode)
	case r.trusted:
		return decode
	case r.fixedDigits(kind) == 0:
		return refuseCounts(errUnknownPrecision, decode)
	case kind == change.DateTime:
		return refuseDays(decode)
	default:
		return decode
	}
}

// refuseCounts lets through only the counts that mean the same in every unit.
func refuseCounts(reason error, decode decoder) decoder {
	return func(b *batch, v *change.Value) error {
		if isCount(v.Bytes) && string(v.Bytes) != "0" && infinities[string(v.Bytes)] == "" {
			return notTheEvent{reason}
		}
		return decode(b, v)
	}
}

// refuseDays is for a timestamp that may have been a date when the event was made.
func refuseDays(decode decoder) decoder {
	return func(b *batch, v *change.Value) error {
		wasCount := isCount(v.Bytes)
		err := decode(b, v)
		if err == nil && wasCount && mayBeDays(v) {
			return notTheEvent{errors.New(errMayBeDays.Error() +
				"; give its type with --types, or confirm the catalog's with --trust-catalog COLUMN")}
		}
		return err
	}
}

// mayBeDays picks the moments that a count of days gives, or until the year 2054 one of a unit 1,000 times as long.
func mayBeDays(v *change.Value) bool {
	const nearEpoch = 31 * calendar.SecondsPerDay
	isZero := v.Int == 0 && v.Nanos == 0
	return v.State == change.Present && -nearEpoch < v.Int && v.Int < nearEpoch && !isZero
}

// requireScale fails on a decimal in base64 whose scale is only the catalog's word. Zero is the same at any scale.
func (r resolver) requireScale(value []byte) error {
	if r.fromCatalog && !r.trusted && string(value) != `"AA=="` {
		return notTheEvent{errUnknownScale}
	}
	return nil
}
