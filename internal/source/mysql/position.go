package mysql

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/base/digits"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/gtid"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// filePosition is a place in one server's log.
type filePosition struct {
	File   string `json:"file"`
	Offset uint64 `json:"offset"`
}

func parseFilePosition(text string) (filePosition, error) {
	at := strings.LastIndex(text, ":")
	offset, err := strconv.ParseUint(text[at+1:], 10, 64)
	if at <= 0 || err != nil || offset < binlog.FirstOffset {
		return filePosition{}, fmt.Errorf("the position %q is not a file and an offset, such as binlog.000002:1534", text)
	}
	return filePosition{text[:at], offset}, nil
}

// CheckPosition reports whether text can be the argument of --start position.
func CheckPosition(text string) error {
	_, err := parseFilePosition(text)
	return err
}

func (p filePosition) appendText(dst []byte) []byte {
	return digits.AppendUint(append(append(dst, p.File...), ':'), p.Offset)
}

func (p filePosition) String() string { return string(p.appendText(nil)) }

// reached reports whether p is at or after other. File names end in a number that grows.
func (p filePosition) reached(other filePosition) bool {
	return cmp.Or(len(p.File)-len(other.File), strings.Compare(p.File, other.File), cmp.Compare(p.Offset, other.Offset)) >= 0
}

// position is the reader's place, with all that is needed to distrust it.
type position struct {
	filePosition
	Server      string `json:"server"`
	FileCreated uint32 `json:"file_created,omitempty"`
	// ByGTID says that the log ahead may hold transactions that were read from another server.
	ByGTID bool `json:"by_gtid,omitempty"`
	// ReplicaID is the server id under which we read.
	ReplicaID uint32 `json:"replica_id"`
}

// place names the position for the ids of columns that are first known there.
func (p position) place() string {
	return fmt.Sprintf("before %s of %s, begun at %d", p.filePosition, p.Server, p.FileCreated)
}

// checkpoint implements source.Checkpoint.
type checkpoint struct {
	position
	GTIDs     *string                   `json:"gtids,omitempty"`
	Pending   map[schema.Name]*progress `json:"snapshots,omitempty"`
	Temporary temporaryTables           `json:"temporary_tables,omitempty"`
	schemas   func() ([]byte, error)
}

func (c *checkpoint) Save() (saved source.Saved, err error) {
	if saved.Position, err = json.Marshal(c); err != nil {
		return saved, err
	}
	saved.Schemas, err = c.schemas()
	return saved, err
}

// Stored has nothing to do: the server keeps its log by age.
func (*checkpoint) Stored() {}

func (r *reader) checkpoint() *checkpoint {
	c := &checkpoint{position: r.at, Temporary: r.temporary}
	c.Pending, c.schemas = r.tables.freeze()
	if r.gtids != nil {
		c.GTIDs = new(r.gtids.String())
	}
	return c
}

func (r *reader) restore(saved *source.Saved) (err error) {
	var c checkpoint
	r.tables = newTables()
	if err := errors.Join(json.Unmarshal(saved.Position, &c), json.Unmarshal(saved.Schemas, &r.tables.known)); err != nil {
		return fmt.Errorf("cannot read the stored position: %w", err)
	}
	r.at, r.temporary = c.position, c.Temporary
	for name, p := range c.Pending {
		r.tables.setProgress(name, p)
	}
	if c.GTIDs != nil && strings.HasPrefix(c.Server, "server_id") == r.server.MariaDB {
		r.gtids, err = gtid.Parse(*c.GTIDs, r.server.MariaDB)
	}
	return err
}

func (r *reader) logEnd() (filePosition, error) {
	rows, err := r.control.Query(r.server.statusQuery())
	if err != nil {
		return filePosition{}, err
	}
	if len(rows) == 0 {
		return filePosition{}, errors.New("the server has stopped writing its binary log")
	}
	return parseFilePosition(rows[0][0] + ":" + rows[0][1])
}

// logFiles returns the end of each file, oldest first.
func (r *reader) logFiles() (files []filePosition, err error) {
	rows, err := r.control.Query("SHOW BINARY LOGS")
	for _, row := range rows {
		size, _ := strconv.ParseUint(row[1], 10, 64) // no size counts as empty
		files = append(files, filePosition{row[0], size})
	}
	if err == nil && len(files) == 0 {
		err = errors.New("the server has no binary log")
	}
	return files, err
}
