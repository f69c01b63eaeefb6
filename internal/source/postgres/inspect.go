package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/source"
)

// inspector makes the checks of a run, and changes nothing.
type inspector struct {
	config  *Config
	options *source.Options
	server  *server
	tables  *tables
	// replication is nil if the role may not read the log.
	replication *wire.Conn
	system      wire.System
}

// Inspect implements source.Inspector.
func (s *Source) Inspect(ctx context.Context, saved *source.Saved) ([]source.Finding, error) {
	server := newServer(s.dialer, &s.config)
	in := &inspector{config: &s.config, options: &s.options, server: server, tables: newTables()}
	control := in.server.control
	unfit := control.open(ctx)
	defer control.close()
	if control.version == 0 {
		return nil, unfit
	}
	var denied error
	in.replication, in.system, denied = control.dialReplication(ctx)
	defer in.replication.Close()
	access := []source.Finding{
		source.Judge("server", control.serverVersion()+", as "+s.config.Connection.User, nil),
		source.Judge("wal_level", "logical, on a primary", unfit),
		source.Judge("REPLICATION", "granted", denied),
	}
	start, begins, err := in.inspectStart(ctx, saved)
	if err != nil {
		return nil, err
	}
	perTable, err := in.inspectTables(begins, saved != nil)
	if err != nil {
		return nil, err
	}
	retention, err := in.inspectRetention()
	return slices.Concat(access, []source.Finding{start}, perTable, retention), err
}

// inspectStart sets the position, and also reports whether a run would begin with a new one.
func (in *inspector) inspectStart(ctx context.Context, saved *source.Saved) (_ source.Finding, begins bool, err error) {
	at := in.server.at
	if saved != nil {
		if *at, in.tables, err = restore(saved); err != nil {
			return source.Finding{}, false, err
		}
		failure := in.tryResume(ctx)
		if !beginsAgain(in.options, in.tables, failure) {
			start := source.Judge("start", fmt.Sprintf("at %s, in the slot %s", at.LSN, at.Slot), failure)
			if errors.Is(failure, errUnproven) {
				start.Severity = source.Warning
			}
			return start, false, nil
		}
	}
	*at = firstPosition(in.config, in.options)
	return in.inspectSlot(), true, nil
}

var errUnproven = errors.New("the server has not shown in time that its log has the last commit; " +
	"a run will wait for that")

func (in *inspector) tryResume(ctx context.Context) error {
	if err := in.server.at.checkNames(in.config, in.options); err != nil {
		return err
	}
	if in.replication == nil {
		_, err := in.server.slot.find()
		return err
	}
	found, err := in.server.history.checkSlot(in.replication, in.system, true)
	if err != nil {
		return err
	}
	// A run that holds the slot makes this proof itself.
	if !found.active && in.server.at.mustResend(found.confirmed) {
		limited, cancel := context.WithTimeoutCause(ctx, in.options.QueryTimeout(), errUnproven)
		defer cancel()
		in.replication.Timeout = in.server.timeout.longest()
		err := in.server.history.findWitness(limited, in.replication, in.system)
		if err != nil && !wire.HasCode(err, wire.InUse) {
			return err
		}
	}
	return in.server.publication.inspect()
}

func (in *inspector) inspectSlot() source.Finding {
	slot := in.server.at.Slot
	if in.config.Slot != "" {
		_, err := in.server.slot.findGiven()
		if start := in.options.Start; err == nil && start.Mode == source.StartDebezium {
			_, err = in.server.slot.locateOffset(start)
		}
		return source.Judge("slot", slot+" can be read", err)
	}
	free, err := in.server.control.value(`SELECT current_setting('max_replication_slots')::int - count(*)
		FROM pg_replication_slots WHERE slot_name <> ` + wire.Text(slot))
	if err == nil && int32(parseOID(free)) <= 0 {
		err = noFreeSlot(errors.New("all replication slots are in use"))
	}
	return source.Judge("max_replication_slots", free+" are free", err)
}

