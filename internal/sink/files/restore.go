package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

func (w *Writer) find(prefix string) []string {
	found, _ := fs.Glob(os.DirFS(w.options.Path), "*.*/"+prefix+"[0-9]*")
	return found
}

// Restore implements sink.Writer.
func (w *Writer) Restore(_ context.Context, unfinished json.RawMessage) error {
	_ = w.closeFiles() // what these files hold beyond the checkpoint is about to go
	w.parts, w.buffer = nil, nil
	clear(w.growing)
	var committed []*part
	if unfinished != nil {
		if err := json.Unmarshal(unfinished, &committed); err != nil {
			return err
		}
	}
	kept := map[string]bool{}
	for _, p := range committed {
		path := w.hiddenPath(p)
		info, err := os.Stat(path)
		switch {
		case p.Complete && errors.Is(err, fs.ErrNotExist):
			w.renamed[p.Folder] = true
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
		w.parts = append(w.parts, p)
	}
	for _, name := range w.find("." + partPrefix) {
		if path := filepath.Join(w.options.Path, name); !kept[path] {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
}
