package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/plainrow/plainrow/internal/sink"
)

// Cache grows files as a directory does, for an output that keeps them elsewhere.
// It makes nothing durable, and nothing visible.
type Cache struct{ writer *Writer }

// NewCache touches nothing.
func NewCache(options Options) *Cache { return &Cache{newWriter(options)} }

// Write is that of a sink.Writer.
func (c *Cache) Write(ctx context.Context, payload sink.Payload) error {
	return c.writer.Write(ctx, payload)
}

// Due reports whether Flush would return a complete part.
func (c *Cache) Due() bool { return c.writer.Due() }

// Flush puts all records into their files, and returns the parts in the order in which they began.
func (c *Cache) Flush() ([]*Part, error) {
	c.writer.completeOldParts()
	if err := c.writer.emptyBuffer(); err != nil {
		return nil, err
	}
	return slices.Clone(c.writer.parts), c.writer.closeFiles()
}

// GrownPath is where a part grows.
func (c *Cache) GrownPath(p *Part) string { return c.writer.hiddenPath(p) }

// Finish returns the path of a complete part as readers are to see it. It may be called for several parts at once.
func (c *Cache) Finish(p *Part) (string, error) {
	if p.Finish == "" {
		return c.writer.hiddenPath(p), nil
	}
	return c.writer.finishedPath(p), c.writer.convert(p)
}

// Remove ends the complete parts that have been delivered.
func (c *Cache) Remove(delivered []*Part) (err error) {
	gone := map[*Part]bool{}
	for _, p := range delivered {
		gone[p] = true
		for _, path := range []string{c.writer.hiddenPath(p), c.writer.finishedPath(p)} {
			if failure := os.Remove(path); !errors.Is(failure, fs.ErrNotExist) {
				err = errors.Join(err, failure)
			}
		}
	}
	c.writer.forget(func(p *Part) bool { return gone[p] })
	return err
}

// Restore keeps only these parts, cuts them back to their sizes, and completes them. Their files must be there.
func (c *Cache) Restore(parts []*Part) error {
	for _, p := range parts {
		p.Complete = false // a complete one with no file would count as published
	}
	return c.writer.restore(parts)
}

// Close leaves the files.
func (c *Cache) Close() error { return c.writer.Close() }
