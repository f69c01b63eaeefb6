package mysql

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/plainrow/plainrow/internal/base/kvstore"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/cascade"
)

const homePrefix = "plainrow-cascades-"

// indexHomes lists the folders in which a pipeline with a state may have its index of cascades, the best first.
func indexHomes(options *source.Options) []string {
	if options.StateDir != "" {
		return []string{filepath.Join(options.StateDir, "cascades")}
	}
	return kvstore.Homes(options.SpillDir, homePrefix+options.Pipeline)
}

// homeOf returns the home that has an index, or else the best.
func homeOf(options *source.Options, mark *cascade.Mark) string {
	homes := indexHomes(options)
	for _, home := range homes {
		if _, err := os.Stat(filepath.Join(home, mark.ID)); err == nil {
			return home
		}
	}
	return homes[0]
}

// newHome returns the home for a new index.
func newHome(options *source.Options) string {
	if options.StateDir != "" {
		return indexHomes(options)[0]
	}
	return kvstore.ChooseHome(options.SpillDir, homePrefix+options.Pipeline)
}

// Drop implements source.Cleaner. A pipeline has nothing on the server, and only its index on this machine.
func (s *Source) Drop(context.Context, string) (removed []string, err error) {
	if s.options.Pipeline == "" {
		return nil, nil
	}
	for _, home := range indexHomes(&s.options) {
		if _, err := os.Stat(home); err != nil {
			continue
		}
		kvstore.RemoveUnused(home)
		if err := os.Remove(home); err != nil {
			return removed, fmt.Errorf("cannot remove the index of cascades: %w; "+
				"stop the pipeline if it still runs", err)
		}
		removed = append(removed, "the index of cascades in "+home)
	}
	return removed, nil
}
