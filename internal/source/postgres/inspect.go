package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// Inspect implements source.Inspector.
func (s *Source) Inspect(ctx context.Context, saved *source.Saved) (findings []source.Finding, err error) {
	r := &reader{Source: s, resumed: saved != nil, tables: newTables(), patience: s.options.Timeout}
	unfit := r.connect(ctx)
	defer r.control.Close()
	if r.version == 0 {
		return nil, unfit
	}
	conn, server, denied := r.dialReplication(ctx)
	if denied == nil {
		defer conn.Close()
	}
	findings = []source.Finding{
		source.Judge("server", r.control.Parameters["server_version"]+", as "+s.config.Connection.User, nil),
		source.Judge("wal_level", "logical, on a primary", unfit), source.Judge("REPLICATION", "granted", denied),
	}
	anew := saved == nil
	if !anew {
		if err := r.restore(saved); err != nil {
			return nil, err
		}
		err := r.tryResume(ctx, conn, server)
		if anew = r.beginsAgain(err); !anew {
			start := source.Judge("start", fmt.Sprintf("at %s, in the slot %s", r.at.LSN, r.at.Slot), err)
			if errors.Is(err, errUnproven) {
				start.Severity = source.Warning
			}
			findings = append(findings, start)
		}
	}
	if anew {
		r.chooseNames()
		findings = append(findings, r.inspectSlot())
	}
	perTable, err := r.inspectTables(anew)
	if err != nil {
		return nil, err
	}
	retention, err := r.inspectRetention()
	return slices.Concat(findings, perTable, retention), err
}

var errUnproven = errors.New("the server has not shown in time that its log has the last commit; " +
	"a run will wait for that")

// tryResume makes the checks of a run. conn is nil if the role may not read the log.
func (r *reader) tryResume(ctx context.Context, conn *wire.Conn, server wire.System) error {
	if err := r.checkNames(); err != nil {
		return err
	}
	if conn == nil {
		_, err := r.findSlot()
		return err
	}
	slot, err := r.checkSlot(conn, server, true)
	if err != nil {
		return err
	}
	// A run that holds the slot makes this proof itself.
	if !slot.active && r.at.mustResend(slot.confirmed) {
		limited, cancel := context.WithTimeoutCause(ctx, r.options.QueryTimeout(), errUnproven)
		defer cancel()
		err := r.findWitness(limited, conn, server)
		if err != nil && !wire.HasCode(err, wire.InUse) {
			return err
		}
	}
	return r.inspectPublication()
}

func (r *reader) inspectSlot() source.Finding {
	if r.config.Slot != "" {
		_, err := r.givenSlotPosition()
		return source.Judge("slot", r.at.Slot+" can be read", err)
	}
	free, err := r.control.Value(`SELECT current_setting('max_replication_slots')::int - count(*) FROM pg_replication_slots WHERE slot_name <> ` + wire.Text(r.at.Slot))
	if err == nil && int32(parseOID(free)) <= 0 {
		err = noFreeSlot(errors.New("all replication slots are in use"))
	}
	return source.Judge("max_replication_slots", free+" are free", err)
}

func (r *reader) inspectTables(anew bool) (findings []source.Finding, err error) {
	all, unfit := r.listForPublication()
	if wire.IsLost(unfit) {
		return nil, unfit
	} else if unfit != nil {
		return []source.Finding{source.Judge("publication", "", unfit)}, nil
	}
	publication := source.Judge("publication", r.at.Publication, nil)
	if anew && r.owns(r.at.Publication) {
		allowed, err := r.control.Value("SELECT has_database_privilege(current_database(), 'CREATE')")
		if err == nil && allowed != "t" {
			err = r.mayNotPublish()
		}
		publication = source.Judge("publication", "the role may make one", err)
	}
	findings = append(findings, publication, source.Judge("selection", "each pattern matches", r.checkPatterns(all)))
	for _, t := range slices.DeleteFunc(all, func(t *listed) bool { return !r.selects(t) }) {
		if flaw := r.flaw(t); flaw != "" {
			finding := source.Judge(t.String(), "", errors.New(flaw))
			if !anew && !r.options.UntilCaughtUp {
				finding.Severity, finding.Message = source.Warning, "is held back, since it "+finding.Message
			}
			findings = append(findings, finding)
		}
		for _, column := range r.unsentColumns(t) {
			findings = append(findings, source.Finding{
				Severity: source.Warning, Subject: t.String() + "." + column, Message: "the server does not send this generated column, so the records lack it",
			})
		}
	}
	return findings, nil
}

func (r *reader) inspectRetention() ([]source.Finding, error) {
	rows, err := r.control.Query(`SHOW max_slot_wal_keep_size; SELECT slot_name, greatest(0, pg_current_wal_lsn() - restart_lsn)
		FROM pg_replication_slots WHERE NOT active AND NOT pg_is_in_recovery() AND database = current_database() ORDER BY 1`)
	if err != nil {
		return nil, err
	}
	limit := source.Judge("max_slot_wal_keep_size", rows[0][0]+", beyond which a stopped pipeline needs a new snapshot", nil)
	if rows[0][0] == "-1" {
		limit.Severity, limit.Message = source.Warning, "a slot may hold WAL without limit, so a stopped pipeline can fill the server's disk"
		limit.Fix = r.service.limitRetention()
	}
	findings := []source.Finding{limit}
	for _, row := range rows[1:] {
		if held, _ := humanize.ParseBytes(row[1]); row[0] != r.at.Slot && ownName.MatchString(row[0]) {
			findings = append(findings, source.Finding{
				Severity: source.Warning, Subject: row[0], Message: "the slot of another pipeline is idle, and holds " + humanize.IBytes(held) + " of WAL",
				Fix: "if that pipeline is gone, remove it with plainrow drop SOURCE --slot " + row[0],
			})
		}
	}
	return findings, nil
}

// Mark implements source.Marker. Unlike logEnd, it writes nothing to the log.
func (s *Source) Mark(ctx context.Context, schema, table string) (func(*source.Saved) (bool, error), error) {
	conn, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	const flushed = "SELECT pg_current_wal_flush_lsn(), pg_current_wal_insert_lsn()"
	rows, err := conn.Query(flushed)
	if err == nil && rows[0][0] != rows[0][1] {
		// An asynchronous commit is seen before it is flushed, by up to three times wal_writer_delay.
		if err = source.Sleep(ctx, 700*time.Millisecond); err == nil {
			rows, err = conn.Query(flushed)
		}
	}
	if err != nil {
		return nil, err
	}
	end, err := wire.ParseLSN(rows[0][0])
	return func(saved *source.Saved) (bool, error) {
		stored := new(reader)
		err := stored.restore(saved)
		for oid, t := range stored.tables.known.Captured {
			if t.name == (name{schema, table}) {
				return stored.at.LSN >= end && stored.tables.pending[oid] == nil, err
			}
		}
		return false, err
	}, err
}
