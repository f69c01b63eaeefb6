package oracle

import (
	"context"
	"errors"
	"time"

	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/miner"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// connections is the sessions for the catalog and for LogMiner. They are opened and closed together.
type connections struct {
	address wire.Address
	options *source.Options
	// queryTimeout is how long a query may be silent. It grows when LogMiner needs longer.
	queryTimeout time.Duration

	catalog catalog
	miner   miner.Miner
}

func newConnections(s *Source) *connections {
	return &connections{address: s.address, options: &s.options, queryTimeout: s.options.QueryTimeout()}
}

func (c *connections) dial(ctx context.Context, purpose wire.Purpose) (*wire.Conn, error) {
	return wire.Dial(ctx, c.address, purpose, c.options.Timeout, c.queryTimeout)
}

// open must be followed by close, even if it fails.
func (c *connections) open(ctx context.Context) (err error) {
	if c.catalog.conn, err = c.dial(ctx, wire.Reading); err != nil {
		return err
	}
	if c.catalog.server, err = askServer(ctx, c.catalog.conn); err != nil {
		return err
	}
	c.miner = miner.Miner{
		InPDB:          c.catalog.server.IsCDB && c.address.PDB == "",
		RedoDictionary: c.address.RedoDictionary,
		SpillDir:       c.options.SpillDir,
	}
	c.miner.Conn, err = c.dial(ctx, wire.Mining)
	return err
}

func (c *connections) close() {
	c.catalog.conn.Close()
	c.miner.Conn.Close()
	c.catalog, c.miner = catalog{}, miner.Miner{}
}

// awaitLogs repeats work for a while if a log is missing, since it may be on its way to the archive.
func (c *connections) awaitLogs(ctx context.Context, work func() error) error {
	const leastAttempts = 4
	began := time.Now()
	backoff := retry.New(50*time.Millisecond, time.Second)
	for attempt := 1; ; attempt++ {
		err := work()
		gap, isGap := errors.AsType[miner.GapError](err)
		mayPass := !gap.Final && (isGap || wire.IsLogTrouble(err))
		timedOut := attempt >= leastAttempts && time.Since(began) > 2*c.options.Timeout
		if !mayPass || timedOut {
			return err
		}
		if attempt == leastAttempts {
			c.options.Log.Warn("waiting for a log", "cause", err)
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}

// checkLogs fails if a log is missing that is needed to go on from a position.
func (c *connections) checkLogs(ctx context.Context, p position) error {
	return c.awaitLogs(ctx, func() error { return c.miner.Check(ctx, p.From, max(p.From, p.SCN)) })
}

// checkResumable fails if the server cannot go on from a stored position.
func (c *connections) checkResumable(ctx context.Context, p position) error {
	if err := p.checkServer(c.catalog.server); err != nil {
		return err
	}
	now, err := c.catalog.currentSCN(ctx)
	if err != nil {
		return err
	}
	if now < p.SCN {
		return source.Unusable("the stored SCN %d is ahead of the database's %d", p.SCN, now)
	}
	return explainLogs(c.checkLogs(ctx, p))
}

func explainLogs(err error) error {
	switch {
	case errors.As(err, new(miner.GapError)), wire.IsLogTrouble(err):
		return source.Unusable("there is a gap in the logs: %v; restore it, or else", err)
	case errors.Is(err, miner.ErrNoDictionary):
		return source.Unusable("%v; leave out dictionary=redo, or else write one with %s and then",
			err, buildDictionary)
	}
	return err
}

// miningFix is the way on from a refusal of LogMiner, if one is known.
func (c *connections) miningFix() string {
	if !c.miner.InPDB {
		return ""
	}
	return "connect to the root's service with ?pdb=" + c.catalog.server.Database +
		", or give the user what mining in a PDB needs: " +
		"EXECUTE DBMS_GOLDENGATE_AUTH.GRANT_ADMIN_PRIVILEGE(" + wire.Text(c.catalog.server.User) + ");"
}
