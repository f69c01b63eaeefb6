package debezium_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow"
)

const unnamed, itsRecord = `{"op":"c","after":{"n":1}}` + "\n", `{"n":1}` + "\n"

func TestAFileCountsOnlyForTheNameThatItsEventsTook(t *testing.T) {
	const rows = 5000
	events, records := strings.Repeat(unnamed, rows), strings.Repeat(itsRecord, rows)
	config := plainrow.Config{To: []string{t.TempDir()}}
	input := file(t, "shop.a.jsonl", events)
	input.Files = append(input.Files, file(t, "shop.b.jsonl", events).Files...)
	input.Files = append(input.Files, file(t, "shop.c.jsonl", events+unnamed).Files...)
	input.Files = append(input.Files, file(t, "shop.a.jsonl.1", events).Files...)
	for range 2 {
		_, err := convert(t, input, config)
		must(t, err)
		wantFolders(t, config.To[0], map[string]string{
			"shop.a": records, "shop.b": records, "shop.c": records + itsRecord,
		})
	}
}

func TestACorrectedNameRepeatsNoOtherEvent(t *testing.T) {
	named, letters := insert(`{"n":1}`, shopOrders), filepath.Join(t.TempDir(), "dead")
	input := file(t, "1.jsonl", named+"broken\n"+named+unnamed+named)
	config := plainrow.Config{To: []string{t.TempDir()}, DeadLetter: letters}
	_, err := convert(t, input, config)
	wantError(t, err, ":4:", "--source-table")
	for _, input.SourceTable = range []string{"shop.itmes", "shop.items", "shop.items", "shop.itmes"} {
		_, err := convert(t, input, config)
		must(t, err)
	}
	wantFolders(t, config.To[0], map[string]string{
		"shop.orders": strings.Repeat(itsRecord, 3), "shop.itmes": itsRecord, "shop.items": itsRecord,
	})
	setAside, err := os.ReadFile(letters)
	if err != nil || string(setAside) != "broken\n" {
		t.Errorf("set aside %q: %v", setAside, err)
	}
}

func TestAMistypedDatabaseLosesNothing(t *testing.T) {
	in := func(database, table string, n int) string {
		return insert(fmt.Sprintf(`{"n":%d}`, n), fmt.Sprintf(`"db":%q,"schema":"s","table":%q`, database, table))
	}
	input := file(t, "events", in("shop", "t", 1)+in("other", "t", 2)+in("shop", "u", 3)+in("shop", "t", 4))
	config := plainrow.Config{To: []string{t.TempDir()}}
	_, err := convert(t, input, config)
	wantError(t, err, "would be mixed")
	input.Databases = []string{"shpo"}
	_, err = convert(t, input, config)
	wantError(t, err, ":3:", "--databases shpo matches no database", "shop.s.u")
	input.Databases = []string{"shop"}
	_, err = convert(t, input, config)
	must(t, err)
	wantFolders(t, config.To[0], map[string]string{"s.t": `{"n":1}` + "\n" + `{"n":4}` + "\n", "s.u": `{"n":3}` + "\n"})
}

// However the patterns change while a file grows, a last run with none leaves each event once, and in order.
func TestOtherPatternsTakeWhatWasLeftOut(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	patterns := func(choices ...string) []string {
		return slices.DeleteFunc(choices, func(string) bool { return rng.IntN(3) > 0 })
	}
	for range 5 {
		input, events, want := file(t, "events", ""), "", map[string]string{}
		input.MergeDatabases = true
		config := plainrow.Config{To: []string{t.TempDir()}, Reconfigure: true}
		for run := range 6 {
			var more strings.Builder
			for n := range rng.IntN(1500) {
				database, table := "ab"[rng.IntN(2):][:1], "xy"[rng.IntN(2):][:1]
				row := fmt.Sprintf(`{"n":%d}`, run*10_000+n)
				more.WriteString(insert(row, fmt.Sprintf(`"db":%q,"table":%q`, database, table)))
				want[database+"."+table] += row + "\n"
			}
			events += more.String()
			must(t, os.WriteFile(input.Files[0], []byte(events), 0o600))
			input.Databases = patterns("a", "b", "typo")
			config.Tables, config.ExcludeTables = patterns("x", `a\.y`, "typo\nx"), patterns(`b\.x`)
			if run == 5 {
				input.Databases, config.Tables, config.ExcludeTables = nil, nil, nil
			}
			_, err := convert(t, input, config)
			must(t, err)
		}
		wantFolders(t, config.To[0], want)
	}
}
