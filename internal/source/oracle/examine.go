package oracle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// candidate is a table that may be captured.
type candidate struct {
	name       name
	definition *table
	findings   []source.Finding
}

// examine describes listed tables, and finds what speaks against capturing each.
func (c *catalog) examine(ctx context.Context, all listing, names []name, readsRows bool) ([]candidate, error) {
	definitions, err := c.describe(ctx, names)
	if err != nil {
		return nil, err
	}
	var candidates []candidate
	for _, n := range names {
		d := definitions[n]
		if d == nil {
			continue
		}
		d.Objects = all.tables[n].objects
		findings := c.server.checkTable(n, all.tables[n], d)
		if readsRows || d.hasLOBs() {
			denied, err := c.checkFlashback(ctx, n, all.scn)
			if err != nil {
				return nil, err
			}
			findings = append(findings, denied...)
		}
		candidates = append(candidates, candidate{n, &d.table, findings})
	}
	return candidates, nil
}

func (t *table) hasLOBs() bool { return slices.ContainsFunc(t.Columns, row.Column.IsLarge) }

// checkDefinition finds what keeps the log from showing a table's rows.
func (s server) checkDefinition(n name, d *described) (findings []source.Finding) {
	const longestName = 30
	exclude := "leave it out with --exclude-tables " + n.asArgument()
	fail := func(message, fix string) { findings = append(findings, failure(n.String(), message, fix)) }
	if !d.logsAll && !s.LogsAll {
		fail("its changes are not logged with all columns", logAllColumns(n))
	}
	if len(n.table) > longestName {
		fail("LogMiner ignores a table whose name is longer than 30 bytes", "rename it, or "+exclude)
	}
	for _, c := range d.Columns {
		if len(c.Name) > longestName {
			message := "LogMiner ignores it, since the name of column " + c.Name + " is longer than 30 bytes"
			fail(message, "rename that, or "+exclude)
		} else if !c.Supported() {
			fail(fmt.Sprintf("LogMiner cannot show column %s of type %s", c.Name, c.Type), exclude)
		}
	}
	if d.Key == nil && d.hasLOBs() {
		fail("the log lacks unchanged LOBs, and it has no primary key by which to find them", "add one, or "+exclude)
	}
	return findings
}

func logAllColumns(n name) string {
	return "ALTER TABLE " + n.quoted() + " ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;"
}

// checkTable adds to checkDefinition what matters only when a table is first captured.
func (s server) checkTable(n name, t *listed, d *described) []source.Finding {
	findings := s.checkDefinition(n, d)
	if t.unlogged && !s.ForcesLogging {
		message := "it is NOLOGGING, so loaded rows never reach the log"
		findings = append(findings, failure(n.String(), message, "ALTER TABLE "+n.quoted()+" LOGGING;"))
	}
	if d.virtual != nil {
		findings = append(findings, d.virtualWarning(n))
	}
	if d.identity != nil {
		message := "Oracle's manual lists identity columns as unsupported by LogMiner; " +
			"make sure that its changes arrive"
		findings = append(findings, warning(n.String(), message, ""))
	}
	return findings
}

func (d *described) virtualWarning(n name) source.Finding {
	message := "virtual columns are not in the log, and are left out: " + strings.Join(d.virtual, ", ")
	return warning(n.String(), message, "")
}

// checkFlashback finds out whether the user may read a table as of an SCN.
func (c *catalog) checkFlashback(ctx context.Context, n name, scn int64) ([]source.Finding, error) {
	_, err := c.conn.Query(ctx, "SELECT 1 FROM "+n.quoted()+" AS OF SCN :1 WHERE 1 = 0", scn)
	switch {
	case wire.HasCode(err, wire.Denied, wire.FlashbackDenied):
		fix := grant("SELECT, FLASHBACK ON "+n.quoted(), c.server.User)
		return []source.Finding{failure(n.String(), "the user cannot read it as of an SCN", fix)}, nil
	case mayPassLater(err):
		return nil, nil
	}
	return nil, err
}
