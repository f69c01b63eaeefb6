package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/source"
)

// locateOffset returns where to go on in the slot of a Debezium connector.
// An offset inside a transaction holds the end of the one before, so that transaction comes again as a whole.
func (s *slot) locateOffset(start source.Start) (wire.LSN, error) {
	offset, err := start.DebeziumOffset()
	if err != nil {
		return 0, err
	}
	found, err := s.find()
	if err != nil {
		return 0, err
	}
	end, err := s.control.value("SELECT pg_current_wal_insert_lsn()")
	if err != nil {
		return 0, err
	}
	endLSN, err := wire.ParseLSN(end)
	if err != nil {
		return 0, err
	}
	reached := wire.LSN(cmp.Or(offset.CommitLSN, offset.LSN))
	switch {
	case offset.LSN == 0:
		return 0, errors.New("--start debezium: the offset has no lsn, so it is not of a connector for PostgreSQL")
	case found.active:
		return 0, fmt.Errorf("the slot %s is in use; stop the connector, and then take its offset again", s.at.Slot)
	case reached > endLSN:
		return 0, fmt.Errorf("the offset is at %s, past the end of the log at %s, so it is not of this server",
			reached, end)
	case reached < found.confirmed:
		return 0, fmt.Errorf("the offset is at %s, but the slot %s only holds the log from %s on. If that is the "+
			"connector's own slot and nothing else has read it, the connector has delivered all before: use "+
			"--start earliest. If not, changes may be missing: use --start initial",
			reached, s.at.Slot, found.confirmed)
	case offset.CommitLSN == 0:
		return found.confirmed, nil // no transaction has been delivered since the snapshot
	}
	return reached, nil
}

// checkOlderThanSlot refuses tables that may have been published after the slot's first changes. The server judges
// each change by the publication as it was then, and leaves the earlier ones out without a word.
// What is older than the slot's catalog_xmin holds for all changes in the slot.
func (p *publication) checkOlderThanSlot(tables []*listed) error {
	const schemasFrom = 150000
	entries := `SELECT xmin, oid AS publication, NULL::oid AS member FROM pg_publication
		UNION ALL SELECT r.xmin, prpubid, coalesce(pg_partition_root(prrelid), prrelid) FROM pg_publication_rel r`
	if p.control.version >= schemasFrom {
		entries += ` UNION ALL SELECT n.xmin, pnpubid, c.oid
			FROM pg_publication_namespace n JOIN pg_class c ON relnamespace = pnnspid`
	}
	recent, err := p.control.query(`SELECT coalesce(member, 0) FROM (` + entries + `) e
		JOIN pg_publication p ON p.oid = e.publication, pg_replication_slots s
		WHERE pubname = ` + wire.Text(p.name()) + ` AND slot_name = ` + wire.Text(p.at.Slot) + `
		AND age(e.xmin) BETWEEN 0 AND age(s.catalog_xmin)`)
	if err != nil {
		return err
	}
	isRecent := map[string]bool{}
	for _, row := range recent {
		isRecent[row[0]] = true
	}
	const wait = "let the connector run through a minute of changes, and take its offset again"
	if isRecent["0"] {
		return fmt.Errorf("the publication %s may be newer than changes in the slot %s, "+
			"which would then be missing; %s, or use --start initial", p.name(), p.at.Slot, wait)
	}
	var late []string
	for _, t := range tables {
		if isRecent[fmt.Sprint(t.OID)] && !p.options.Resnapshot.Match(t.Schema, t.Table) {
			late = append(late, t.String())
		}
	}
	if late != nil {
		return fmt.Errorf("these tables may have joined the publication %s after changes in the slot %s, "+
			"which would then be missing: %s; give --resnapshot for them, or %s",
			p.name(), p.at.Slot, strings.Join(late, ", "), wait)
	}
	return nil
}
