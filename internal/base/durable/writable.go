package durable

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/plainrow/plainrow/internal/base/socket"
)

// CheckWritable tries a file in a directory, or in the nearest one above it that exists, and removes it again.
func CheckWritable(path string) error {
	for folder := path; ; folder = filepath.Dir(folder) {
		file, err := os.CreateTemp(folder, ".plainrow-check-")
		if err == nil {
			return errors.Join(file.Close(), os.Remove(file.Name()))
		}
		if !errors.Is(err, fs.ErrNotExist) || folder == filepath.Dir(folder) {
			return fmt.Errorf("cannot write to %s: %w; choose another directory, or let this user write to %s",
				path, socket.Innermost(err), folder)
		}
	}
}
