package mysql

import (
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/cascade"
	"github.com/plainrow/plainrow/internal/source/mysql/gtid"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// checkpoint implements source.Checkpoint. Its JSON is the stored position.
type checkpoint struct {
	position
	GTIDs     *string                   `json:"gtids,omitempty"`
	Pending   map[schema.Name]*progress `json:"snapshots,omitempty"`
	Temporary temporaryTables           `json:"temporary_tables,omitempty"`
	IndexMark *cascade.Mark             `json:"cascade_index,omitempty"`
	schemas   source.Schemas
	// index is set with IndexMark.
	index *cascade.Index
}

func (c *checkpoint) Save() (source.Saved, error) {
	if c.index != nil {
		if err := c.index.Sync(); err != nil {
			return source.Saved{}, err
		}
	}
	return source.Save(c, c.schemas)
}

// Stored has nothing to tell the server, which keeps its log by age.
func (c *checkpoint) Stored() {
	if c.index != nil {
		c.index.Trim(*c.IndexMark)
	}
}

func newCheckpoint(log *logReader, tables *tables) *checkpoint {
	c := &checkpoint{
		position:  log.at,
		Temporary: log.temporary,
		Pending:   tables.pending.Freeze(),
		schemas:   tables.freeze(),
	}
	if log.gtids != nil {
		c.GTIDs = new(log.gtids.String())
	}
	return c
}

// restoreCheckpoint is the inverse of newCheckpoint. GTIDs are of no use on the other kind of server.
func restoreCheckpoint(saved *source.Saved, log *logReader, tables *tables) (err error) {
	var c checkpoint
	tables.reset()
	if err := saved.Load(&c, &tables.known); err != nil {
		return err
	}
	tables.pending.Restore(c.Pending)
	tables.indexMark = c.IndexMark
	log.at, log.temporary = c.position, c.Temporary

	isMariaDB := log.session.server.MariaDB
	wasMariaDB := strings.HasPrefix(c.Server, "server_id")
	if c.GTIDs != nil && wasMariaDB == isMariaDB {
		log.gtids, err = gtid.Parse(*c.GTIDs, isMariaDB)
	}
	return err
}
