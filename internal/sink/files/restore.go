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
	var committed []*Part
	if unfinished != nil {
		if err := json.Unmarshal(unfinished, &committed); err != nil {
			return err
		}
	}
	return w.restore(committed)
}

func (w *Writer) restore(committed []*Part) error {
	_ = w.closeFiles() // what these files hold after the checkpoint is about to go
	w.parts, w.buffer = nil, nil
	w.anyComplete = false
	clear(w.growing)
	for _, p := range committed {
		if err := w.restorePart(p); err != nil {
			return err
		}
	}
	return w.removeUncommitted()
}

// restorePart cuts a file back to its committed length, unless it is published already.
func (w *Writer) restorePart(p *Part) error {
	const advice = "restore it, or start again with a new state and an empty directory"
	path := w.hiddenPath(p)
	info, err := os.Stat(path)
	switch {
	case p.Complete && errors.Is(err, fs.ErrNotExist):
		w.renamed[p.Folder] = true
		return w.restoreFinished(p)
	case err != nil:
		return fmt.Errorf("a file of committed records is lost: %w; %s", err, advice)
	case info.Size() < p.Size:
		return fmt.Errorf("%s has %d bytes, but %d were committed; %s", path, info.Size(), p.Size, advice)
	}
	if info.Size() > p.Size {
		if err := os.Truncate(path, p.Size); err != nil {
			return err
		}
	}
	w.complete(p)
	p.created = true
	// Prepare makes the cut durable, also one that a run made just before it was killed.
	p.unsynced = true
	w.parts = append(w.parts, p)
	return nil
}

// restoreFinished keeps a part that was converted and not yet renamed.
func (w *Writer) restoreFinished(p *Part) error {
	_, err := os.Stat(w.finishedPath(p))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	p.converted = true
	w.complete(p)
	w.parts = append(w.parts, p)
	return nil
}

// removeUncommitted removes the hidden files that are not among the parts.
func (w *Writer) removeUncommitted() error {
	kept := map[string]bool{}
	for _, p := range w.parts {
		kept[w.presentPath(p)] = true
	}
	for _, name := range w.find("." + PartPrefix) {
		path := filepath.Join(w.options.Path, name)
		if kept[path] {
			continue
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}
