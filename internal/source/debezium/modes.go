package debezium

import (
	"github.com/plainrow/plainrow/internal/base/choice"
	"github.com/plainrow/plainrow/internal/base/decimal"
)

// BinaryMode is a connector's binary.handling.mode.
type BinaryMode string

// TimeMode is a connector's time.precision.mode.
type TimeMode string

// The settings that a connector may have had. None is a default, since events need not say.
var (
	DecimalModes = choice.Set[decimal.Form]{decimal.AsPrecise, decimal.AsString, decimal.AsDouble}
	BinaryModes  = choice.Set[BinaryMode]{"bytes", "base64", "base64-url-safe", "hex"}
	TimeModes    = choice.Set[TimeMode]{
		adaptive, adaptiveTimeMicros, "connect", "isostring", "microseconds", "nanoseconds", "structured",
	}
)
