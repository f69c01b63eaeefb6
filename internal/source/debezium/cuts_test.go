package debezium_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/plainrow/plainrow"
)

func TestEveryCutOfAnArrayFails(t *testing.T) {
	const event = `{"op":"c","after":{"v":["]"]}}`
	const array = "[\n" + event + " ,\nnull," + event + "\n]"
	letters := plainrow.Config{DeadLetter: filepath.Join(t.TempDir(), "dead")}
	for end := 1; end < len(array); end++ {
		if _, err := convert(t, text(array[:end]), letters); err == nil {
			t.Errorf("%q passes", array[:end])
		}
		inBytes := plainrow.Input{Stdin: iotest.OneByteReader(strings.NewReader(array[:end]))}
		if _, err := convert(t, inBytes, plainrow.Config{}); err == nil {
			t.Errorf("%q passes byte by byte", array[:end])
		}
	}
	for _, cut := range []string{
		event + "," + event + "]",
		"[" + event + ",\n" + array,
		"[" + event + "\n" + event + "\n",
		array + "\n[",
	} {
		_, err := convert(t, text(cut), letters)
		wantError(t, err, "cut off")
	}
	_, err := convert(t, text(`{"id":1}`+"\t"), plainrow.Config{})
	wantError(t, err, "the JSON ends")

	got, err := convert(t, text(array+"\n[]"+array+"\n"+`{"id":1}`+"\t\n"), plainrow.Config{})
	must(t, err)
	if got != strings.Repeat(`{"v":["]"]}`+"\n", 4) {
		t.Errorf("got %q", got)
	}
}

func TestACutArrayFailsUntilItIsWhole(t *testing.T) {
	const rows = 20_000
	event := insert(`{"n":1}`, shopOrders)
	cut := "[" + strings.Repeat(event+",", rows)
	input, directory := file(t, "events", cut), t.TempDir()
	config := plainrow.Config{To: []string{directory}}
	for range 2 {
		_, err := convert(t, input, config)
		wantError(t, err, "cut off")
	}
	must(t, os.WriteFile(input.Files[0], []byte(cut+event+"]"), 0o600))
	for range 2 {
		_, err := convert(t, input, config)
		must(t, err)
	}
	wantFolders(t, directory, map[string]string{"shop.orders": strings.Repeat(`{"n":1}`+"\n", rows+1)})
}

// The state is that of a release that did not count brackets, after it had read an array up to its first comma.
func TestAnOlderStateGoesOnInsideAnArray(t *testing.T) {
	state := t.TempDir()
	must(t, os.CopyFS(state, os.DirFS("testdata/inside-array")))
	input := file(t, "events", "["+insert(`{"n":1}`, shopOrders)+","+insert(`{"n":2}`, shopOrders)+"]")
	got, err := convert(t, input, plainrow.Config{State: state})
	must(t, err)
	if got != `{"n":2}`+"\n" {
		t.Errorf("got %q", got)
	}
}
