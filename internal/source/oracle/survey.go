package oracle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/miner"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// surveyor keeps the captured tables in line with the catalog, which shows today's tables and not the position's.
type surveyor struct {
	options *source.Options
	catalog *catalog
	side    *source.Side[*wire.Conn]
	state   *state
	// logsHeldBack is false while a pipeline's first run starts, which an unfit table stops instead.
	logsHeldBack bool

	// listing is what the last survey found, and stale says that the log has shown a change since.
	listing listing
	stale   bool
	// departures holds the captured tables that have lost their name, each with an SCN by which that happened.
	// They stay captured until the log is read that far.
	departures map[name]int64
	// heldBack holds why each selected table that is not captured is not.
	heldBack map[name]refusal
	// filter lets the server leave out the rows of most other tables.
	filter string
}

func (s *surveyor) isDeparting(n name) bool { return s.departures[n] != 0 }

// route finds the captured table of a row.
func (s *surveyor) route(row *miner.Row) (name, bool) {
	if n, isKnown := s.state.tables.owning(row.Object); isKnown && s.isDeparting(n) {
		return n, true
	}
	n := name{string(row.Owner), string(row.Table)}
	return n, s.state.tables.has(n) && !s.isDeparting(n)
}

// survey compares the catalog with the captured tables. It captures the new ones, and holds back those that are unfit.
func (s *surveyor) survey(ctx context.Context, readsRows bool) error {
	found, err := s.catalog.list(ctx)
	if err != nil {
		return err
	}
	s.listing = found
	uncaptured := slices.DeleteFunc(found.selected(s.options), s.state.tables.has)
	candidates, err := s.catalog.examine(ctx, found, uncaptured, readsRows)
	if err != nil {
		return err
	}
	// This one is from after the definitions were read, so the snapshot can rely on them.
	now, err := s.catalog.currentSCN(ctx)
	if err != nil {
		return err
	}
	s.noteDepartures(now)
	s.capture(candidates, readsRows, now)
	filter, err := s.buildFilter(ctx)
	if err != nil {
		return err
	}
	s.filter, s.stale = filter, false
	return nil
}

// noteDepartures also notes the new partitions of the tables that stay.
func (s *surveyor) noteDepartures(now int64) {
	departures := map[name]int64{}
	for n, t := range s.state.tables.known.Captured {
		if today := s.listing.tables[n]; today == nil || today.objects[0] != t.Objects[0] {
			departures[n] = cmp.Or(s.departures[n], now)
		} else {
			s.state.tables.addObjects(n, today.objects...)
		}
	}
	s.departures = departures
}

func (s *surveyor) capture(candidates []candidate, readsRows bool, now int64) {
	heldBack := map[name]refusal{}
	for _, c := range candidates {
		if refused := failuresOf(c.findings); refused != nil {
			heldBack[c.name] = refused
			if s.logsHeldBack && !slices.Equal(refused, s.heldBack[c.name]) {
				s.options.Log.Error("a table is held back until it is fixed", "cause", refused.Error())
			}
			continue
		}
		logWarnings(s.options.Log, c.findings)
		if readsRows {
			s.state.tables.restartSnapshot(c.name, now) // while it is not captured, so that only old rows are voided
		}
		s.state.tables.define(c.name, c.definition)
	}
	s.heldBack = heldBack
	s.options.Board.HeldBack.Store(int64(len(heldBack)))
}

// buildFilter names what to leave out,
// since a list of wanted names would hide the rows of a table that has lost its name.
func (s *surveyor) buildFilter(ctx context.Context) (string, error) {
	const longestList, mostNames = 1000, 10_000
	rows, err := s.catalog.conn.Query(ctx, oracleUsers)
	if err != nil {
		return "", err
	}
	systemUsers := append(slices.Concat(rows...), "SYS")
	var others []string
	for n, t := range s.listing.tables {
		_, isCaptured := s.state.tables.owning(t.objects[0])
		if !isCaptured && t.visible && !selects(s.options, n) && !strings.Contains(n.String(), ":") {
			others = append(others, n.String())
		}
	}
	slices.Sort(others)
	filter := "(OPERATION_CODE = 6 OR NVL(SEG_OWNER, '-') NOT IN " + textList(systemUsers) + ")"
	for some := range slices.Chunk(others[:min(len(others), mostNames)], longestList) {
		filter += " AND (OPERATION_CODE IN (5, 6) OR SEG_OWNER || '.' || TABLE_NAME NOT IN " + textList(some) + ")"
	}
	if server := s.catalog.server; server.IsCDB {
		filter += " AND SRC_CON_NAME = " + wire.Text(server.Database)
	}
	return filter, nil
}

// refusals returns why tables are held back, or nil if none is.
func (s *surveyor) refusals() (all refusal) {
	for _, n := range sortedNames(s.heldBack) {
		all = append(all, s.heldBack[n]...)
	}
	return all
}

func (s *surveyor) checkHeldBack() error {
	if refused := s.refusals(); refused != nil {
		return fmt.Errorf("the other tables are caught up, but these are held back:\n%w", refused)
	}
	return nil
}
