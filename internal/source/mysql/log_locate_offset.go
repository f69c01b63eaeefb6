package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/gtid"
)

// locateOffset finds the first transaction that a Debezium connector may not have delivered whole.
//
// The offset's file and position are exact, but only on the server that the connector has read. Its GTIDs hold on
// any server, but a connector that began with none lists only those that it has seen, the unfinished one included.
// So the file counts if the GTIDs there agree with the offset's, and else the GTIDs do.
func locateOffset(ctx context.Context, log *logReader, files []filePosition, start source.Start) (filePosition, error) {
	offset, err := start.DebeziumOffset()
	if err != nil {
		return filePosition{}, err
	}
	if offset.File == "" {
		return filePosition{}, errors.New(
			"--start debezium: the offset has no file, so it is not of a connector for MySQL or MariaDB")
	}
	at := filePosition{offset.File, offset.Pos}
	place, err := inspectPlace(ctx, log, files, at)
	if err != nil {
		return at, err
	}

	server := log.session.server
	if offset.GTIDs != "" && server.hasGTIDs() {
		delivered, err := parseGivenGTIDs(offset.GTIDs, server.MariaDB)
		if err != nil {
			return at, err
		}
		if place == nil || !place.agreesWith(delivered) {
			return locateGTIDs(ctx, log, offset.GTIDs)
		}
	}
	if place == nil {
		return at, fmt.Errorf("the offset's position %s is purged or not of this server, "+
			"whose log runs from %s to %s; use --start initial", at, files[0].fileStart(), files[len(files)-1])
	}
	return place.resume, nil
}

// offsetPlace is what the log has around a position between two events.
type offsetPlace struct {
	// resume is the start of the transaction that the position lies in, or else the position itself.
	resume filePosition
	// begun is all transactions that begin before the position. last is the latest two of them in its file.
	begun *gtid.Set
	last  [2]gtid.ID
	// unfinished says that the position lies in the latest.
	unfinished bool
}

// agreesWith reports whether the set ends where resume is, or with the transaction there.
func (p *offsetPlace) agreesWith(delivered *gtid.Set) bool {
	isDelivered := func(id gtid.ID) bool { return id.Number != 0 && delivered.Has(id) }
	return p.begun.Contains(delivered) && (isDelivered(p.last[1]) || p.unfinished && isDelivered(p.last[0]))
}

// inspectPlace returns nil if no event of this server's log begins or ends at the position.
func inspectPlace(ctx context.Context, log *logReader, files []filePosition, at filePosition) (*offsetPlace, error) {
	if !at.isWithin(files) {
		return nil, nil
	}
	file := files[slices.IndexFunc(files, func(end filePosition) bool { return end.File == at.File })]
	begun, err := gtidsBeforeFile(ctx, log, file)
	if err != nil {
		return nil, err
	}
	place := &offsetPlace{resume: at, begun: begun}
	isBetweenEvents := at == at.fileStart()
	var transaction filePosition
	visit := func(e *binlog.Event, stream *binlog.Stream, start filePosition) (bool, error) {
		end := streamPosition(stream)
		isBetweenEvents = isBetweenEvents || end == at
		switch {
		case e.Type.BeginsTransaction() && start.reached(at):
			return false, nil
		case e.Type.BeginsTransaction():
			begin, err := binlog.ParseBegin(e)
			place.begun.Add(begin.ID)
			place.last, transaction = [2]gtid.ID{place.last[1], begin.ID}, start
			return true, err
		case mayEndTransaction(e.Type) && !at.reached(end):
			place.resume = transaction
			place.unfinished = true
			return false, nil
		}
		return true, nil
	}
	if err := log.scan(ctx, file.fileStart(), file, visit); err != nil || !isBetweenEvents {
		return nil, err
	}
	return place, nil
}

// mayEndTransaction holds for the last event of every transaction, and for none between two.
func mayEndTransaction(t binlog.Type) bool {
	return t.IsQuery() || t == binlog.XID || t == binlog.XAPrepare
}
