package postgres

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// What plainrow makes on a server ends in its mark and the start of the pipeline's id.
const (
	mark          = "_plainrow_"
	temporaryMark = mark + "tmp_"
	idLength      = 12
)

var (
	notInSlotName = regexp.MustCompile(`[^a-z0-9_]+`)
	ownName       = regexp.MustCompile(`^[a-z0-9_]*` + mark + `(tmp_)?[a-z2-7]{` + strconv.Itoa(idLength) + `}$`)
)

func shortID(pipeline string) string { return strings.ToLower(pipeline[:idLength]) }

func (s *Source) objectName() string {
	const longestName = 63
	suffix := mark + shortID(s.options.Pipeline)
	if s.options.Stateless {
		suffix = temporaryMark + shortID(s.options.Pipeline)
	}
	start := notInSlotName.ReplaceAllString(strings.ToLower(s.options.Name), "_")
	return start[:min(len(start), longestName-len(suffix))] + suffix
}

// owns reports whether this pipeline made a slot or a publication.
func (s *Source) owns(name string) bool {
	return ownName.MatchString(name) && strings.HasSuffix(name, shortID(s.options.Pipeline))
}

// failoverFrom is the first version that can copy a slot to its standbys.
const failoverFrom = 170000

// slotState is what the server says of a slot.
type slotState struct {
	confirmed        wire.LSN
	active, failover bool
}

// findSlot returns a source.UnusableError for a slot that is gone or invalid.
func (r *reader) findSlot() (slot slotState, err error) {
	rows, err := r.control.Query(`SELECT confirmed_flush_lsn,
		wal_status = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,
		plugin = 'pgoutput' AND database = current_database(), active, to_jsonb(s) ->> 'failover'
		FROM pg_replication_slots s WHERE slot_name = ` + wire.Text(r.at.Slot))
	switch {
	case err != nil:
		return slot, err
	case len(rows) == 0:
		return slot, source.Unusable("the slot %s is gone, so changes may be missing (a restore loses slots, "+
			"so does a failover unless they are synchronized, and Patroni drops those not in its ignore_slots)",
			r.at.Slot)
	case rows[0][2] != "t":
		return slot, fmt.Errorf("the slot %s is not a pgoutput slot of this database", r.at.Slot)
	case rows[0][1] == "t" || rows[0][0] == "":
		return slot, source.Unusable("the slot %s has lost the log that it held", r.at.Slot)
	}
	slot = slotState{active: rows[0][3] == "t", failover: rows[0][4] == "true"}
	slot.confirmed, err = wire.ParseLSN(rows[0][0])
	return slot, err
}

// makeSlot replaces any slot that an earlier attempt of this pipeline left.
func (r *reader) makeSlot(conn *wire.Conn) (wire.LSN, error) {
	slot, kind := wire.Identifier(r.at.Slot), "LOGICAL"
	if r.at.Temporary {
		kind = "TEMPORARY LOGICAL"
	} else if _, err := conn.Query("DROP_REPLICATION_SLOT " + slot); err != nil && !wire.HasCode(err, wire.NoSuchObject) {
		return 0, err
	}
	notice := time.AfterFunc(5*time.Second, func() {
		r.options.Log.Warn("making the slot waits for transactions that were already open to end")
	})
	defer notice.Stop()
	conn.Timeout = 24 * time.Hour
	rows, err := conn.Query("CREATE_REPLICATION_SLOT " + slot + " " + kind + " pgoutput NOEXPORT_SNAPSHOT")
	if wire.HasCode(err, wire.LimitReached) {
		return 0, noFreeSlot(err)
	} else if err != nil {
		return 0, err
	}
	if err := r.askForFailover(conn); err != nil {
		return 0, err
	}
	return wire.ParseLSN(rows[0][1])
}

