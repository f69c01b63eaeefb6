package cascade

import (
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"

	"github.com/plainrow/plainrow/internal/base/kvstore"
)

// openStore sets Pebble up for little memory, and for keys and values that look random.
func openStore(path string, exists bool) (*pebble.DB, *kvstore.Watchdog, error) {
	db, watch, err := kvstore.Open(path, &pebble.Options{
		ErrorIfNotExists:   exists,
		FormatMajorVersion: pebble.FormatVirtualSSTables,
		// The cache includes the tables in memory.
		CacheSize:             24 << 20,
		MemTableSize:          4 << 20,
		MaxOpenFiles:          128,
		L0StopWritesThreshold: 24,
	})
	if err != nil {
		return nil, nil, err
	}
	_ = os.Remove(filepath.Join(path, loadFile)) // a crash may have left one
	return db, watch, nil
}
