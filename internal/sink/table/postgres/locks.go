package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"strconv"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// lockKey is the number of an advisory lock. Such locks belong to one database, as a logical log does.
// Processes of different versions meet by these numbers, so they must never change.
func lockKey(name string) string {
	sum := sha256.Sum256([]byte("plainrow " + name))
	return strconv.FormatUint(binary.BigEndian.Uint64(sum[:])>>1, 10)
}

func sessionLockKey(name string) string { return lockKey("session " + name) }

func (c *conn) Session() int64 { return c.pid }

func (c *conn) Claim(ctx context.Context, pipeline string) error {
	return database.ClaimByLock(ctx, c, c.database, pipeline)
}

func (c *conn) IsClaimed(ctx context.Context, pipeline string) (bool, error) {
	return database.IsClaimedByLock(ctx, c, c.database, pipeline)
}

func (c *conn) TryLock(ctx context.Context, name string) (bool, error) {
	return c.isTrue(ctx, once("SELECT pg_try_advisory_lock($1::text::bigint)", sessionLockKey(name)))
}

func (c *conn) Holder(ctx context.Context, name string) (int64, error) {
	const sql = `SELECT pid FROM pg_locks
		WHERE locktype = 'advisory' AND granted AND objsubid = 1
		AND (classid::bigint << 32 | objid::bigint) = $1::text::bigint
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`
	pid, err := c.value(ctx, once(sql, sessionLockKey(name)))
	return int64(number(pid)), err
}

func (c *conn) End(ctx context.Context, session int64) error {
	return c.exec(ctx, once("SELECT pg_terminate_backend($1::text::integer)", strconv.FormatInt(session, 10)))
}

func (c *conn) IsWorking(ctx context.Context, session int64) (bool, error) {
	// The state of another role's session is hidden, but its locks are not.
	const sql = `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE pid = $1::text::integer
			AND state NOT LIKE 'idle%' AND wait_event_type IS DISTINCT FROM 'Client')
		OR EXISTS (SELECT FROM pg_locks WHERE pid = $1::text::integer AND NOT granted)`
	// A transaction would go on seeing the activity that it first saw.
	refresh := once("SELECT pg_stat_clear_snapshot()")
	return c.isTrue(ctx, refresh, once(sql, strconv.FormatInt(session, 10)))
}

func (c *conn) LockLayouts(ctx context.Context) error { return c.exec(ctx, lockUntilEnd("layouts")) }

// lockUntilEnd waits for a lock that lasts as long as the transaction.
func lockUntilEnd(name string) statement {
	return once("SELECT pg_advisory_xact_lock($1::text::bigint)", lockKey(name))
}
