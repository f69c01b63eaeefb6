package oracle

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/miner"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

const (
	rootContainer   = "CDB$ROOT"
	buildDictionary = "EXECUTE DBMS_LOGMNR_D.BUILD(OPTIONS => DBMS_LOGMNR_D.STORE_IN_REDO_LOGS);"
)

func failure(subject, message, fix string) source.Finding {
	return source.Finding{Severity: source.Failure, Subject: subject, Message: message, Fix: fix}
}

func warning(subject, message, fix string) source.Finding {
	return source.Finding{Severity: source.Warning, Subject: subject, Message: message, Fix: fix}
}

// refusal is the findings that stop a run.
type refusal []source.Finding

func (r refusal) Error() string {
	var lines []string
	for _, f := range r {
		lines = append(lines, strings.TrimSuffix(f.Subject+": "+f.Message+"; fix: "+f.Fix, "; fix: "))
	}
	return strings.Join(lines, "\n")
}

// heed logs the warnings, and returns the failures.
func (s *Source) heed(findings []source.Finding) error {
	var failures refusal
	for _, f := range findings {
		switch f.Severity {
		case source.Failure:
			failures = append(failures, f)
		case source.Warning:
			s.options.Log.Warn(f.Subject+": "+f.Message, "fix", f.Fix)
		}
	}
	if failures == nil {
		return nil
	}
	return failures
}

func grant(what, user string) string {
	statement := "GRANT " + what + " TO " + wire.Identifier(user)
	if strings.HasPrefix(user, "C##") && !strings.Contains(what, `"`) {
		statement += " CONTAINER=ALL"
	}
	return statement + ";"
}

// checkServer looks at all that does not depend on the tables.
func (r *reader) checkServer(ctx context.Context) (findings []source.Finding, err error) {
	s := r.server
	check := func(holds bool, good string, otherwise source.Finding) {
		if holds {
			otherwise = source.Finding{Severity: source.Fine, Subject: otherwise.Subject, Message: good}
		}
		findings = append(findings, otherwise)
	}
	fix := s.fixes()
	check(s.OpenMode == "READ WRITE", s.OpenMode, failure("open_mode",
		"the database is "+s.OpenMode+", as a standby is, and LogMiner cannot follow it", "connect to the primary"))
	check(s.Archives, "ARCHIVELOG", failure("log_mode", "the database does not archive its logs", fix.archive))
	check(s.LogsMinimum, "on", failure("supplemental logging",
		"it is off, so LogMiner cannot put rows together", fix.logMinimum))
	check(s.ForcesLogging, "on", warning("force_logging",
		"it is off, so rows that are loaded with NOLOGGING never reach the log", fix.forceLogging))
	if s.IsRDS {
		retention, err := r.checkRDSRetention(ctx)
		if err != nil {
			return findings, err
		}
		findings = append(findings, retention)
	}
	if s.IsCDB {
		check(s.Database != rootContainer, s.Database, failure("container", "the service is the root of a container database", "add ?pdb=NAME to the URL"))
	}
	if r.miner.InPDB && r.address.RedoDictionary {
		findings = append(findings, failure("dictionary", "the one in the logs can only be read from the root", "connect to the root's service, with ?pdb="+s.Database))
	}
	missing, err := r.checkPrivileges(ctx)
	if findings = append(findings, missing...); err != nil || missing != nil {
		return findings, err
	}
	findings = append(findings, source.Finding{Severity: source.Fine, Subject: "privileges", Message: "sufficient"})
	if r.address.RedoDictionary {
		if _, err = r.miner.Dictionary(ctx, math.MaxInt64); errors.Is(err, miner.ErrNoDictionary) {
			return append(findings, failure("dictionary", "no archived log holds one", buildDictionary)), nil
		}
	}
	return findings, err
}

func (r *reader) checkPrivileges(ctx context.Context) (missing []source.Finding, err error) {
	const hasPrivilege = "SELECT PRIVILEGE FROM SESSION_PRIVS WHERE PRIVILEGE = "
	s := r.server
	for _, need := range []struct {
		conn             *wire.Conn
		what, query, fix string
		needsRow         bool
	}{
		{r.miner.Conn, "LOGMINING", hasPrivilege + "'LOGMINING'", grant("LOGMINING", s.User), true},
		{
			r.miner.Conn, "SELECT ANY TRANSACTION", hasPrivilege + "'SELECT ANY TRANSACTION'",
			grant("SELECT ANY TRANSACTION", s.User), true,
		},
		{
			r.miner.Conn, "EXECUTE on DBMS_LOGMNR",
			"SELECT OWNER FROM ALL_OBJECTS WHERE OWNER = 'SYS' AND OBJECT_NAME = 'DBMS_LOGMNR'",
			s.grantOnSys("EXECUTE", "DBMS_LOGMNR"), true,
		},
		{
			r.conn, "SELECT on DBA_OBJECTS", "SELECT 1 FROM DBA_OBJECTS WHERE 1 = 0",
			grant("SELECT_CATALOG_ROLE", s.User), false,
		},
		{
			r.conn, "SELECT on GV$TRANSACTION", "SELECT 1 FROM GV$TRANSACTION WHERE 1 = 0",
			s.grantOnSys("SELECT", "GV_$TRANSACTION"), false,
		},
	} {
		rows, err := need.conn.Query(ctx, need.query)
		if err != nil && !wire.HasCode(err, wire.NoSuchTable) {
			return nil, err
		}
		if err != nil || need.needsRow && len(rows) == 0 {
			missing = append(missing, failure("privileges", "the user lacks "+need.what, need.fix))
		}
	}
	for _, view := range []string{"LOG", "LOGFILE", "THREAD", "ARCHIVED_LOG", "ARCHIVE_DEST_STATUS", "LOGMNR_CONTENTS"} {
		_, err := r.miner.Conn.Query(ctx, "SELECT 1 FROM V$"+view+" WHERE 1 = 0")
		if wire.HasCode(err, wire.NoSuchTable) {
			fix := s.grantOnSys("SELECT", "V_$"+view)
			missing = append(missing, failure("privileges", "the user lacks SELECT on V$"+view, fix))
		} else if err != nil && !wire.HasCode(err, wire.NotMining) {
			return nil, err
		}
	}
	return missing, nil
}