func (in *inspector) inspectTables(begins, resumed bool) ([]source.Finding, error) {
	selection := in.server.selection
	all, unfit := in.server.publication.listBeforeStart()
	if wire.IsLost(unfit) {
		return nil, unfit
	}
	if unfit != nil {
		return []source.Finding{source.Judge("publication", "", unfit)}, nil
	}
	findings := []source.Finding{
		in.inspectPublication(begins),
		source.Judge("selection", "each pattern matches", selection.checkPatterns(all, in.tables, resumed)),
	}
	for _, t := range selection.selected(all) {
		findings = append(findings, inspectIdentityIndexes(t)...)
	}
	fixes := selection.assumeFixed(all)
	for _, t := range selection.selected(all) {
		if fixes[t] != nil {
			planned := "a run will set its replica identity: " + strings.Join(statementsOf(fixes[t]), "; ")
			findings = append(findings, source.Judge(t.String(), planned, nil))
		}
		if t.partitioned() && in.options.Unlogged.For(t.forPatterns()) == source.UnloggedStop {
			findings = append(findings, source.Finding{
				Severity: source.Warning, Subject: t.String(),
				Message: "is partitioned, and dropping, detaching or truncating a partition with rows " +
					"will stop the run, as will attaching one",
				Fix: "give --unlogged-changes resnapshot to read the table again then, " +
					"or --unlogged-changes ignore to leave the output as it is",
			})
		}
		if flaw := selection.flaw(t); flaw != "" {
			finding := source.Judge(t.String(), "", errors.New(flaw))
			if !begins && !in.options.UntilCaughtUp {
				finding.Severity = source.Warning
				finding.Message = "is held back, since it " + finding.Message
			}
			findings = append(findings, finding)
		}
		if selection.reliesOnFormulas(t) && t.Functions != nil {
			findings = append(findings, source.Finding{
				Severity: source.Warning, Subject: t.String(),
				Message: "its generated values are computed anew for each change, by functions of your own, " +
					"so they are right only if those are really immutable",
				Fix: "give it a key with no generated column",
			})
		}
		for _, column := range selection.lackingColumns(t) {
			findings = append(findings, source.Finding{
				Severity: source.Warning, Subject: t.String() + "." + column,
				Message: "the server does not send this generated column, so the records lack it",
			})
		}
	}
	return findings, nil
}

// inspectIdentityIndexes warns where the index of a replica identity is gone. No primary key takes its place.
func inspectIdentityIndexes(t *listed) (findings []source.Finding) {
	for _, leaf := range t.leaves() {
		if leaf.Identity != identityIndex || leaf.Key != nil {
			continue
		}
		findings = append(findings, source.Finding{
			Severity: source.Warning, Subject: leaf.String(),
			Message: "the index of its replica identity was dropped, " +
				"so its UPDATEs and DELETEs fail while it is published",
			Fix: "if it has a primary key, run: ALTER TABLE " + leaf.quoted() + " REPLICA IDENTITY DEFAULT",
		})
	}
	return findings
}

func (in *inspector) inspectPublication(begins bool) source.Finding {
	if !begins || !in.server.publication.isOwn() {
		return source.Judge("publication", in.server.publication.name(), nil)
	}
	allowed, err := in.server.control.value("SELECT has_database_privilege(current_database(), 'CREATE')")
	if err == nil && allowed != "t" {
		err = mayNotPublish(in.config.Connection)
	}
	return source.Judge("publication", "the role may make one", err)
}

func (in *inspector) inspectRetention() ([]source.Finding, error) {
	rows, err := in.server.control.query(`SHOW max_slot_wal_keep_size;
		SELECT slot_name, greatest(0, pg_current_wal_lsn() - restart_lsn) FROM pg_replication_slots
		WHERE NOT active AND NOT pg_is_in_recovery() AND database = current_database() ORDER BY 1`)
	if err != nil {
		return nil, err
	}
	size := rows[0][0]
	limit := source.Judge("max_slot_wal_keep_size", size+", beyond which a stopped pipeline needs a new snapshot", nil)
	if size == "-1" {
		limit.Severity = source.Warning
		limit.Message = "a slot may hold WAL without limit, so a stopped pipeline can fill the server's disk"
		limit.Fix = in.server.control.service.limitRetention()
	}
	findings := []source.Finding{limit}
	for _, row := range rows[1:] {
		slot := row[0]
		if slot == in.server.at.Slot || !ownName.MatchString(slot) {
			continue
		}
		held, _ := humanize.ParseBytes(row[1])
		findings = append(findings, source.Finding{
			Severity: source.Warning, Subject: slot,
			Message: "the slot of another pipeline is idle, and holds " + humanize.IBytes(held) + " of WAL",
			Fix:     "if that pipeline is gone, remove it with plainrow drop SOURCE --slot " + slot,
		})
	}
	return findings, nil
}
