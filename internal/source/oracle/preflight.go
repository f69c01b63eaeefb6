package oracle

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/miner"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

const (
	rootContainer   = "CDB$ROOT"
	buildDictionary = "EXECUTE DBMS_LOGMNR_D.BUILD(OPTIONS => DBMS_LOGMNR_D.STORE_IN_REDO_LOGS);"
)

// Inspect implements source.Inspector.
func (s *Source) Inspect(ctx context.Context, saved *source.Saved) ([]source.Finding, error) {
	conns := newConnections(s)
	defer conns.close()
	err := conns.open(ctx)
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused, nil
	}
	if err != nil {
		return nil, err
	}
	checks := preflight{conns}
	findings, err := checks.checkServer(ctx)
	deniesAccess := func(f source.Finding) bool { return f.Subject == "privileges" && f.Fails() }
	if err != nil || slices.ContainsFunc(findings, deniesAccess) {
		return findings, err
	}
	if failuresOf(findings) == nil {
		mining, err := checks.checkMining(ctx)
		if err != nil {
			return nil, err
		}
		findings = append(findings, mining)
	}
	if saved != nil {
		unusable, err := checks.checkPosition(ctx, saved)
		if err != nil {
			return nil, err
		}
		findings = append(findings, unusable...)
	}
	all, err := conns.catalog.list(ctx)
	if err != nil {
		return nil, err
	}
	readsRows := saved != nil || s.options.Start.ReadsRows()
	candidates, err := conns.catalog.examine(ctx, all, all.selected(&s.options), readsRows)
	for _, c := range candidates {
		findings = append(findings, c.findings...)
	}
	return findings, err
}

// preflight finds what would stop a run, whatever its tables.
type preflight struct{ conns *connections }

// checkServer looks at the settings and the user's privileges.
func (p preflight) checkServer(ctx context.Context) ([]source.Finding, error) {
	server := p.conns.catalog.server
	findings := server.checkLogging()
	if server.IsRDS {
		retention, err := p.conns.catalog.checkRDSRetention(ctx)
		if err != nil {
			return findings, err
		}
		findings = append(findings, retention)
	}
	findings = append(findings, p.checkContainer()...)
	missing, err := p.checkPrivileges(ctx)
	if err != nil || missing != nil {
		return append(findings, missing...), err
	}
	findings = append(findings, fine("privileges", "sufficient"))
	if !p.conns.address.RedoDictionary {
		return findings, nil
	}
	_, err = p.conns.miner.Dictionary(ctx, math.MaxInt64)
	if errors.Is(err, miner.ErrNoDictionary) {
		return append(findings, failure("dictionary", "no archived log holds one", buildDictionary)), nil
	}
	return findings, err
}

// judge gives the finding for a setting that is good, or else the one that says what is wrong with it.
func judge(isGood bool, good string, otherwise source.Finding) source.Finding {
	if isGood {
		return fine(otherwise.Subject, good)
	}
	return otherwise
}

func (s server) checkLogging() []source.Finding {
	fix := s.fixes()
	return []source.Finding{
		judge(s.OpenMode == "READ WRITE", s.OpenMode, failure("open_mode",
			"the database is "+s.OpenMode+", as a standby is, and LogMiner cannot follow it",
			"connect to the primary")),
		judge(s.Archives, "ARCHIVELOG", failure("log_mode",
			"the database does not archive its logs", fix.archive)),
		judge(s.LogsMinimum, "on", failure("supplemental logging",
			"it is off, so LogMiner cannot put rows together", fix.logMinimum)),
		judge(s.ForcesLogging, "on", warning("force_logging",
			"it is off, so rows that are loaded with NOLOGGING never reach the log", fix.forceLogging)),
	}
}

func (p preflight) checkContainer() (findings []source.Finding) {
	server := p.conns.catalog.server
	if server.IsCDB {
		isRoot := failure("container", "the service is the root of a container database", "add ?pdb=NAME to the URL")
		findings = append(findings, judge(server.Database != rootContainer, server.Database, isRoot))
	}
	if p.conns.miner.InPDB && p.conns.address.RedoDictionary {
		fix := "connect to the root's service, with ?pdb=" + server.Database
		findings = append(findings, failure("dictionary", "the one in the logs can only be read from the root", fix))
	}
	return findings
}

