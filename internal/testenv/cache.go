package testenv

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

func cacheFolder() string {
	if chosen := os.Getenv("PLAINROW_SERVERS"); chosen != "" {
		return chosen
	}
	if os.Geteuid() == 0 {
		return "/var/cache/plainrow/servers" // PostgreSQL runs as another user, who cannot enter root's home
	}
	home, err := os.UserCacheDir()
	if err != nil {
		home = os.TempDir()
	}
	return filepath.Join(home, "plainrow", "servers")
}

// Cache fills a folder of the cache unless its content is present, one process at a time.
func Cache(name string, present func() bool, install func(folder string) error) (err error) {
	if inShortTest() {
		return errShortTest
	}
	if err := os.MkdirAll(cacheFolder(), 0o755); err != nil {
		return err
	}
	folder := filepath.Join(cacheFolder(), name)
	lock := flock.New(folder + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	if present() {
		return nil
	}
	fmt.Fprintf(os.Stderr, "Installing %s into %s\n", name, folder)
	if err := install(folder); err != nil {
		return errors.Join(fmt.Errorf("cannot install %s: %w", name, err), os.RemoveAll(folder))
	}
	return nil
}

func exists(path string) func() bool {
	return func() bool {
		_, err := os.Stat(path)
		return err == nil
	}
}
