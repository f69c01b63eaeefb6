package mysql

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/plainrow/plainrow/internal/base/socket"
	"github.com/plainrow/plainrow/internal/external/mysql/wire"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/gtid"
)

// A stored position is resumed by its file and offset on the server that it came from, and by its GTIDs on another.

// chooseResume fails if neither way would give exactly the transactions that are still due.
func (l *logReader) chooseResume() (byGTID bool, err error) {
	files, err := l.session.logFiles()
	if err != nil {
		return false, err
	}
	server := l.session.server
	sameServer := l.at.Server == server.identity
	canUseGTIDs := l.gtids != nil && l.gtids.String() != "" && server.hasGTIDs()
	switch {
	case !sameServer && !canUseGTIDs:
		return false, source.Unusable("the position %s is from another server (%s; this is %s), "+
			"and there are no GTIDs to carry it over", l.at.filePosition, l.at.Server, server.identity)
	case !sameServer, l.at.ByGTID && canUseGTIDs:
		return true, l.checkGTIDs()
	case l.at.isWithin(files) && !l.at.ByGTID:
		return false, nil
	case l.at.reached(filePosition{files[0].File, 0}):
		return false, source.Unusable("the server's log ends before the position %s: "+
			"it was reset, or lost its end in a crash", l.at.filePosition)
	case canUseGTIDs:
		return true, l.checkGTIDs()
	}
	return false, purgedError(l.at.filePosition)
}

func purgedError(at filePosition) error {
	return source.Unusable("the log from %s on is purged, so changes are missing", at)
}

func (l *logReader) checkGTIDs() error {
	server := l.session.server
	variable := "gtid_executed"
	if server.MariaDB {
		variable = "gtid_binlog_pos"
	}
	executed, err := l.session.gtidVariable(variable)
	if err != nil {
		return err
	}
	if !executed.Contains(l.gtids) {
		err := source.Unusable("this server (%s) lacks transactions that were already delivered (%s): "+
			"it is another server, or a replica that is behind", server.identity, l.gtids)
		if !l.lostSince.IsZero() && time.Since(l.lostSince) < 2*l.options.Timeout {
			return socket.Lost(err) // a replica that was just promoted may still catch up
		}
		return err
	}
	if server.MariaDB {
		return nil // it refuses a purged position by itself
	}
	purged, err := l.session.gtidVariable("gtid_purged")
	if err != nil {
		return err
	}
	if !l.gtids.Contains(purged) {
		return purgedError(l.at.filePosition)
	}
	return nil
}

// replicaID chooses the server id under which we read, and keeps it in the position.
func (l *logReader) replicaID() uint32 {
	if l.visiting {
		return 0 // any other could take over from a run
	}
	// A successor may have taken this id while the connection was lost, and the server would turn it away.
	if !l.lostSince.IsZero() {
		l.at.ReplicaID = 0
	}
	const lowest = 1 << 24 // far from the small numbers that people give to replicas
	l.at.ReplicaID = cmp.Or(l.session.config.ServerID, l.at.ReplicaID, lowest+rand.Uint32N(1<<31-lowest))
	return l.at.ReplicaID
}

func (l *logReader) dumpByFile() error {
	if err := dumpFrom(l.conn, l.stream, l.replicaID(), l.at.filePosition); err != nil {
		return err
	}
	if l.at.FileCreated != 0 && l.at.FileCreated != l.stream.FileCreated {
		return source.Unusable("%s is not the file that was read before: "+
			"the log was reset, or this is another server", l.at.File)
	}
	l.at.filePosition, l.at.FileCreated = streamPosition(l.stream), l.stream.FileCreated
	return nil
}

