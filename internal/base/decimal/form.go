package decimal

import "github.com/plainrow/plainrow/internal/base/choice"

// Form is how a decimal is written.
type Form string

// The forms.
const (
	// AsNumber is a number with all its digits.
	AsNumber Form = "number"
	AsString Form = "string"
	// AsDouble is the nearest float64.
	AsDouble Form = "double"
	// AsPrecise is the unscaled integer's bytes, as Kafka Connect writes them.
	AsPrecise Form = "precise"
)

// Forms are the choices of --decimals.
var Forms = choice.Set[Form]{AsNumber, AsString, AsDouble, AsPrecise}
