package postgres

import (
	"context"
	"errors"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/source"
)

// Standing implements source.Database.
func (*Source) Standing(saved *source.Saved) (source.Standing, error) {
	at, stored, err := restore(saved)
	if err != nil {
		return source.Standing{}, err
	}
	phases := map[pattern.Name]source.Phase{}
	for t := range stored.all() {
		phases[t.forPatterns()] = stored.pending.Phase(t.OID)
	}
	return source.Standing{Position: at.LSN.String(), Phases: phases}, nil
}

// Backlog implements source.Backlogger. It counts the log of all databases, which the slot holds too.
func (s *Source) Backlog(ctx context.Context, saved *source.Saved) (int64, error) {
	at, _, err := restore(saved)
	if err != nil {
		return 0, err
	}
	conn, err := s.dialer.dial(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	rows, err := conn.Query(`SELECT pg_current_wal_flush_lsn() FROM pg_replication_slots
		WHERE wal_status IS DISTINCT FROM 'lost' AND slot_name = ` + wire.Text(at.Slot))
	if err != nil {
		return 0, err
	}
	if len(rows) == 0 {
		return 0, errors.New("the slot " + at.Slot + " is gone or lost")
	}
	end, err := wire.ParseLSN(rows[0][0])
	return int64(max(end, at.LSN) - at.LSN), err
}