func (l *logReader) dumpByGTID() error {
	server := l.session.server
	end, err := l.session.logEnd()
	if err != nil {
		return err
	}
	l.byGTIDUntil = end
	if err := dumpAllBut(l.conn, l.gtids, server.MariaDB, l.replicaID()); err != nil {
		return err
	}
	if err := skipTo(l.stream, 0); err != nil {
		return err
	}
	if l.at.Server != server.identity {
		l.options.Log.Info("following another server by GTID", "server", server.identity)
	}
	l.at = position{
		filePosition: streamPosition(l.stream),
		Server:       server.identity,
		FileCreated:  l.stream.FileCreated,
		ByGTID:       true,
		ReplicaID:    l.at.ReplicaID,
	}
	return nil
}

func dumpAllBut(conn *wire.Conn, delivered *gtid.Set, mariaDB bool, replicaID uint32) error {
	if !mariaDB {
		return conn.DumpGTID(replicaID, delivered.Encode())
	}
	if _, err := conn.Query("SET @slave_connect_state = '" + delivered.String() + "'"); err != nil {
		return err
	}
	return conn.DumpFile(replicaID, "", binlog.FirstOffset)
}

func (l *logReader) lacksGTIDs() bool { return l.gtids == nil && l.session.server.hasGTIDs() }

// learnGTIDs finds the set of all transactions before the position, if it can.
func (l *logReader) learnGTIDs(ctx context.Context) (err error) {
	if l.session.server.MariaDB {
		l.gtids, err = l.session.gtidsAt(l.at.filePosition)
		return err
	}
	committing, err := l.session.committing()
	if err != nil {
		return err
	}
	executed, err := l.session.gtidVariable("gtid_executed")
	if err != nil {
		return err
	}
	end, err := l.session.logEnd()
	if err != nil {
		return err
	}
	if end == l.at.filePosition && committing == 0 {
		l.gtids = executed
		return nil
	}
	err = l.scanGTIDs(ctx, end)
	if isUnusable(err) {
		// Once GTIDs are on, the server refuses to send the transactions from before. The next file then tells the set.
		return nil
	}
	return err
}

func isUnusable(err error) bool {
	_, unusable := errors.AsType[source.UnusableError](err)
	return unusable
}

// scanGTIDs learns the set from the position's file.
func (l *logReader) scanGTIDs(ctx context.Context, end filePosition) error {
	set, err := l.session.gtidVariable("gtid_purged")
	if err != nil {
		return err
	}
	add := func(e *binlog.Event, _ *binlog.Stream, start filePosition) (bool, error) {
		switch {
		case e.Type == binlog.PreviousGTIDs:
			return true, set.AddEncoded(e.Body)
		case start.reached(l.at.filePosition):
			return false, nil
		case e.Type.BeginsTransaction():
			begin, err := binlog.ParseBegin(e)
			set.Add(begin.ID)
			return true, err
		}
		return true, nil
	}
	if err := l.scan(ctx, l.at.fileStart(), end, add); err != nil {
		return err
	}
	l.gtids = set
	return nil
}

// learnGTIDsAtFileStart reads the event that lists those of all earlier files.
func (l *logReader) learnGTIDsAtFileStart(e *binlog.Event) error {
	set, err := l.session.gtidVariable("gtid_purged")
	if err != nil {
		return err
	}
	if err := set.AddEncoded(e.Body); err != nil {
		return err
	}
	l.gtids = set
	return nil
}

// mendEncryptedPosition corrects a stored offset that counts the event which starts encryption a second time, as
// a state of the first release may. The stored GTIDs are right, and prove that nothing is skipped or repeated.
func (l *logReader) mendEncryptedPosition() error {
	const eventSize, withoutChecksum, wrap = 40, 36, 1 << 32
	server := l.session.server
	if server.variables["encrypt_binlog"] != "ON" || l.gtids == nil || l.at.Server != server.identity {
		return nil
	}
	for _, excess := range []uint64{0, eventSize, withoutChecksum, wrap} {
		if l.at.Offset < excess+binlog.FirstOffset {
			continue
		}
		candidate := filePosition{l.at.File, l.at.Offset - excess}
		set, err := l.session.gtidsAt(candidate)
		if err != nil {
			return err
		}
		if set != nil && set.String() == l.gtids.String() {
			l.at.filePosition = candidate
			return nil
		}
	}
	return nil
}
