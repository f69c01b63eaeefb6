package clickhouse

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// codec takes the values of one type into a column of another. It is for one goroutine.
type codec struct {
	// fits is only asked about a value that is Present or a List.
	fits database.Fits
	// write appends a value that fits, in the Native format.
	write func(dst []byte, batch *change.Batch, v *change.Value) []byte
	// nullSize is the zero bytes that stand in the place of a NULL.
	nullSize int
}

func always(*change.Batch, *change.Value) bool { return true }

func (d dialect) Fit(field database.Field) (database.Fits, error) {
	c, err := d.codecFor(field)
	if err != nil {
		return nil, err
	}
	return func(batch *change.Batch, v *change.Value) bool { return v.State != change.Raw && c.fits(batch, v) }, nil
}

// KeyFits has nothing to test, since a key may have any length.
func (dialect) KeyFits([]database.Field) func(*change.Batch, []change.Value) bool { return nil }

func (d dialect) codecFor(field database.Field) (codec, error) {
	from, to := field.From.Type, parseType(field.Type)
	isFloat := from.Kind == change.Float32 || from.Kind == change.Float64
	isWhole := from.Kind == change.Bool || from.Kind == change.Int || from.Kind == change.Uint
	switch {
	case to.family == text:
		return textCodec(from), nil
	case to.family == hash && from.Kind == change.Binary:
		return hashCodec(), nil
	case to.family == fixedPoint && (isWhole || from.Kind == change.Decimal):
		return decimalCodec(from, to), nil
	case to.isExactNumber() && isWhole:
		return integerCodec(from.Kind, to), nil
	case to.family == float && isFloat:
		return floatCodec(to), nil
	case to.family == date && from.Kind == change.Date:
		return d.dateCodec(), nil
	case to.family == dateTime && isDated(from.Kind):
		return d.dateTimeCodec(from.Kind, to), nil
	case to.family == uuid && from.Kind == change.Text:
		return uuidCodec(), nil
	}
	return codec{}, fmt.Errorf("it has the type %s, which cannot take the source's values; give it the type %s",
		field.Type, wrap(typeFor(from).String(), true))
}

func appendString(dst, data []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

func textCodec(from change.Type) codec {
	c := codec{fits: always, nullSize: 1}
	isDocument := from.Kind == change.JSON && from.Form != change.Untyped
	if from.Kind == change.Text || from.Kind == change.Binary || isDocument {
		c.write = func(dst []byte, _ *change.Batch, v *change.Value) []byte { return appendString(dst, v.Bytes) }
		return c
	}
	spell := table.Speller(from)
	var spelled []byte
	c.write = func(dst []byte, batch *change.Batch, v *change.Value) []byte {
		spelled = spell(spelled[:0], batch, v)
		return appendString(dst, spelled)
	}
	return c
}

func hashCodec() codec {
	return codec{
		fits:     func(_ *change.Batch, v *change.Value) bool { return len(v.Bytes) == database.HashSize },
		write:    func(dst []byte, _ *change.Batch, v *change.Value) []byte { return append(dst, v.Bytes...) },
		nullSize: database.HashSize,
	}
}

func floatCodec(to sqlType) codec {
	if to.bits == 64 {
		return codec{fits: always, write: integerWriter(8), nullSize: 8}
	}
	return codec{
		fits: func(_ *change.Batch, v *change.Value) bool {
			return math.IsNaN(v.Float()) || float64(float32(v.Float())) == v.Float()
		},
		write: func(dst []byte, _ *change.Batch, v *change.Value) []byte {
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v.Float())))
		},
		nullSize: 4,
	}
}

func uuidCodec() codec {
	return codec{
		fits: func(_ *change.Batch, v *change.Value) bool {
			_, isUUID := parseUUID(v.Bytes)
			return isUUID
		},
		// The server keeps two little-endian halves.
		write: func(dst []byte, _ *change.Batch, v *change.Value) []byte {
			id, _ := parseUUID(v.Bytes)
			slices.Reverse(id[:8])
			slices.Reverse(id[8:])
			return append(dst, id[:]...)
		},
		nullSize: 16,
	}
}

// parseUUID takes only the spelling that the server gives back.
func parseUUID(spelled []byte) (id [16]byte, isUUID bool) {
	const shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
	if len(spelled) != len(shape) {
		return id, false
	}
	digits := make([]byte, 0, 2*len(id))
	for i, c := range spelled {
		if (c == '-') != (shape[i] == '-') || c >= 'A' && c <= 'F' {
			return id, false
		}
		if c != '-' {
			digits = append(digits, c)
		}
	}
	_, err := hex.Decode(id[:], digits)
	return id, err == nil
}