// checkMining mines one small range, since grants do not show all that LogMiner needs, least of all inside a PDB.
func (r *reader) checkMining(ctx context.Context) (source.Finding, error) {
	err := r.awaitLogs(ctx, func() error { return r.miner.Try(ctx) })
	switch {
	case err == nil:
		return source.Finding{Severity: source.Fine, Subject: "LogMiner", Message: "it reads the log"}, nil
	case ctx.Err() != nil, wire.IsLost(err):
		return source.Finding{}, err
	}
	return failure("LogMiner", "it cannot read the log: "+err.Error(), r.miningFix()), nil
}

// miningFix is the way on from a refusal of LogMiner, if one is known.
func (r *reader) miningFix() string {
	if !r.miner.InPDB {
		return ""
	}
	return "connect to the root's service with ?pdb=" + r.server.Database +
		", or give the user what mining in a PDB needs: " +
		"EXECUTE DBMS_GOLDENGATE_AUTH.GRANT_ADMIN_PRIVILEGE(" + wire.Text(r.server.User) + ");"
}

// checkDefinition finds what keeps the log from showing a table's rows.
func (s server) checkDefinition(n name, d *described) (findings []source.Finding) {
	const longestName = 30
	exclude := "leave it out with --exclude-tables " + wire.Text(regexp.QuoteMeta(n.String()))
	fail := func(message, fix string) { findings = append(findings, failure(n.String(), message, fix)) }
	if !d.logsAll && !s.LogsAll {
		fail("its changes are not logged with all columns", "ALTER TABLE "+n.quoted()+" ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;")
	}
	if len(n.table) > longestName {
		fail("LogMiner ignores a table whose name is longer than 30 bytes", "rename it, or "+exclude)
	}
	for _, c := range d.Columns {
		if len(c.Name) > longestName {
			fail("LogMiner ignores it, since the name of column "+c.Name+" is longer than 30 bytes", "rename that, or "+exclude)
		} else if !c.Supported() {
			fail(fmt.Sprintf("LogMiner cannot show column %s of type %s", c.Name, c.Type), exclude)
		}
	}
	if d.Key == nil && slices.ContainsFunc(d.Columns, row.Column.IsLarge) {
		fail("the log lacks unchanged LOBs, and it has no primary key by which to find them", "add one, or "+exclude)
	}
	return findings
}

func (r *reader) checkTable(ctx context.Context, n name, t *listed, d *described, readsRows bool) ([]source.Finding, error) {
	findings := r.server.checkDefinition(n, d)
	if t.unlogged && !r.server.ForcesLogging {
		findings = append(findings, failure(n.String(), "it is NOLOGGING, so loaded rows never reach the log", "ALTER TABLE "+n.quoted()+" LOGGING;"))
	}
	if d.virtual != nil {
		findings = append(findings, warning(n.String(), "virtual columns are not in the log, and are left out: "+strings.Join(d.virtual, ", "), ""))
	}
	if d.identity != nil {
		findings = append(findings, warning(n.String(), "Oracle's manual lists identity columns as unsupported by LogMiner; make sure that its changes arrive", ""))
	}
	if !readsRows && !slices.ContainsFunc(d.Columns, row.Column.IsLarge) {
		return findings, nil
	}
	_, err := r.conn.Query(ctx, "SELECT 1 FROM "+n.quoted()+" AS OF SCN :1 WHERE 1 = 0", r.found.scn)
	switch {
	case wire.HasCode(err, wire.Denied, wire.FlashbackDenied):
		findings = append(findings, failure(n.String(), "the user cannot read it as of an SCN", grant("SELECT, FLASHBACK ON "+n.quoted(), r.server.User)))
	case !isSetback(err):
		return findings, err
	}
	return findings, nil
}

// Inspect implements source.Inspector.
func (s *Source) Inspect(ctx context.Context, saved *source.Saved) ([]source.Finding, error) {
	r := s.newReader()
	defer r.close()
	err := r.connect(ctx)
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused, nil
	} else if err != nil {
		return nil, err
	}
	findings, err := r.checkServer(ctx)
	if err != nil || slices.ContainsFunc(findings, func(f source.Finding) bool { return f.Subject == "privileges" && f.Fails() }) {
		return findings, err
	}
	if !slices.ContainsFunc(findings, source.Finding.Fails) {
		mining, err := r.checkMining(ctx)
		if err != nil {
			return nil, err
		}
		findings = append(findings, mining)
	}
	if saved != nil {
		if err := r.restore(saved); err != nil {
			return nil, err
		}
		if err := r.checkResumable(ctx); errors.As(err, new(source.UnusableError)) {
			findings = append(findings, failure("position", err.Error(), ""))
		} else if err != nil {
			return nil, err
		}
	}
	if err := r.look(ctx); err != nil {
		return nil, err
	}
	candidates, err := r.examine(ctx, r.selected(), saved != nil || s.options.Start.ReadsRows())
	for _, c := range candidates {
		findings = append(findings, c.findings...)
	}
	return findings, err
}
