package debezium_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plainrow/plainrow"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// insert returns a line with an event, given its row and the members of its source.
func insert(row, source string) string {
	return fmt.Sprintf(`{"op":"c","after":%s,"source":{%s}}`+"\n", row, source)
}

const shopOrders = `"db":"shop","table":"orders"`

// convert returns what goes to standard output. Records have no metadata unless config asks for it.
func convert(t *testing.T, input plainrow.Input, config plainrow.Config) (string, error) {
	var output strings.Builder
	config.Stdout, config.Log = &output, slog.New(slog.DiscardHandler)
	if config.Meta == nil {
		config.Meta = []string{"none"}
	}
	err := plainrow.Convert(t.Context(), input, config)
	return output.String(), err
}

func text(events string) plainrow.Input { return plainrow.Input{Stdin: strings.NewReader(events)} }

func file(t *testing.T, name, events string) plainrow.Input {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(events), 0o600))
	return plainrow.Input{Files: []string{path}}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got the error %v, want one with %q", err, word)
		}
	}
}

// parts returns the contents of an output's files, in order, by their folder.
func parts(t *testing.T, directory string) map[string][]string {
	paths, err := filepath.Glob(filepath.Join(directory, "*", "part-*"))
	must(t, err)
	found := map[string][]string{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		must(t, err)
		folder := filepath.Base(filepath.Dir(path))
		found[folder] = append(found[folder], string(content))
	}
	return found
}

// wantFolders compares all records of each folder.
func wantFolders(t *testing.T, directory string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for folder, contents := range parts(t, directory) {
		got[folder] = strings.Join(contents, "")
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got %.500q, want %.500q", fmt.Sprint(got), fmt.Sprint(want))
	}
}
