package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/base/digits"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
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
		return filePosition{}, fmt.Errorf("the position %q is not a file and an offset, "+
			"such as binlog.000002:1534", text)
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
	byFile := cmp.Or(len(p.File)-len(other.File), strings.Compare(p.File, other.File))
	return byFile > 0 || byFile == 0 && p.Offset >= other.Offset
}

func (p filePosition) fileStart() filePosition { return filePosition{p.File, binlog.FirstOffset} }

// isWithin takes the end of each file.
func (p filePosition) isWithin(files []filePosition) bool {
	holdsIt := func(end filePosition) bool { return end.File == p.File && end.Offset >= p.Offset }
	return slices.ContainsFunc(files, holdsIt)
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
