package files

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/plainrow/plainrow/internal/base/durable"
)

// OwnerFile names the pipeline and the directory's id. The id lives there, so that the directory can be moved.
const OwnerFile = ".plainrow-owner"

// claim finds the directory's id, or makes the directory and an id. It fails if the directory is another's.
func (w *Writer) claim(pipeline string) error {
	directory := w.options.Path
	content, err := os.ReadFile(filepath.Join(directory, OwnerFile))
	if errors.Is(err, fs.ErrNotExist) {
		return w.claimNew(pipeline)
	}
	if err != nil {
		return err
	}
	owner, id, _ := strings.Cut(strings.TrimSpace(string(content)), " ")
	if owner != pipeline {
		return fmt.Errorf("%s belongs to another pipeline, or its state is lost; give that pipeline's --state "+
			"(by default it is in the first --to), or write to an empty directory", directory)
	}
	w.id = id
	return nil
}

func (w *Writer) claimNew(pipeline string) error {
	directory := w.options.Path
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return err
	}
	if found := w.find(PartPrefix); len(found) > 0 {
		return fmt.Errorf("%s already holds records that this pipeline did not write, such as %s; "+
			"write to an empty directory", directory, found[0])
	}
	if found, _ := fs.Glob(os.DirFS(directory), "_plainrow/*/metadata"); len(found) > 0 {
		return fmt.Errorf("%[1]s holds Iceberg tables; write --to iceberg=%[1]s for those, "+
			"or choose another directory for files", directory)
	}
	absolute, err := filepath.Abs(directory)
	if err != nil {
		return err
	}
	w.id = NewID(absolute)
	w.owner = []byte(pipeline + " " + w.id + "\n")
	return nil
}

// NewID is the same for the same place within one process, so that an output which is given twice shows.
func NewID(place string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(place+runSalt))) }

var runSalt = rand.Text()

// mark waits for the first checkpoint, so that a run which is refused claims nothing.
func (w *Writer) mark() error {
	if w.owner == nil {
		return nil
	}
	if err := durable.WriteFile(filepath.Join(w.options.Path, OwnerFile), w.owner); err != nil {
		return err
	}
	w.owner = nil
	return nil
}

// exclude waits for a process that was fenced to let go of the files.
func (w *Writer) exclude(wait time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	directory := w.options.Path
	w.lock = flock.New(filepath.Join(directory, ".plainrow-lock"))
	_, err := w.lock.TryLockContext(ctx, 50*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another process still writes to %s; end it", directory)
	}
	if err != nil {
		return fmt.Errorf("cannot lock %s: %w", directory, err)
	}
	return nil
}
