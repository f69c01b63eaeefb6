package files

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/plainrow/plainrow/internal/base/grace"
)

// mostConversions run at once. Each takes a core, and may take tens of megabytes.
const mostConversions = 2

// finishedPath is where a part waits between its conversion and its visible name.
func (w *Writer) finishedPath(p *Part) string { return w.hiddenPath(p) + p.Suffix + ".finished" }

// finishParts converts the complete parts that need it. The finished file counts only once the grown one is gone,
// and gets its visible name by a rename. So the files that a crash leaves tell what remains to be done:
//
//	the grown file          convert it, whatever else is there
//	only the finished file  rename it
//	neither                 nothing, even if a consumer has taken the visible file
func (w *Writer) finishParts(ctx context.Context) error {
	var parts []*Part
	for _, p := range w.parts {
		if p.Complete && p.Finish != "" && !p.converted {
			parts = append(parts, p)
		}
	}
	if parts == nil {
		return nil
	}
	var group errgroup.Group
	group.SetLimit(mostSyncs)
	for _, p := range parts {
		group.Go(func() error { return w.convertDurably(ctx, p) })
		w.renamed[p.Folder] = true
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := w.syncFolders(); err != nil {
		return err
	}
	for _, p := range parts {
		if err := os.Remove(w.hiddenPath(p)); err != nil {
			return err
		}
		p.converted = true
		w.renamed[p.Folder] = true
	}
	return w.syncFolders()
}

func (w *Writer) convertDurably(ctx context.Context, p *Part) error {
	if err := w.convert(p); err != nil {
		return err
	}
	grace.Renew(ctx)
	return syncPath(w.finishedPath(p))
}

// convert writes the finished file of a part. It may be called for several parts at once.
func (w *Writer) convert(p *Part) error {
	finish, err := w.options.finisher(p)
	if err != nil {
		return err
	}
	w.conversions <- struct{}{}
	defer func() { <-w.conversions }()
	grown, err := os.Open(w.hiddenPath(p))
	if err != nil {
		return err
	}
	defer func() { _ = grown.Close() }() // it is only read
	finished, err := os.Create(w.finishedPath(p))
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(finished, 64<<10)
	err = finish(buffered, io.NewSectionReader(grown, 0, p.Size))
	if err := errors.Join(err, buffered.Flush(), finished.Close()); err != nil {
		return fmt.Errorf("cannot finish %s: %w", w.hiddenPath(p), err)
	}
	return nil
}
