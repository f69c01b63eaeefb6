package debezium

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

var notNumbers = map[string]string{
	`"NAN"`: "NaN", `"NaN"`: "NaN",
	`"POSITIVE_INFINITY"`: "Infinity", `"Infinity"`: "Infinity",
	`"NEGATIVE_INFINITY"`: "-Infinity", `"-Infinity"`: "-Infinity",
}

// decimalDecoder reads every mode. A string is unscaled bytes only if mayBeBytes.
func (r resolver) decimalDecoder(scale int, mayBeBytes bool) decoder {
	isBytes := mayBeBytes && (!r.assumed || r.DecimalMode == decimal.AsPrecise)
	isOpen := mayBeBytes && r.assumed && r.DecimalMode == ""
	return func(b *batch, v *change.Value) error {
		text := v.Bytes
		if text[0] == '{' {
			return decodeScaleAndValue(b, v)
		}
		isString := text[0] == '"'
		if isString {
			if raw, special := notNumbers[string(text)]; special && !isBytes {
				v.State, v.Bytes = change.Raw, []byte(raw)
				return nil
			}
			text = text[1 : len(text)-1]
			// Base64 comes in fours.
			fitsBase64 := len(text)%4 == 0 && !bytes.ContainsAny(text, ".-")
			if isOpen && fitsBase64 && consistsOf(text, "0123456789") {
				return notTheEvent{errDigitsOrBase64}
			}
			if isBytes || isOpen && (fitsBase64 || !consistsOf(text, "0123456789.-")) {
				if err := r.requireScale(v.Bytes); err != nil {
					return err
				}
				return decodeUnscaled(b, v, v.Bytes, scale)
			}
		}
		grown, ok := decimal.AppendPlain(b.Scratch, text, scale)
		v.Bytes = b.Keep(grown)
		if !ok {
			return whyNoDecimal(text, isString)
		}
		return nil
	}
}

var (
	errDigitsOrBase64 = errors.New("its value may be digits or base64; name the connector's --decimal-handling-mode")
	errTooManyDigits  = isNot("a decimal of at most 150,000 digits")
	plainNumber       = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
)

func whyNoDecimal(text []byte, isString bool) error {
	switch {
	case plainNumber.Match(text):
		return errTooManyDigits
	case isString:
		return isNot("a decimal in digits; one in base64 needs its scale, as in decimal(10,2)")
	}
	return isNot("a decimal")
}

// withinPrecision refuses a value that shows the assumed type to be wrong.
func (r resolver) withinPrecision(t change.Type, decode decoder) decoder {
	if !r.assumed || t.Precision == 0 {
		return decode
	}
	return func(b *batch, v *change.Value) error {
		if err := decode(b, v); err != nil || v.State != change.Present {
			return err
		}
		whole, _, _ := bytes.Cut(bytes.TrimLeft(v.Bytes, "-0"), []byte("."))
		if len(whole) > t.Precision-t.Scale {
			return fmt.Errorf("its value does not fit decimal(%d,%d), so the event has another type; "+
				"give that with --types", t.Precision, t.Scale)
		}
		return nil
	}
}

func decodeUnscaled(b *batch, v *change.Value, value []byte, scale int) error {
	unscaled, err := fromBase64(b, value)
	if err != nil {
		return err
	}
	grown, ok := decimal.AppendUnscaled(b.Scratch, unscaled, scale)
	v.Bytes = b.Keep(grown)
	if !ok {
		return errTooManyDigits
	}
	return nil
}

func decodeScaleAndValue(b *batch, v *change.Value) error {
	scale, err := strconv.ParseInt(string(field(v.Bytes, "scale")), 10, 32)
	if err != nil {
		return isNot("a decimal's scale and value")
	}
	return decodeUnscaled(b, v, field(v.Bytes, "value"), int(scale))
}

// unsignedDecoder undoes the wrap of a BIGINT UNSIGNED in an int64, and reads its precise mode too.
func (r resolver) unsignedDecoder(n *kafkaconnect.Node) decoder {
	asDecimal := r.decimalDecoder(0, n.Type != "string")
	return func(b *batch, v *change.Value) error {
		if v.Bytes[0] == '-' {
			return decodeInteger(b, v)
		}
		if err := asDecimal(b, v); err != nil {
			return err
		}
		unsigned, err := strconv.ParseUint(string(v.Bytes), 10, 64)
		v.Int = int64(unsigned)
		if err != nil {
			return isNot("an unsigned integer")
		}
		return nil
	}
}

// untypedDecoder passes a value as it came, but for a scale and value pair, which describes itself.
func (r resolver) untypedDecoder() decoder {
	return func(b *batch, v *change.Value) error {
		text := v.Bytes
		switch {
		case text[0] == '{' && isScaleAndValue(text):
			err := decodeScaleAndValue(b, v)
			if r.QuoteDecimals {
				v.Bytes = b.Keep(append(append(append(b.Scratch, '"'), v.Bytes...), '"'))
			}
			return err
		case text[0] == '[' && bytes.Contains(text, []byte(`"scale":`)):
			return r.decodeUntypedArray(b, v)
		}
		return nil
	}
}

func isScaleAndValue(object []byte) bool {
	scale, value := field(object, "scale"), field(object, "value")
	isPair := len(object) == len(`{"scale":,"value":}`)+len(scale)+len(value)
	return isPair && scale != nil && consistsOf(scale, "-0123456789") && len(value) > 2 && value[0] == '"'
}

func (r resolver) decodeUntypedArray(b *batch, v *change.Value) error {
	if err := arrayDecoder(r.untypedDecoder())(b, v); err != nil {
		return err
	}
	out := b.Scratch
	for i, item := range b.Items(v) {
		out = append(out, "[,"[min(i, 1)])
		if item.State == change.Null {
			item.Bytes = []byte("null")
		}
		out = append(out, item.Bytes...)
	}
	*v = change.Value{Bytes: b.Keep(append(out, ']'))}
	return nil
}
