package kvstore

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/plainrow/plainrow/internal/base/durable"
)

// A home is a folder with a folder for each store. It has several while one process takes over from another.

// Homes lists the places where a home of this name may be, the best first. spillDir may be empty.
func Homes(spillDir, name string) []string {
	var homes []string
	if spillDir != "" {
		homes = append(homes, filepath.Join(spillDir, name))
	}
	if cache, err := os.UserCacheDir(); err == nil {
		homes = append(homes, filepath.Join(cache, name))
	}
	return append(homes, filepath.Join(os.TempDir(), name))
}

// ChooseHome passes over a cache that cannot be written, as in a container. The user's own choice always stands.
func ChooseHome(spillDir, name string) string {
	homes := Homes(spillDir, name)
	if len(homes) == 1 || spillDir != "" {
		return homes[0]
	}
	if durable.CheckWritable(homes[0]) != nil {
		return homes[1]
	}
	return homes[0]
}

// NewFolder makes a folder for a store, which only the user can enter. It removes the stores that are not in use.
func NewFolder(home string) (id string, err error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", err
	}
	RemoveUnused(home)
	id = rand.Text()
	return id, os.Mkdir(filepath.Join(home, id), 0o700)
}

// Folders returns the paths of the stores in a home.
func Folders(home string) []string {
	entries, _ := os.ReadDir(home)
	var paths []string
	for _, entry := range entries {
		if isID(entry.Name()) {
			paths = append(paths, filepath.Join(home, entry.Name()))
		}
	}
	return paths
}

// isID matches what rand.Text gives, so that no folder of the user's is taken for a store.
func isID(name string) bool {
	return len(name) >= 26 && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == ""
}

// RemoveUnused removes the stores in a home that no process has open, and reports whether there were any.
// What it cannot remove only takes room.
func RemoveUnused(home string) (found bool) {
	for _, path := range Folders(home) {
		lock, err := pebble.LockDirectory(path, vfs.Default)
		if err != nil {
			continue
		}
		_ = lock.Close()
		_ = os.RemoveAll(path)
		found = true
	}
	return found
}
