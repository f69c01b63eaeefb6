package mysql

import (
	"errors"
	"fmt"
	"os"

	"github.com/plainrow/plainrow/internal/base/kvstore"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/cascade"
)

// cascadeIndex is a run's hold on its index. There is none until a table needs it.
type cascadeIndex struct {
	options *source.Options
	// home is the folder in which store has one of its own.
	home  string
	store *cascade.Index
}

// resume opens the index that a stored position names. It reports false if the tables must be loaded anew.
func (x *cascadeIndex) resume(mark *cascade.Mark, indexed knownCascades) (kept bool) {
	if mark == nil {
		return false
	}
	x.home = homeOf(x.options, mark)
	var live []uint32
	for _, table := range indexed.Indexed {
		live = append(live, table.Generation)
	}
	if live == nil {
		kvstore.RemoveUnused(x.home)
		return false
	}
	store, err := cascade.Open(x.home, *mark, live)
	if err != nil {
		x.options.Log.Warn("the index of cascades is lost, so it is built again",
			"path", x.home, "cause", err.Error())
		return false
	}
	x.store = store
	return true
}

// get makes the index if there is none.
func (x *cascadeIndex) get() (_ *cascade.Index, err error) {
	if x.store != nil {
		return x.store, nil
	}
	if x.options.Stateless {
		x.home, err = os.MkdirTemp(x.options.SpillDir, "plainrow-cascades-")
	} else {
		x.home = newHome(x.options)
	}
	if err == nil {
		x.store, err = cascade.Create(x.home)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make the index of cascades: %w", err)
	}
	return x.store, nil
}

// retire does nothing before the index is open, which sweeps such generations away.
func (x *cascadeIndex) retire(generation uint32) {
	if x.store != nil {
		x.store.Retire(generation)
	}
}

// tie makes a checkpoint name the present state of the index.
func (x *cascadeIndex) tie(c *checkpoint) error {
	if x.store == nil {
		return nil
	}
	mark, err := x.store.Mark()
	c.IndexMark, c.index = &mark, x.store
	return err
}

func (x *cascadeIndex) close() error {
	if x.store == nil {
		return nil
	}
	err := x.store.Close()
	if x.options.Stateless {
		err = errors.Join(err, os.RemoveAll(x.home))
	}
	return err
}