// privilege is one that a run needs. The user lacks it if the query fails, or gives no row where it needs one.
type privilege struct {
	conn             *wire.Conn
	what, query, fix string
	needsRow         bool
}

func (p preflight) privileges() []privilege {
	const hasPrivilege = "SELECT PRIVILEGE FROM SESSION_PRIVS WHERE PRIVILEGE = "
	s, mining, reading := p.conns.catalog.server, p.conns.miner.Conn, p.conns.catalog.conn
	return []privilege{
		{mining, "LOGMINING", hasPrivilege + "'LOGMINING'", grant("LOGMINING", s.User), true},
		{
			mining, "SELECT ANY TRANSACTION", hasPrivilege + "'SELECT ANY TRANSACTION'",
			grant("SELECT ANY TRANSACTION", s.User), true,
		},
		{
			mining, "EXECUTE on DBMS_LOGMNR",
			"SELECT OWNER FROM ALL_OBJECTS WHERE OWNER = 'SYS' AND OBJECT_NAME = 'DBMS_LOGMNR'",
			s.grantOnSys("EXECUTE", "DBMS_LOGMNR"), true,
		},
		{
			reading, "SELECT on DBA_OBJECTS", "SELECT 1 FROM DBA_OBJECTS WHERE 1 = 0",
			grant("SELECT_CATALOG_ROLE", s.User), false,
		},
		{
			reading, "SELECT on GV$TRANSACTION", "SELECT 1 FROM GV$TRANSACTION WHERE 1 = 0",
			s.grantOnSys("SELECT", "GV_$TRANSACTION"), false,
		},
	}
}

// minerViews are those that mining reads, without their V$.
var minerViews = []string{"LOG", "LOGFILE", "THREAD", "ARCHIVED_LOG", "ARCHIVE_DEST_STATUS", "LOGMNR_CONTENTS"}

func (p preflight) checkPrivileges(ctx context.Context) (missing []source.Finding, err error) {
	for _, need := range p.privileges() {
		rows, err := need.conn.Query(ctx, need.query)
		if err != nil && !wire.HasCode(err, wire.NoSuchTable) {
			return nil, err
		}
		if err != nil || need.needsRow && len(rows) == 0 {
			missing = append(missing, failure("privileges", "the user lacks "+need.what, need.fix))
		}
	}
	for _, view := range minerViews {
		_, err := p.conns.miner.Conn.Query(ctx, "SELECT 1 FROM V$"+view+" WHERE 1 = 0")
		if wire.HasCode(err, wire.NoSuchTable) {
			fix := p.conns.catalog.server.grantOnSys("SELECT", "V_$"+view)
			missing = append(missing, failure("privileges", "the user lacks SELECT on V$"+view, fix))
		} else if err != nil && !wire.HasCode(err, wire.NotMining) {
			return nil, err
		}
	}
	return missing, nil
}

// checkMining mines one small range, since grants do not show all that LogMiner needs, least of all inside a PDB.
func (p preflight) checkMining(ctx context.Context) (source.Finding, error) {
	err := p.conns.awaitLogs(ctx, func() error { return p.conns.miner.Try(ctx) })
	switch {
	case err == nil:
		return fine("LogMiner", "it reads the log"), nil
	case ctx.Err() != nil, wire.IsLost(err):
		return source.Finding{}, err
	}
	return failure("LogMiner", "it cannot read the log: "+err.Error(), p.conns.miningFix()), nil
}

// checkPosition finds nothing if a run could go on from what is saved.
func (p preflight) checkPosition(ctx context.Context, saved *source.Saved) ([]source.Finding, error) {
	stored := newState()
	if err := stored.restore(saved); err != nil {
		return nil, err
	}
	err := p.conns.checkResumable(ctx, stored.at)
	if errors.As(err, new(source.UnusableError)) {
		return []source.Finding{failure("position", err.Error(), "")}, nil
	}
	return nil, err
}
