package debezium_test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/plainrow/plainrow"
)

func withSchema(field, value string) string {
	return fmt.Sprintf(`{"schema":{"fields":[{"field":"after","fields":[{"field":"v",%s}]}]},"payload":%s}`+"\n",
		field, strings.TrimSpace(insert(`{"v":`+value+`}`, `"connector":"postgresql",`+shopOrders)))
}

func array(item string, count int) string {
	return "[" + strings.Repeat(item+",", count-1) + item + "]"
}

func object(value string, count int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = fmt.Sprintf(`"c%d":%s`, i, value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

// allocated returns all bytes that f allocates, which is more than it ever holds.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestSmallEventsCannotTakeMuchMemory(t *testing.T) {
	const (
		pair     = `{"scale":149000,"value":"AQ=="}`
		decimals = `"type":"array","items":{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"%d"}}`
		bits     = `"type":"array","items":{"type":"bytes","name":"io.debezium.data.Bits","parameters":{"length":"65536"}}`
		grows    = "8 MiB"
	)
	nested := strings.Repeat("[", 190) + `"` + strings.Repeat("x", 1<<20) + `",` + pair + strings.Repeat("]", 190)
	for name, c := range map[string]struct{ events, want string }{
		"scales of columns": {insert(object(pair, 4000), shopOrders), grows},
		"scales of events":  {strings.Repeat(insert(`{"v":`+pair+`}`, shopOrders), 600), grows},
		"scales of items":   {insert(`{"v":`+array(pair, 20_000)+`}`, shopOrders), grows},
		"negative scales":   {insert(object(`{"scale":-149000,"value":"AQ=="}`, 4000), shopOrders), grows},
		"a schema's scale":  {withSchema(fmt.Sprintf(decimals, 149_000), array("1", 100_000)), grows},
		"a scale too large": {withSchema(fmt.Sprintf(decimals, 1<<30), "null"), "150,000 digits"},
		"exponents":         {withSchema(fmt.Sprintf(decimals, 0), array("1e149000", 50_000)), grows},
		"lengths of bits":   {withSchema(bits, array(`""`, 100_000)), grows},
		"nested arrays":     {insert(`{"v":`+nested+`}`, shopOrders), grows},
		"items of a set":    {withSchema(`"type":"string","name":"io.debezium.data.EnumSet"`, `"`+strings.Repeat(",", 5e6)+`"`), "items"},
		"items of an array": {withSchema(`"type":"array","items":{"type":"int8"}`, array("0", 4e6+1)), "items"},
		"parts of a schema": {withSchema(`"type":"struct","fields":`+array("{}", 1e6), "null"), "parts"},
		"columns":           {insert("{"+strings.Repeat(`"":0,`, 1e6)+`"":0}`, shopOrders), "4096 columns"},
		"members":           {insert(`{"v":1}`, strings.Repeat(`"":0,`, 1e6)+shopOrders), "4096 members"},
	} {
		input := file(t, "events", c.events)
		var err error
		bytes := allocated(func() { _, err = convert(t, input, plainrow.Config{To: []string{t.TempDir()}}) })
		if err == nil || !strings.Contains(err.Error(), c.want) || bytes > 400<<20 {
			t.Errorf("%s: allocated %d MiB, and got the error %.300v", name, bytes>>20, err)
		}
	}
}

func TestTheLongestNumbersPassBesideAnEventThatIsTooLarge(t *testing.T) {
	long := insert(`{"v":{"scale":-131071,"value":"AQ=="}}`, shopOrders)
	tooLarge := insert(object(`{"scale":149000,"value":"AQ=="}`, 200), shopOrders)
	got, err := convert(t, text(long+tooLarge+long), plainrow.Config{DeadLetter: filepath.Join(t.TempDir(), "dead")})
	must(t, err)
	if got != strings.Repeat(`{"v":1`+strings.Repeat("0", 131071)+"}\n", 2) {
		t.Errorf("got %d bytes: %.100s", len(got), got)
	}
}

func TestAKeyHasEachColumnOnce(t *testing.T) {
	events := `{"id":1,"id":1,"ID":1}` + "\t" + insert(`{"id":1}`, shopOrders)
	got, err := convert(t, text(events), plainrow.Config{Format: "debezium", IncludeKeys: true})
	must(t, err)
	if !strings.HasPrefix(got, `{"id":1}`+"\t") {
		t.Errorf("got %s", got)
	}
}
