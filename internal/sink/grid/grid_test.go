package grid

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var cities = &change.Table{Name: "cities", Columns: []change.Column{
	{Name: "id", Type: change.Type{Kind: change.Int}},
	{Name: "name", Type: change.Type{Kind: change.Text}},
	{Name: "n", Type: change.Type{Kind: change.Int}},
}}

func city(id int64, name change.Value) change.Change {
	return change.Change{Op: change.Create, Table: cities, Row: []change.Value{{Int: id}, name, {Int: 1}}}
}

func text(s string) change.Value { return change.Value{Bytes: []byte(s)} }

// show writes each unit by itself, and returns what the terminal has.
func show(t *testing.T, units ...[]change.Change) string {
	var terminal strings.Builder
	destination := Destination{Terminal: &terminal}
	encoding, err := destination.Encoding(nil, nil)
	must(t, err)
	connection, err := destination.Connect(t.Context(), &sink.Session{Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	writer, err := connection.Open(t.Context(), new(sink.Run))
	must(t, err)
	payload := encoding.NewPayload()
	for _, unit := range units {
		encoder, err := encoding.Bind(unit[0].Table)
		must(t, err)
		must(t, encoder.Encode(payload, new(change.Batch), unit))
		must(t, writer.Write(t.Context(), payload))
		payload.Recycle()
	}
	return terminal.String()
}

func TestATableGoesOnWhileItsRowsFit(t *testing.T) {
	got := show(t,
		[]change.Change{city(1, text("Oslo")), city(20, text("北京"))},
		[]change.Change{{Op: change.Truncate, Table: &change.Table{Name: "cities"}}},
		[]change.Change{city(3, text("Ulm"))},
		[]change.Change{city(4, change.Value{State: change.Null})},
	)
	const want = `op | id | name | n
---+----+------+--
c  |  1 | Oslo | 1
c  | 20 | 北京 | 1
t
c  |  3 | Ulm  | 1

op | id | name   | n
---+----+--------+--
c  |  4 | <NULL> | 1
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestValuesAreNeverCutAndCannotSteerTheTerminal(t *testing.T) {
	long := strings.Repeat("x", 2*widest)
	got := show(t, []change.Change{
		city(1, text(long)),
		city(2, text("\x1b[2J\n")),
		city(3, change.Value{State: change.Raw, Bytes: []byte("raw\x1b")}),
		city(4, change.Value{State: change.Missing}),
	})
	for _, want := range []string{long, "+" + strings.Repeat("-", widest+2) + "+", "raw", "<not in the log>"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, got)
		}
	}
	if strings.Contains(got, "\x1b") || strings.Count(got, "\n") != 6 {
		t.Errorf("got %q", got)
	}
}
