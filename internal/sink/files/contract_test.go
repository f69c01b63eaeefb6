package files

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/testenv/contract"
)

func TestContract(t *testing.T) {
	for name, size := range map[string]int64{"files that grow": 1 << 20, "a file for each write": 1} {
		t.Run(name, func(t *testing.T) {
			contract.Writer(t, func(t *testing.T) contract.Output { return newOutput(t, size) })
		})
	}
}

func newOutput(t *testing.T, fileSize int64) contract.Output {
	path := filepath.Join(t.TempDir(), "out")
	destination, err := Parse(path, sink.Options{Format: contract.Format, FileSize: fileSize, FileAge: time.Hour})
	must(t, err)
	visible := func() (ids []int) {
		names, err := filepath.Glob(filepath.Join(path, "db.t", PartPrefix+"*"))
		must(t, err)
		for _, name := range names {
			content, err := os.ReadFile(name)
			must(t, err)
			ids = append(ids, contract.IDs(t, content)...)
		}
		return ids
	}
	return contract.Output{Destination: destination, Visible: visible}
}
