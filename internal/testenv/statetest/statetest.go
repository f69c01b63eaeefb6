// Package statetest holds states that earlier formats wrote, for the tests that open them.
package statetest

import (
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"reflect"
	"testing"

	"github.com/plainrow/plainrow/internal/pipeline/state"
)

//go:embed testdata
var samples embed.FS

// Open reads a copy of a sample, such as format1/mariadb, whose source is given.
func Open(t *testing.T, name, source string) state.State {
	t.Helper()
	dir := t.TempDir()
	sample, err := fs.Sub(samples, "testdata/"+name)
	if err := errors.Join(err, os.CopyFS(dir, sample)); err != nil {
		t.Fatal(err)
	}
	opened, found, err := (&state.Store{Files: state.Folder{Path: dir}}).Load(source)
	if err != nil || !found {
		t.Fatal(found, err)
	}
	return opened
}

// MustKeep fails unless what was read from stored and written again has the same content.
func MustKeep(t *testing.T, stored, again []byte) {
	t.Helper()
	var a, b any
	err := errors.Join(json.Unmarshal(stored, &a), json.Unmarshal(again, &b))
	if err != nil || !reflect.DeepEqual(a, b) {
		t.Errorf("stored %s\nbut kept %s: %v", stored, again, err)
	}
}
