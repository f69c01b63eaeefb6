package mysql

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
)

// Inspect implements source.Inspector. It ends with all that a run does before its first checkpoint.
func (s *Source) Inspect(ctx context.Context, saved *source.Saved) (findings []source.Finding, err error) {
	r, err := s.visit(ctx)
	defer r.close()
	if err != nil {
		return nil, err
	}
	findings = append(findings, source.Judge("server", r.server.variables["version"]+", as "+r.server.account, nil))
	for _, need := range r.server.requirements(r.control, s.config.Database) {
		findings = append(findings, source.Judge(need.subject, need.found, need.unmet))
	}
	if !slices.ContainsFunc(findings, source.Finding.Fails) {
		findings = append(findings, source.Judge("REPLICATION SLAVE", "granted", r.tryLog(ctx)))
	}
	r.tables = newTables()
	perTable, err := r.inspectTables()
	if err != nil {
		return nil, err
	}
	findings = append(append(findings, perTable...), r.server.retention(r.control))
	if slices.ContainsFunc(findings, source.Finding.Fails) {
		return findings, nil
	}
	err = r.settle(ctx, saved)
	return append(findings, source.Judge("start", fmt.Sprintf("at %s, with %d of %d tables to snapshot",
		r.at.filePosition, len(r.tables.pending), len(r.tables.known.Captured)), err)), nil
}

func (r *reader) tryLog(ctx context.Context) error {
	end, err := r.logEnd()
	if err != nil {
		return err
	}
	return r.scanLog(ctx, filePosition{end.File, binlog.FirstOffset}, end, func(*binlog.Event, *binlog.Stream, filePosition) (bool, error) { return false, nil })
}

func (r *reader) inspectTables() (findings []source.Finding, err error) {
	if err := r.loadDatabases(); err != nil {
		return []source.Finding{source.Judge("SELECT", "", err)}, nil
	}
	names, err := r.listTables()
	if err != nil {
		return nil, err
	}
	slices.SortFunc(names, schema.Name.Compare)
	for _, name := range slices.DeleteFunc(names, func(n schema.Name) bool { return !r.selects(n) }) {
		if err := r.tryTable(name); wire.IsLost(err) {
			return nil, err
		} else if err != nil {
			findings = append(findings, source.Judge(name.String(), "", err))
		}
	}
	if findings == nil {
		findings = append(findings, source.Judge("SELECT", "granted on all selected tables that the user can see", nil))
	}
	for _, name := range slices.SortedFunc(maps.Keys(r.tables.known.Tables), schema.Name.Compare) {
		for _, key := range r.tables.known.Tables[name].ForeignKeys {
			findings = append(findings, r.inspectCascade(name, key)...)
		}
	}
	return findings, nil
}

func (r *reader) tryTable(name schema.Name) error {
	definition, err := r.describe(name)
	if definition == nil || err != nil {
		return err
	}
	r.tables.define(name, definition)
	if err := r.refuseUnfit([]schema.Name{name}); err != nil {
		return err
	}
	layout, err := r.layout(name, definition)
	if err != nil || !r.options.Start.ReadsRows() {
		return err
	}
	if _, err = r.control.Query(layout.Query() + " LIMIT 0"); wire.HasCode(err, wire.TableDenied, wire.ColumnDenied) {
		return r.mayNotRead(name)
	}
	return err
}

// inspectCascade warns of the keys that refuseUnfit lets through.
func (r *reader) inspectCascade(name schema.Name, key schema.ForeignKey) []source.Finding {
	warning := source.Finding{Severity: source.Warning, Subject: name.String()}
	switch {
	case r.server.logsCascades(), r.options.Start.Mode == source.StartSnapshot, !key.OnDelete && !key.OnUpdate, key.OnDelete && r.mindsCascades():
		return nil
	case !r.mindsCascades():
		warning.Message = fmt.Sprintf("changes cascade from %s without being logged, so under --unlogged-changes ignore the output keeps stale rows", key.Parent)
		warning.Fix = "let the application change the child rows itself, or run with --resnapshot for this table now and then"
	default:
		warning.Message = fmt.Sprintf("a change of key in %s cascades without being logged, and then --unlogged-changes %s applies", key.Parent, r.options.Unlogged)
	}
	return []source.Finding{warning}
}

// Mark implements source.Marker.
func (s *Source) Mark(ctx context.Context, database, table string) (func(*source.Saved) (bool, error), error) {
	r, err := s.visit(ctx)
	defer r.close()
	if err != nil {
		return nil, err
	}
	server := r.server
	end, err := r.logEnd()
	return func(saved *source.Saved) (bool, error) {
		stored, name := &reader{session: session{server: server}}, schema.Name{Database: database, Table: table}
		err := stored.restore(saved)
		return stored.at.Server == server.identity && stored.at.reached(end) && stored.tables.pending[name] == nil, err
	}, err
}
