package postgres

import (
	"fmt"
	"time"

	"github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
)

// origin is what records say about their transaction.
type origin struct {
	at     wire.LSN
	millis int64
	// XID is 0 for what no transaction has caused.
	XID uint32
	// isPartial is change.Origin.Partial.
	isPartial bool
}

func originOf(begin pgoutput.Begin) origin {
	const epochMillis = 946684800e3
	return origin{at: wire.LSN(begin.Commit), millis: begin.Clock/1000 + epochMillis, XID: begin.XID}
}

// originOfRead is for records that come from a query.
func originOfRead(at *position) origin { return origin{at: at.LSN, millis: time.Now().UnixMilli()} }

// transaction is the stream's latest. It is committed before its first message is sent, so its changes go on at once.
//
// It is open from its Begin to its Commit, and stays so if the connection is lost. While it is open, the position is
// before it. A new stream therefore brings it again from its Begin, and the changes that were handled are passed over.
type transaction struct {
	origin origin
	open   bool
	// seen counts its changes on this connection, and handled those on any.
	seen, handled int
}

// begin opens a transaction, or goes back to the start of the one that is open.
func (t *transaction) begin(from origin) error {
	if !t.open {
		*t = transaction{origin: from, open: true}
		return nil
	}
	if from.at != t.origin.at {
		return fmt.Errorf("the server did not go on with the transaction at %s", t.origin.at)
	}
	t.seen = 0
	return nil
}

// admit counts a change, and reports whether it is still to be handled.
func (t *transaction) admit() bool {
	t.seen++
	if t.seen <= t.handled {
		return false
	}
	t.handled++
	return true
}

// atFirstChange reports whether nothing but the change in hand was admitted.
func (t *transaction) atFirstChange() bool { return t.handled <= 1 }

func (t *transaction) commit() { t.open = false }
