package mysql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/base/socket"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/gtid"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
)

func (r *reader) dialLog(ctx context.Context) (*wire.Conn, error) {
	conn, err := r.dialSame(ctx)
	if err != nil {
		return nil, err
	}
	// NONE only says that the first event has no checksum. Capability 4 asks MariaDB for its own GTID events.
	_, err = conn.Query(fmt.Sprintf(`SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE',
		@master_heartbeat_period = %d, @source_heartbeat_period = %[1]d, @mariadb_slave_capability = 4`,
		min(time.Second, r.options.Timeout/4).Nanoseconds()))
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// dumpFrom leaves the stream at from. An offset past 4 GB cannot be asked for, so the file is read up to it.
func dumpFrom(conn *wire.Conn, stream *binlog.Stream, replicaID uint32, from filePosition) error {
	offset := uint32(from.Offset)
	if from.Offset > math.MaxUint32 {
		offset = binlog.FirstOffset
	}
	err := conn.DumpFile(replicaID, from.File, offset)
	for err == nil && (stream.FileCreated == 0 || stream.Offset < from.Offset) {
		_, err = stream.Next()
	}
	return err
}

func streamPosition(s *binlog.Stream) filePosition { return filePosition{s.File, s.Offset} }

// scanLog shows visit the events between two positions, with the start of each, until it returns false.
func (r *reader) scanLog(ctx context.Context, from, until filePosition, visit func(*binlog.Event, *binlog.Stream, filePosition) (bool, error)) error {
	if from.reached(until) {
		return nil
	}
	conn, err := r.dialLog(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	stream := binlog.NewStream(conn)
	defer stream.Close()
	err = dumpFrom(conn, stream, 0, from)
	for more := true; more && err == nil && !streamPosition(stream).reached(until); {
		at := streamPosition(stream)
		var e *binlog.Event
		if e, err = stream.Next(); err == nil {
			more, err = visit(e, stream, at)
		}
	}
	if errors.Is(err, io.EOF) {
		// A server that shuts down ends the stream in the same way as one that has no more.
		_, err = r.logEnd()
	}
	return r.explainLogError(err)
}

func (r *reader) explainLogError(err error) error {
	switch {
	case errors.Is(err, io.EOF):
		return socket.Lost(errors.New("the server ended the log stream"))
	case wire.HasCode(err, wire.PrivilegeNeeded, wire.LoginDenied):
		return r.server.lacks("REPLICATION SLAVE", "*.*", errors.New("the user may not read the log"))
	case wire.HasCode(err, wire.ServerIDInUse), wire.HasCode(err, wire.CannotSendLog) && strings.Contains(err.Error(), "same server_"):
		return fmt.Errorf("another reader of the log has taken over the server id %d; give each its own --server-id, and never copy a state", r.at.ReplicaID)
	case wire.HasCode(err, wire.CannotSendLog):
		return source.Unusable("the server cannot send its log from %s, which may be purged or not the start of a transaction: %v", r.at.filePosition, err)
	}
	return err
}

// openLog starts the stream at the reader's position, once that is shown to be of this server.
func (r *reader) openLog(ctx context.Context) error {
	byGTID, err := r.chooseResume()
	if err != nil {
		return err
	}
	if r.gtids == nil && r.server.hasGTIDs() {
		if err := r.learnGTIDs(ctx); err != nil {
			return err
		}
	}
	r.dump.Close()
	if r.dump, err = r.dialLog(ctx); err != nil {
		return err
	}
	r.stream = binlog.NewStream(r.dump)
	r.assembler = assembler{reader: r}
	if byGTID {
		return r.explainLogError(r.dumpByGTID())
	}
	if err := dumpFrom(r.dump, r.stream, r.replicaID(), r.at.filePosition); err != nil {
		return r.explainLogError(err)
	}
	if r.at.FileCreated != 0 && r.at.FileCreated != r.stream.FileCreated {
		return source.Unusable("%s is not the file that was read before: the log was reset, or this is another server", r.at.File)
	}
	r.at.filePosition, r.at.FileCreated = streamPosition(r.stream), r.stream.FileCreated
	return nil
}

func (r *reader) chooseResume() (byGTID bool, err error) {
	files, err := r.logFiles()
	if err != nil {
		return false, err
	}
	sameServer := r.at.Server == r.server.identity
	canUseGTIDs := r.gtids != nil && r.gtids.String() != "" && r.server.hasGTIDs()
	i := slices.IndexFunc(files, func(f filePosition) bool { return f.File == r.at.File })
	switch {
	case !sameServer && !canUseGTIDs:
		return false, source.Unusable("the position %s is from another server (%s; this is %s), and there are no GTIDs to carry it over",
			r.at.filePosition, r.at.Server, r.server.identity)
	case !sameServer, r.at.ByGTID && canUseGTIDs:
		return true, r.checkGTIDs()
	case i >= 0 && files[i].Offset >= r.at.Offset && !r.at.ByGTID:
		return false, nil
	case r.at.reached(filePosition{files[0].File, 0}):
		return false, source.Unusable("the server's log ends before the position %s: it was reset, or lost its end in a crash", r.at.filePosition)
	case canUseGTIDs:
		return true, r.checkGTIDs()
	}
	return false, r.purged()
}

func (r *reader) purged() error {
	return source.Unusable("the log from %s on is purged, so changes are missing", r.at.filePosition)
}

func (r *reader) gtidVariable(name string) (*gtid.Set, error) {
	text, err := r.control.Value("SELECT @@GLOBAL." + name)
	if err != nil {
		return nil, err
	}
	return gtid.Parse(text, r.server.MariaDB)
}

func (r *reader) checkGTIDs() error {
	variable := "gtid_executed"
	if r.server.MariaDB {
		variable = "gtid_binlog_pos"
	}
	executed, err := r.gtidVariable(variable)
	if err != nil {
		return err
	}
	if !executed.Contains(r.gtids) {
		err := source.Unusable("this server (%s) lacks transactions that were already delivered (%s): it is another server, or a replica that is behind", r.server.identity, r.gtids)
		if r.connected && time.Since(r.lostSince) < 2*r.options.Timeout {
			return socket.Lost(err) // a replica that was just promoted may still catch up
		}
		return err
	}
	if r.server.MariaDB {
		return nil // it refuses a purged position by itself
	}
	purged, err := r.gtidVariable("gtid_purged")
	if err == nil && !r.gtids.Contains(purged) {
		return r.purged()
	}
	return err
}

func (r *reader) dumpByGTID() (err error) {
	if r.byGTIDUntil, err = r.logEnd(); err != nil {
		return err
	}
	if !r.server.MariaDB {
		err = r.dump.DumpGTID(r.replicaID(), r.gtids.Encode())
	} else if _, err = r.dump.Query("SET @slave_connect_state = '" + r.gtids.String() + "'"); err == nil {
		err = r.dump.DumpFile(r.replicaID(), "", binlog.FirstOffset)
	}
	for err == nil && r.stream.FileCreated == 0 {
		_, err = r.stream.Next()
	}
	if err != nil {
		return err
	}
	if r.at.Server != r.server.identity {
		r.options.Log.Info("following another server by GTID", "server", r.server.identity)
	}
	r.at = position{streamPosition(r.stream), r.server.identity, r.stream.FileCreated, true, r.at.ReplicaID}
	return nil
}

// learnGTIDs finds the set of all transactions before the reader's position.
func (r *reader) learnGTIDs(ctx context.Context) error {
	if r.server.MariaDB {
		set, err := r.gtidsAt(r.at.filePosition)
		r.gtids = set
		return err
	}
	committing, err := r.committing()
	if err != nil {
		return err
	}
	set, err := r.gtidVariable("gtid_executed")
	if err != nil {
		return err
	}
	if end, err := r.logEnd(); err != nil {
		return err
	} else if end != r.at.filePosition || committing > 0 {
		set, err = r.scanGTIDs(ctx, end)
		// Once GTIDs are on, the server refuses to send the transactions from before. The next file then tells the set.
		if _, refused := errors.AsType[source.UnusableError](err); refused {
			return nil
		} else if err != nil {
			return err
		}
	}
	r.gtids = set
	return nil
}

// gtidsAt asks MariaDB for the transactions before a position. It returns nil if no event starts there.
func (r *reader) gtidsAt(at filePosition) (*gtid.Set, error) {
	const query = "SELECT p, p IS NULL FROM (SELECT BINLOG_GTID_POS(%s, %d) p) t"
	rows, err := r.control.Query(fmt.Sprintf(query, wire.Text(at.File), at.Offset))
	if err != nil || rows[0][1] != "0" {
		return nil, err
	}
	return gtid.Parse(rows[0][0], true)
}

// mendEncryptedPosition corrects a stored offset that counts the event which starts encryption a second time, as
// a state of the first release may. The stored GTIDs are right, and prove that nothing is skipped or repeated.
func (r *reader) mendEncryptedPosition() error {
	const eventSize, withoutChecksum, wrap = 40, 36, 1 << 32
	if r.server.variables["encrypt_binlog"] != "ON" || r.gtids == nil || r.at.Server != r.server.identity {
		return nil
	}
	for _, excess := range []uint64{0, eventSize, withoutChecksum, wrap} {
		if r.at.Offset < excess+binlog.FirstOffset {
			continue
		}
		candidate := filePosition{r.at.File, r.at.Offset - excess}
		set, err := r.gtidsAt(candidate)
		if err != nil {
			return err
		}
		if set != nil && set.String() == r.gtids.String() {
			r.at.filePosition = candidate
			return nil
		}
	}
	return nil
}

// learnGTIDsAtFileStart reads the event that lists those of all earlier files.
func (r *reader) learnGTIDsAtFileStart(e *binlog.Event) error {
	set, err := r.gtidVariable("gtid_purged")
	if err == nil {
		err = set.AddEncoded(e.Body)
	}
	if err == nil {
		r.gtids = set
	}
	return err
}

func (r *reader) scanGTIDs(ctx context.Context, end filePosition) (*gtid.Set, error) {
	set, err := r.gtidVariable("gtid_purged")
	if err != nil {
		return nil, err
	}
	return set, r.scanLog(ctx, filePosition{r.at.File, binlog.FirstOffset}, end, func(e *binlog.Event, _ *binlog.Stream, at filePosition) (bool, error) {
		if e.Type == binlog.PreviousGTIDs {
			return true, set.AddEncoded(e.Body)
		}
		if at.reached(r.at.filePosition) || !e.Type.BeginsTransaction() {
			return !at.reached(r.at.filePosition), nil
		}
		begin, err := binlog.ParseBegin(e)
		if begin.ID.Number != 0 {
			set.Add(begin.ID)
		}
		return true, err
	})
}
