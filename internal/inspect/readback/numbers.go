package readback

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
)

// integer makes a flag a number, so that no comparison rests on the flag rule.
func integer(text string) (string, Fit) {
	switch text {
	case "true":
		return "1", Current
	case "false":
		return "0", Current
	}
	return number(change.Type{Precision: 1}, text)
}

func (s style) decimal(t change.Type, value any) (string, Fit) {
	text, isString := spelling(value)
	_, isExact := value.(*big.Rat)
	switch {
	case isExact && fractionDigits(text) <= t.Scale:
		return text, Equivalent
	case isExact:
	case s.Decimals == decimal.AsDouble:
		return asDouble(text)
	case s.Decimals == decimal.AsPrecise && s.textual && (isString || strings.HasPrefix(text, "{")):
		return precise(t, text)
	}
	return number(t, text)
}

// number reads the text of any number as a decimal of a type.
func number(t change.Type, text string) (string, Fit) {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	isDigits := func(text string) bool {
		return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	}
	isPlain := whole != "" && isDigits(whole) && isDigits(fraction) && (whole[0] != '0' || whole == "0")
	if isPlain && (t.Precision == 0 || len(fraction) == t.Scale) {
		return decimalText(t, text), Current
	}
	given, _, err := apd.NewFromString(text)
	if err != nil || given.Form != apd.Finite {
		return text, Foreign
	}
	if t.Precision == 0 {
		return given.Text('f'), Equivalent
	}
	var short apd.Decimal
	if _, err := apd.BaseContext.WithPrecision(2000).Quantize(&short, given, int32(-t.Scale)); err != nil {
		return text, Foreign
	}
	short.Negative = short.Negative && !short.IsZero()
	return decimalText(t, short.Text('f')), max(Equivalent, fitIf(short.Cmp(given) == 0, Rounded))
}

// decimalText keeps the zeros at the end only where each value has a scale of its own.
func decimalText(t change.Type, digits string) string {
	if t.Precision == 0 || !strings.Contains(digits, ".") {
		return digits
	}
	return strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
}

func asDouble(text string) (string, Fit) {
	f, err := strconv.ParseFloat(text, 64)
	switch {
	case math.IsInf(f, 0):
		return strings.TrimPrefix(strconv.FormatFloat(f, 'f', -1, 64), "+") + "inity", Current
	case err != nil:
		return text, Foreign
	}
	return strconv.FormatFloat(f, 'f', -1, 64), Current
}

// precise reads base64 of the unscaled number, alone or in an object with its scale.
func precise(t change.Type, text string) (string, Fit) {
	var parts struct {
		Scale int
		Value []byte
	}
	var err error
	if strings.HasPrefix(text, "{") {
		err = json.Unmarshal([]byte(text), &parts)
	} else {
		parts.Scale = t.Scale
		parts.Value, err = base64.StdEncoding.DecodeString(text)
	}
	if err != nil || parts.Scale < 0 || parts.Scale > decimal.MostDigits {
		return text, Foreign
	}
	unscaled := new(apd.BigInt).SetMathBigInt(twosComplement(parts.Value))
	return decimalText(t, apd.NewWithBigInt(unscaled, int32(-parts.Scale)).Text('f')), Current
}

// twosComplement takes any length, which the Avro library does not.
func twosComplement(data []byte) *big.Int {
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}
