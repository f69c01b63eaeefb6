package deadletter

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/plainrow/plainrow/internal/base/durable"
	"github.com/plainrow/plainrow/internal/observe/status"
)

func TestTheNameOfANewFileIsMadeDurable(t *testing.T) {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	syncs := 0
	syncDir = func(path string) error {
		if path == folder {
			syncs++
		}
		return durable.SyncDir(path)
	}
	t.Cleanup(func() { syncDir = durable.SyncDir })
	path := filepath.Join(folder, "letters")
	appendTo := func(file *File, when string, want int) {
		if err := file.Append([]byte("x")); err != nil || syncs != want {
			t.Fatalf("%s: %d syncs, want %d: %v", when, syncs, want, err)
		}
	}

	file := &File{Path: path, Board: new(status.Board)}
	appendTo(file, "a new file", 1)
	appendTo(file, "the same file", 1)
	if err := os.Rename(path, path+".old"); err != nil {
		t.Fatal(err)
	}
	appendTo(file, "after the file was taken away", 2)
	appendTo(&File{Path: path, Board: file.Board}, "a file that a killed run may have made", 3)
}

func TestNoItemsNeedNoFile(t *testing.T) {
	var none *File
	if err := errors.Join(none.Append(), none.AppendUnread(nil)); err != nil {
		t.Fatal(err)
	}
}
