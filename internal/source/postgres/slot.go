package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/source"
)

// failoverFrom is the first version that can copy a slot to its standbys.
const failoverFrom = 170000

// slot is the replication slot that the position names.
type slot struct {
	at      *position
	control *control
	options *source.Options
	timeout *streamTimeout
}

// slotState is what the server says of a slot.
type slotState struct {
	confirmed        wire.LSN
	active, failover bool
}

func (s *slot) isOwn() bool { return owns(s.options, s.at.Slot) }

// find returns a source.UnusableError for a slot that is gone or invalid.
func (s *slot) find() (slotState, error) {
	rows, err := s.control.query(`SELECT confirmed_flush_lsn,
		wal_status = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,
		plugin = 'pgoutput' AND database = current_database(), active, to_jsonb(s) ->> 'failover'
		FROM pg_replication_slots s WHERE slot_name = ` + wire.Text(s.at.Slot))
	if err != nil {
		return slotState{}, err
	}
	if len(rows) == 0 {
		return slotState{}, source.Unusable("the slot %s is gone, so changes may be missing (a restore loses slots, "+
			"so does a failover unless they are synchronized, and Patroni drops those not in its ignore_slots)",
			s.at.Slot)
	}
	confirmed, lost, fits, active, failover := rows[0][0], rows[0][1], rows[0][2], rows[0][3], rows[0][4]
	if fits != "t" {
		return slotState{}, fmt.Errorf("the slot %s is not a pgoutput slot of this database; if only its plugin is "+
			"another, give a copy: SELECT pg_copy_logical_replication_slot(%s, 'plainrow', false, 'pgoutput')",
			s.at.Slot, wire.Text(s.at.Slot))
	}
	if lost == "t" || confirmed == "" {
		return slotState{}, source.Unusable("the slot %s has lost the log that it held", s.at.Slot)
	}
	found := slotState{active: active == "t", failover: failover == "true"}
	found.confirmed, err = wire.ParseLSN(confirmed)
	return found, err
}

// findGiven returns how far an administrator's slot is confirmed.
func (s *slot) findGiven() (wire.LSN, error) {
	found, err := s.find()
	if isUnusable(err) {
		return 0, fmt.Errorf("there is no usable slot %s; leave out --slot, or run: "+
			"SELECT pg_create_logical_replication_slot(%s, 'pgoutput'); after making the publication",
			s.at.Slot, wire.Text(s.at.Slot))
	}
	return found.confirmed, err
}

func isUnusable(err error) bool {
	_, unusable := errors.AsType[source.UnusableError](err)
	return unusable
}

// locate returns where a first run starts in an administrator's slot.
func (s *slot) locate(start source.Start) (wire.LSN, error) {
	confirmed, err := s.findGiven()
	if err != nil {
		return 0, err
	}
	end, err := s.control.logEnd()
	switch {
	case err != nil:
		return 0, err
	case confirmed > end:
		return 0, fmt.Errorf("the slot %s is at %s, past the end of the log, so it would skip changes; "+
			"drop it and make it again", s.at.Slot, confirmed)
	case start.Mode == source.StartEarliest:
		return confirmed, nil
	case start.Mode == source.StartDebezium:
		return s.locateOffset(start)
	case start.Mode != source.StartPosition:
		return end, nil
	}
	wanted, err := wire.ParseLSN(start.Position)
	if err != nil {
		return 0, err
	}
	if wanted < confirmed || wanted > end {
		return 0, fmt.Errorf("the slot %s holds the log from %s to %s, which lacks the position %s",
			s.at.Slot, confirmed, end, wanted)
	}
	return wanted, nil
}

// create returns where the new slot starts. It replaces any that an earlier attempt of this pipeline left.
func (s *slot) create(conn *wire.Conn) (wire.LSN, error) {
	quoted := wire.Identifier(s.at.Slot)
	kind := "TEMPORARY LOGICAL"
	if !s.at.Temporary {
		kind = "LOGICAL"
		_, err := conn.Query("DROP_REPLICATION_SLOT " + quoted)
		if err != nil && !wire.HasCode(err, wire.NoSuchObject) {
			return 0, err
		}
	}
	notice := time.AfterFunc(5*time.Second, func() {
		s.options.Log.Warn("making the slot waits for transactions that were already open to end")
	})
	defer notice.Stop()
	conn.Timeout = 24 * time.Hour
	rows, err := conn.Query("CREATE_REPLICATION_SLOT " + quoted + " " + kind + " pgoutput NOEXPORT_SNAPSHOT")
	if wire.HasCode(err, wire.LimitReached) {
		return 0, noFreeSlot(err)
	}
	if err != nil {
		return 0, err
	}
	if err := s.askForFailover(conn); err != nil {
		return 0, err
	}
	return wire.ParseLSN(rows[0][1])
}

func noFreeSlot(cause error) error {
	return fmt.Errorf("%w; remove an unused one with plainrow drop, "+
		"or raise max_replication_slots and restart the server", cause)
}

// askForFailover lets standbys copy a slot of our own. A server that refuses can still be read.
func (s *slot) askForFailover(conn *wire.Conn) error {
	if s.control.version < failoverFrom || s.at.Temporary || !s.isOwn() {
		return nil
	}
	_, err := conn.Query("ALTER_REPLICATION_SLOT " + wire.Identifier(s.at.Slot) + " (FAILOVER true)")
	if err == nil || wire.IsLost(err) {
		return err
	}
	s.options.Log.Warn("the slot will not outlive a failover", "slot", s.at.Slot, "cause", err)
	return nil
}

// read turns conn into a stream of the transactions that commit from a position on, or else closes it.
func (s *slot) read(ctx context.Context, conn *wire.Conn, from wire.LSN) (*stream, error) {
	if err := conn.StartReplication(s.at.Slot, s.at.Publication, from); err != nil {
		conn.Close()
		return nil, explainStreamError(s.at, err)
	}
	return newStream(ctx, conn, s.options.Timeout), nil
}

func explainStreamError(at *position, err error) error {
	const missingFile = "58P01"
	if wire.HasCode(err, wire.WrongState, wire.NoSuchObject, missingFile) {
		return source.Unusable("the slot %s cannot go on from %s: %v", at.Slot, at.LSN, err)
	}
	return err
}

// awaitRelease gives the server time to notice that a stream has ended.
// If it does not, the next use of the slot says so.
func (s *slot) awaitRelease(ctx context.Context) error {
	deadline := time.Now().Add(s.timeout.current)
	for time.Now().Before(deadline) {
		found, err := s.find()
		if err != nil || !found.active {
			return err
		}
		if err := retry.Sleep(ctx, 5*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
