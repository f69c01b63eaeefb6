// Package deadletter keeps what a run sets aside, one item to a line.
package deadletter

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/plainrow/plainrow/internal/base/durable"
	"github.com/plainrow/plainrow/internal/observe/status"
)

// File is made at the first item. It is not safe for concurrent use. A nil File takes an empty list of items.
type File struct {
	Path  string
	Board *status.Board
	// Seal is set if values are masked.
	Seal func(input []byte) ([]byte, error)

	// nameIsDurable says that this run has synced the file's directory.
	nameIsDurable bool
}

// syncDir is replaced by a test.
var syncDir = durable.SyncDir

// AppendUnread is Append for input that could not be read, and so is not masked.
func (f *File) AppendUnread(items [][]byte) error {
	if len(items) == 0 || f.Seal == nil {
		return f.Append(items...)
	}
	for i, item := range items {
		sealed, err := f.Seal(item)
		if err != nil {
			return err
		}
		items[i] = sealed
	}
	return f.Append(items...)
}

// Append makes items durable, so that a checkpoint may pass them.
func (f *File) Append(items ...[]byte) error {
	if len(items) == 0 {
		return nil
	}
	var lines []byte
	for _, item := range items {
		lines = append(append(lines, item...), '\n')
	}
	if err := f.write(lines); err != nil {
		return fmt.Errorf("--dead-letter: %w", err)
	}
	f.Board.DeadLetters.Add(int64(len(items)))
	return nil
}

func (f *File) write(lines []byte) error {
	file, err := os.OpenFile(f.Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	before, statErr := file.Stat()
	_, writeErr := file.Write(lines)
	if err := errors.Join(statErr, writeErr, file.Sync(), file.Close()); err != nil {
		return err
	}
	// An empty file is new: the user may have taken the last one away.
	if f.nameIsDurable && before.Size() > 0 {
		return nil
	}
	target, err := filepath.EvalSymlinks(f.Path)
	if err != nil {
		return err
	}
	err = syncDir(filepath.Dir(target))
	f.nameIsDurable = err == nil
	return err
}
