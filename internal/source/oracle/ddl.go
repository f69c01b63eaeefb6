package oracle

import (
	"fmt"

	"github.com/plainrow/plainrow/internal/source/oracle/miner"
	"github.com/plainrow/plainrow/internal/source/oracle/redo"
)

// applyDDL leaves tables that come and go to the survey.
func (d *delivery) applyDDL(from *miner.Row) error {
	ddl := redo.ParseDDL(from.SQL)
	if len(ddl.Partner) > 0 {
		partner := name{string(from.Owner), ddl.Partner[len(ddl.Partner)-1]}
		if len(ddl.Partner) > 1 {
			partner.owner = ddl.Partner[0]
		}
		if err := d.unlogged(partner, ddl.Cause); err != nil {
			return err
		}
	}
	n, isCaptured := d.surveyor.route(from)
	switch {
	case !isCaptured:
		return nil
	case ddl.Effect == redo.Truncates && d.tables.pending.Get(n).standsBefore(d.end.SCN):
		d.out.addTruncate(n, d.originOf(from))
		return nil
	case d.surveyor.isDeparting(n):
		return nil
	case ddl.Effect == redo.Truncates, ddl.Effect == redo.Replaces:
		d.tables.restartSnapshot(n, d.end.SCN)
	case ddl.Effect == redo.Unlogged:
		if err := d.unlogged(n, ddl.Cause); err != nil {
			return err
		}
	}
	return d.surveyor.redefine(d.ctx, n, redo.ParseAlter(from.SQL))
}

// unlogged acts on a change to a table's rows that the log does not show.
func (d *delivery) unlogged(n name, cause string) error {
	if !d.tables.delivers(n) {
		return nil
	}
	resnapshot, err := d.options.OnUnlogged(n.pattern(), fmt.Sprintf("%s at SCN %d", cause, d.end.SCN))
	if resnapshot {
		d.tables.restartSnapshot(n, d.end.SCN)
	}
	return err
}
