package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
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

const ownerFile = ".plainrow-owner"

// Claim implements sink.Sink. The id lives in the directory, so that the directory can be moved.
func (s *Sink) Claim(pipeline string) (string, error) {
	path := filepath.Join(s.options.Path, ownerFile)
	content, err := os.ReadFile(path)
	if err == nil {
		owner, id, _ := strings.Cut(strings.TrimSpace(string(content)), " ")
		if owner != pipeline {
			return "", fmt.Errorf("%s belongs to another pipeline, or its state is lost; give that pipeline's --state (by default it is in the first --to), or write to an empty directory", s)
		}
		return id, s.exclude()
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if err := os.MkdirAll(s.options.Path, 0o777); err != nil {
		return "", err
	}
	if found := s.find(partPrefix); len(found) > 0 {
		return "", fmt.Errorf("%s already holds records that this pipeline did not write, such as %s; write to an empty directory", s, found[0])
	}
	absolute, err := filepath.Abs(s.options.Path)
	// The same path gives the same id, so that a directory which is given twice shows.
	id := fmt.Sprintf("%.8x", sha256.Sum256([]byte(absolute+runSalt)))
	s.owner = []byte(pipeline + " " + id + "\n")
	return id, cmp.Or(err, s.exclude())
}

// exclude waits for a process that was fenced to let go of the files.
func (s *Sink) exclude() error {
	if s.options.LockWait == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.options.LockWait)
	defer cancel()
	s.lock = flock.New(filepath.Join(s.options.Path, ".plainrow-lock"))
	if _, err := s.lock.TryLockContext(ctx, 50*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another process still writes to %s; end it", s)
	} else if err != nil {
		return fmt.Errorf("cannot lock %s: %w", s, err)
	}
	return nil
}

var runSalt = rand.Text()

// mark waits for the first checkpoint, so that a run which is refused claims nothing.
func (s *Sink) mark() error {
	if s.owner == nil {
		return nil
	}
	if err := durable.WriteFile(filepath.Join(s.options.Path, ownerFile), s.owner); err != nil {
		return err
	}
	s.owner = nil
	return nil
}

func (s *Sink) find(prefix string) []string {
	found, _ := fs.Glob(os.DirFS(s.options.Path), "*.*/"+prefix+"[0-9]*")
	return found
}

// Restore implements sink.Sink.
func (s *Sink) Restore(unfinished json.RawMessage) error {
	_ = s.closeFiles() // what these files hold beyond the checkpoint is about to go
	s.parts, s.buffer = nil, nil
	clear(s.growing)
	var committed []*part
	if unfinished != nil {
		if err := json.Unmarshal(unfinished, &committed); err != nil {
			return err
		}
	}
	kept := map[string]bool{}
	for _, p := range committed {
		path := s.hiddenPath(p)
		info, err := os.Stat(path)
		switch {
		case p.Complete && errors.Is(err, fs.ErrNotExist):
			s.renamed[p.Folder] = true
			continue
		case err != nil:
			return fmt.Errorf("a file of committed records is lost: %w; restore it, or start again with a new state and an empty directory", err)
		case info.Size() < p.Size:
			return fmt.Errorf("%s has %d bytes, but %d were committed; restore it, or start again with a new state and an empty directory", path, info.Size(), p.Size)
		}
		if info.Size() > p.Size {
			if err := os.Truncate(path, p.Size); err != nil {
				return err
			}
		}
		// Prepare makes the cut durable, also one that a run made just before it was killed.
		p.Complete, p.created, p.unsynced = true, true, true
		kept[path] = true
		s.parts = append(s.parts, p)
	}
	for _, name := range s.find("." + partPrefix) {
		if path := filepath.Join(s.options.Path, name); !kept[path] {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
}
