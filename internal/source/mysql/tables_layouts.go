package mysql

import (
	"fmt"
	"hash/maphash"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// loggedTable is one distinct table map. Table ids are reused, so it is found by its content.
type loggedTable struct {
	name    schema.Name
	content string
	// matches says that the patterns take its name.
	matches bool
	// id is the one under which the log had it last.
	id       uint64
	compared compared

	// image was made while the table's definition was madeFor.
	image   *row.Image
	madeFor *schema.Table
	// describesItself says that image rests on the table map's own metadata.
	describesItself bool

	// These hold for the transaction that is being committed.
	emits    bool
	progress *progress
}

// namedLayouts is what is cached under a table's name.
type namedLayouts struct {
	// last is for the definition that was asked for last.
	last *row.Layout
	// columnless is the table of a truncate.
	columnless *change.Table
	// notOnServer says that the log has rows under this name, but the server knows no such table.
	notOnServer bool
}

// mostCachedLayouts keeps endless DDL from growing the caches without bound.
const mostCachedLayouts = 1 << 15

// layoutCache holds what is derived from table maps and definitions. All of it can be made again.
type layoutCache struct {
	session   *session
	selection *selection

	// logged is by a hash of the content, so that looking for one copies nothing.
	logged *simplelru.LRU[uint64, *loggedTable]
	seed   maphash.Seed
	byName *simplelru.LRU[schema.Name, *namedLayouts]
}

func newLayoutCache(session *session, selection *selection) *layoutCache {
	// Only a size below 1 is refused.
	logged, _ := simplelru.NewLRU[uint64, *loggedTable](mostCachedLayouts, nil)
	byName, _ := simplelru.NewLRU[schema.Name, *namedLayouts](mostCachedLayouts, nil)
	seed := maphash.MakeSeed()
	return &layoutCache{session: session, selection: selection, logged: logged, seed: seed, byName: byName}
}

func (c *layoutCache) loggedTable(content []byte) (*loggedTable, error) {
	hash := maphash.Bytes(c.seed, content)
	if cached, found := c.logged.Get(hash); found && cached.content == string(content) {
		return cached, nil
	}
	database, name, err := binlog.TableName(content)
	if err != nil {
		return nil, fmt.Errorf("cannot read a table map: %w", err)
	}
	table := &loggedTable{name: c.session.server.Name(database, name), content: string(content)}
	table.matches = c.selection.matches(table.name)
	c.logged.Add(hash, table)
	return table, nil
}

func (c *layoutCache) named(name schema.Name) *namedLayouts {
	cached, found := c.byName.Get(name)
	if !found {
		cached = &namedLayouts{}
		c.byName.Add(name, cached)
	}
	return cached
}

// layout may ask the server for character sets.
func (c *layoutCache) layout(name schema.Name, definition *schema.Table) (*row.Layout, error) {
	cached := c.named(name)
	if cached.last != nil && cached.last.Definition == definition {
		return cached.last, nil
	}
	layout, err := row.NewLayout(name, definition, c.session.lookups)
	if err != nil {
		return nil, err
	}
	cached.last = layout
	return layout, nil
}

func (c *layoutCache) columnless(name schema.Name) *change.Table {
	cached := c.named(name)
	if cached.columnless == nil {
		cached.columnless = row.TableOf(c.session.lookups.System(), name, nil)
	}
	return cached.columnless
}

func (c *layoutCache) forget(name schema.Name) {
	c.forgetLogged(func(table *loggedTable) bool { return table.name == name })
	c.byName.Remove(name)
	c.session.lookups.forgetLabels(name)
}

func (c *layoutCache) forgetLogged(unwanted func(*loggedTable) bool) {
	for _, table := range c.logged.Values() {
		if unwanted(table) {
			c.logged.Remove(maphash.String(c.seed, table.content))
		}
	}
}
