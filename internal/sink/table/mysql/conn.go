package mysql

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/plainrow/plainrow/internal/external/mysql/wire"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// conn is a database.Conn.
type conn struct {
	*link
	*dialect
	server  *server
	session int64
	// packetLimit is the size of the longest statement that the server takes.
	packetLimit int
	// loadsFiles says that the server allows LOAD DATA LOCAL.
	loadsFiles   bool
	holdsLayouts bool
	hasRights    bool
	definitions  map[database.Name]*definition
	// buffer is reused for statements and loads.
	buffer []byte
}

func newConn(s *server, l *link) *conn {
	return &conn{link: l, server: s, definitions: map[database.Name]*definition{}}
}

func (c *conn) Commit(ctx context.Context) error { return c.endTransaction(ctx, "COMMIT") }

func (c *conn) Rollback(ctx context.Context) error { return c.endTransaction(ctx, "ROLLBACK") }

func (c *conn) endTransaction(ctx context.Context, statement string) error {
	if c.holdsLayouts {
		statement += "; DO RELEASE_LOCK(" + c.layoutsLock() + ")"
	}
	if err := c.exec(ctx, statement); err != nil {
		return err
	}
	c.holdsLayouts = false
	return nil
}

func (c *conn) Session() int64 { return c.session }

// lockName is a literal within the server's limit of 64 characters. Locks belong to the server, not to a database.
func lockName(kind, name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("'plainrow %s %x'", kind, sum[:20])
}

func (c *conn) layoutsLock() string { return lockName("layouts", c.database) }

func (c *conn) Claim(ctx context.Context, pipeline string) error {
	return database.ClaimByLock(ctx, c, c.database, pipeline)
}

func (c *conn) IsClaimed(ctx context.Context, pipeline string) (bool, error) {
	return database.IsClaimedByLock(ctx, c, c.database, pipeline)
}

func (c *conn) TryLock(ctx context.Context, name string) (bool, error) {
	taken, err := c.number(ctx, "SELECT GET_LOCK("+lockName("lock", name)+", 0)")
	return taken == 1, err
}

func (c *conn) Holder(ctx context.Context, name string) (int64, error) {
	return c.number(ctx, "SELECT IS_USED_LOCK("+lockName("lock", name)+")")
}

func (c *conn) End(ctx context.Context, session int64) error {
	err := c.exec(ctx, fmt.Sprint("KILL CONNECTION ", session))
	if wire.HasCode(err, noSuchSession) {
		return nil
	}
	return err
}

// IsWorking sees only the sessions of the same user, unless that has the right PROCESS.
// LOAD DATA has one state whatever it waits for, so it counts as working. net_read_timeout ends one with no client.
func (c *conn) IsWorking(ctx context.Context, session int64) (bool, error) {
	const query = "SELECT 1 FROM information_schema.processlist WHERE id = %d AND command <> 'Sleep'" +
		" AND COALESCE(state, '') NOT IN ('Receiving from client', 'Reading from net')"
	return c.exists(ctx, fmt.Sprintf(query, session))
}

// LockLayouts gives up after a while, since the server cannot see a deadlock between this lock and those of rows.
func (c *conn) LockLayouts(ctx context.Context) error {
	if c.holdsLayouts {
		return nil
	}
	taken, err := c.number(ctx, fmt.Sprintf("SELECT GET_LOCK(%s, %d)", c.layoutsLock(), lockWaitSeconds))
	if err != nil {
		return err
	}
	if taken != 1 {
		return fmt.Errorf("%w: another pipeline is changing a table's definition", database.ErrBusy)
	}
	c.holdsLayouts = true
	return nil
}
