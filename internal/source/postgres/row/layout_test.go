package row

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
)

// withEnum has one enum, with the label "known".
type withEnum struct{ offline }

func (withEnum) Type(uint32) (Type, error) { return Type{Labels: []string{"known"}}, nil }

const nullCell, unchangedCell = "<null>", "<unchanged>"

func tupleOf(kind byte, cells ...string) []byte {
	tuple := binary.BigEndian.AppendUint16([]byte{kind}, uint16(len(cells)))
	for _, text := range cells {
		switch text {
		case nullCell:
			tuple = append(tuple, pgoutput.NullCell)
		case unchangedCell:
			tuple = append(tuple, pgoutput.UnchangedCell)
		default:
			tuple = binary.BigEndian.AppendUint32(append(tuple, pgoutput.TextCell), uint32(len(text)))
			tuple = append(tuple, text...)
		}
	}
	return tuple
}

func enumLayout(t *testing.T) *Layout {
	columns := []pgoutput.Column{{Name: "a", Type: int8Type}, {Name: "e", Type: FirstUserOID}, {Name: "b", Type: int8Type}}
	layout, err := NewLayout(Definition{Columns: columns}, withEnum{})
	if err != nil {
		t.Fatal(err)
	}
	return layout
}

func TestUnknownLabelsAreThoseOfTheNewRow(t *testing.T) {
	old := tupleOf(oldRow, nullCell, "old", "")
	key := tupleOf(oldKey, "1", nullCell, nullCell)
	cases := map[string]struct {
		tuples []byte
		want   []string
	}{
		"insert":       {tupleOf(newRow, "1", "new", "2"), []string{"new"}},
		"update":       {slices.Concat(old, tupleOf(newRow, "1", "new", "2")), []string{"new"}},
		"another key":  {slices.Concat(key, tupleOf(newRow, "2", "new", "2")), []string{"new"}},
		"to a known":   {slices.Concat(old, tupleOf(newRow, "1", "known", "2")), nil},
		"from the old": {slices.Concat(old, tupleOf(newRow, "1", unchangedCell, "2")), []string{"old"}},
		"delete":       {old, nil},
	}
	layout := enumLayout(t)
	for name, c := range cases {
		var got []string
		layout.UnknownLabels(new(change.Batch), c.tuples, func(_, label string) { got = append(got, label) })
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestATupleThatIsCutShortIsDamaged(t *testing.T) {
	layout := enumLayout(t)
	tuple := tupleOf(oldRow, nullCell, "known", "12")
	for size := 1; size < len(tuple); size++ {
		if _, _, err := layout.SplitChange(new(change.Batch), tuple[:size]); err == nil {
			t.Errorf("%d bytes are taken", size)
		}
		if rest := layout.skipTuple(tuple[:size]); rest != nil {
			t.Errorf("%d bytes are skipped", size)
		}
	}
}

func TestIntegersAtTheirLimits(t *testing.T) {
	numbers := map[string]int64{
		"0": 0, "-1": -1, "999999999999999999": 1e18 - 1,
		"9223372036854775807": math.MaxInt64, "-9223372036854775808": math.MinInt64,
	}
	for text, want := range numbers {
		v := change.Value{Bytes: []byte(text)}
		if !decodeInteger(nil, &v) || v.Int != want {
			t.Errorf("%s is read as %d", text, v.Int)
		}
	}
	for _, text := range []string{"", "-", "1x", "9223372036854775808"} {
		if decodeInteger(nil, &change.Value{Bytes: []byte(text)}) {
			t.Errorf("%q is taken", text)
		}
	}
}
