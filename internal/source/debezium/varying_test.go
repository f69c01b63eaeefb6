package debezium_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow"
)

// varyingRows returns rows that each have some of twelve members, in any order, and their events.
func varyingRows(count int) (rows []string, events string) {
	rng := rand.New(rand.NewPCG(1, 2))
	var all strings.Builder
	for id := range count {
		members := []string{fmt.Sprintf(`"id":%d`, id)}
		for _, column := range rng.Perm(12)[:rng.IntN(6)] {
			value := fmt.Sprint(2 + rng.IntN(100))
			if rng.IntN(4) == 0 {
				value = "null"
			}
			members = append(members, fmt.Sprintf(`"c%d":%s`, column, value))
		}
		rows = append(rows, "{"+strings.Join(members, ",")+"}")
		all.WriteString(insert(rows[id], shopOrders))
	}
	return rows, all.String()
}

func TestRowsThatVaryConvergeInCSV(t *testing.T) {
	rows, events := varyingRows(5000)
	directory := t.TempDir()
	_, err := convert(t, file(t, "events", events), plainrow.Config{To: []string{"csv=" + directory}, FileAge: 1 << 60})
	must(t, err)
	files := parts(t, directory)["shop.orders"]
	// Each of the twelve columns may begin two files.
	if len(files) > 4+2*12 {
		t.Errorf("there are %d files", len(files))
	}
	var got []map[string]string
	for _, content := range files {
		got = append(got, presentCells(t, content)...)
	}
	if len(got) != len(rows) {
		t.Fatalf("got %d rows", len(got))
	}
	for i, row := range rows {
		var members map[string]json.Number // null gives an empty one, as in CSV
		must(t, json.Unmarshal([]byte(row), &members))
		if !maps.EqualFunc(got[i], members, func(cell string, value json.Number) bool { return cell == string(value) }) {
			t.Fatalf("%s became %v", row, got[i])
		}
	}
}

// presentCells returns each row's cells, but for those in missing_columns.
func presentCells(t *testing.T, content string) (rows []map[string]string) {
	lines, err := csv.NewReader(strings.NewReader(content)).ReadAll()
	must(t, err)
	header := lines[0]
	for _, line := range lines[1:] {
		var missing []string
		if list := line[slices.Index(header, "missing_columns")]; list != "" {
			must(t, json.Unmarshal([]byte(list), &missing))
		}
		row := map[string]string{}
		for i, name := range header[:slices.Index(header, "raw_values")] {
			if !slices.Contains(missing, name) {
				row[name] = line[i]
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func TestRowsThatVaryStayAsTheyCameInJSON(t *testing.T) {
	rows, events := varyingRows(5000)
	got, err := convert(t, text(events), plainrow.Config{})
	must(t, err)
	if got != strings.Join(rows, "\n")+"\n" {
		t.Errorf("got %.1000s", got)
	}
}

func TestRowsThatVaryShareAFileInJSON(t *testing.T) {
	rows, events := varyingRows(2000)
	for n := range 2000 {
		rows = append(rows, fmt.Sprintf(`{"only%d":2}`, n))
		events += insert(rows[len(rows)-1], shopOrders)
	}
	flat, debezium := t.TempDir(), t.TempDir()
	config := plainrow.Config{To: []string{flat, "debezium=" + debezium}, FileAge: 1 << 60}
	_, err := convert(t, file(t, "events", events), config)
	must(t, err)
	wantFolders(t, flat, map[string]string{"shop.orders": strings.Join(rows, "\n") + "\n"})
	for _, directory := range []string{flat, debezium} {
		if files := len(parts(t, directory)["shop.orders"]); files > 4 {
			t.Errorf("there are %d files", files)
		}
	}
}

func TestADroppedColumnIsNoVariety(t *testing.T) {
	directory := t.TempDir()
	events := insert(`{"id":1,"old":2}`, shopOrders) + strings.Repeat(insert(`{"id":2}`, shopOrders), 10)
	_, err := convert(t, text(events), plainrow.Config{To: []string{"csv=" + directory}})
	must(t, err)
	if files := parts(t, directory)["shop.orders"]; len(files) != 2 || strings.Contains(files[1], "old") {
		t.Errorf("got %q", files)
	}
}

func TestRenamedColumnsOfRowsThatVaryStayMasked(t *testing.T) {
	var events string
	for range 5 {
		events += insert(`{"id":1,"email":"secret","phone":"secret"}`, shopOrders) + insert(`{"id":1}`, shopOrders)
	}
	events += strings.Repeat(insert(`{"id":1,"x":"secret","y":"secret"}`, shopOrders), 3)
	directory := t.TempDir()
	config := plainrow.Config{To: []string{"csv=" + directory}, MaskKey: "../../transform/mask/testdata/format1.json"}
	config.Mask = []string{"email"}
	_, err := convert(t, text(events), config)
	must(t, err)
	written := strings.Join(parts(t, directory)["shop.orders"], "")
	if strings.Contains(written, "secret") || !strings.Contains(written, "id,email,phone,x,y,") {
		t.Errorf("got %s", written)
	}
}

func TestAKeyMovesAlsoIfTheOldRowHasOtherMembers(t *testing.T) {
	input := text(`{"op":"u","before":{"a":5,"id":1},"after":{"id":2,"a":5,"b":6}}` + `{"op":"u","before":{"id":2},"after":{"a":7,"id":2}}`)
	input.Key = []string{"id"}
	got, err := convert(t, input, plainrow.Config{Meta: []string{"op"}})
	must(t, err)
	want := `{"id":1,"a":5,"op":"d","missing_columns":["b"]}` + "\n" + `{"id":2,"a":5,"b":6,"op":"c"}` + "\n" + `{"a":7,"id":2,"op":"u"}` + "\n"
	if got != want {
		t.Errorf("got %s", got)
	}
}