// askForFailover lets standbys copy a slot of our own. A server that refuses can still be read.
func (r *reader) askForFailover(conn *wire.Conn) error {
	if r.version < failoverFrom || r.at.Temporary || !r.owns(r.at.Slot) {
		return nil
	}
	_, err := conn.Query("ALTER_REPLICATION_SLOT " + wire.Identifier(r.at.Slot) + " (FAILOVER true)")
	if err == nil || wire.IsLost(err) {
		return err
	}
	r.options.Log.Warn("the slot will not outlive a failover", "slot", r.at.Slot, "cause", err)
	return nil
}

func noFreeSlot(cause error) error {
	return fmt.Errorf("%w; remove an unused one with plainrow drop, or raise max_replication_slots and restart the server", cause)
}

// reopen goes on from the reader's position, once the server is shown to hold all before it, and the slot all after.
func (r *reader) reopen(ctx context.Context) error {
	conn, server, err := r.dialReplication(ctx)
	if err != nil {
		return err
	}
	slot, err := r.checkSlot(conn, server, false)
	if err == nil && r.at.mustResend(slot.confirmed) {
		if err := r.findWitness(ctx, conn, server); err != nil {
			return err
		}
		conn, _, err = r.dialReplication(ctx)
	}
	if err == nil && !slot.failover {
		err = r.askForFailover(conn)
	}
	if err == nil {
		// Asked last, since an answer on the control connection also shows that the server has not been replaced.
		err = r.inspectPublication()
	}
	if err != nil {
		conn.Close()
		return err
	}
	if r.at.Timeline != 0 && r.at.Timeline != server.Timeline {
		r.options.Log.Info("the server is on a new timeline, which holds all that was delivered",
			"timeline", server.Timeline)
	}
	r.at.LSN = r.at.resumePoint(slot.confirmed)
	r.at.Timeline = server.Timeline
	r.moved = true
	return r.startStream(ctx, conn)
}

// checkSlot makes the checks that need no stream. A slot that a live run reads may be ahead of the state.
func (r *reader) checkSlot(conn *wire.Conn, server wire.System, mayBeLive bool) (slotState, error) {
	if server.ID != r.at.System {
		return slotState{}, source.Unusable("the position %s and its slot are from another server", r.at.LSN)
	}
	slot, err := r.findSlot()
	switch {
	case err != nil:
		return slot, err
	case slot.confirmed <= r.at.LSN:
		return slot, r.at.checkTimeline(conn, server, slot.confirmed)
	case mayBeLive && slot.active:
		return slot, nil
	}
	return slot, source.Unusable("the slot %s is at %s, ahead of the stored position %s: "+
		"something else has read it, or it was made anew", r.at.Slot, slot.confirmed, r.at.LSN)
}

func (r *reader) startStream(ctx context.Context, conn *wire.Conn) error {
	conn.Timeout = r.patience
	if err := conn.StartReplication(r.at.Slot, r.at.Publication, r.at.LSN); err != nil {
		conn.Close()
		return r.explainStreamError(err)
	}
	r.confirmed = new(atomic.Uint64)
	r.relations = map[uint32]*relation{}
	r.stream = newStream(ctx, conn, r.confirmed, r.options.Timeout)
	r.stream.received.Store(uint64(r.at.LSN))
	return nil
}

func (r *reader) explainStreamError(err error) error {
	const missingFile = "58P01"
	if wire.HasCode(err, wire.WrongState, wire.NoSuchObject, missingFile) {
		return source.Unusable("the slot %s cannot go on from %s: %v", r.at.Slot, r.at.LSN, err)
	}
	return err
}

func emitMessage(content string) string {
	return "SELECT pg_logical_emit_message(true, 'plainrow', " + wire.Text(content) + ")"
}

// logEnd returns a position that all earlier commits precede and that the
// stream is sure to reach soon, since a message is committed there.
func (r *reader) logEnd() (wire.LSN, error) {
	text, err := r.control.Value(emitMessage(""))
	if err != nil {
		return 0, err
	}
	return wire.ParseLSN(text)
}
