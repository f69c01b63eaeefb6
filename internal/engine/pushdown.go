package engine

import (
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/predicate"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
)

// wantedRows implements source.Options.Wanted: a row is wanted if any query on its table may want it.
// It reads no decision of the run, since the source is ahead of those.
func (s *session) wantedRows(table *change.Table) *predicate.Predicate {
	queries := s.spec.QueriesOn(nameOf(table))
	takesAll := func(q *query.Query) bool { return q.Where == nil }
	if len(queries) == 0 || slices.ContainsFunc(queries, takesAll) {
		return nil
	}
	isFlag := func(column string) bool { return s.spec.Boolean.MatchColumn(table.Namespace(), table.Name, column) }
	before := query.Pushdown{IsFlag: isFlag, MasksText: s.spec.Masks != nil}
	masked, err := s.maskedLayout(table)
	if err != nil {
		return nil // the first row tells the user
	}
	var wanted []*predicate.Predicate
	for _, parsed := range queries {
		q := *parsed
		q.SourceName = s.spec.Name
		wanted = append(wanted, q.Wanted(masked, before))
	}
	return predicate.AnyOf(wanted...)
}

// maskedLayout goes by the rules alone. A column that only its history masks can change no result:
// a query either asks whether it IS NULL, which a mask leaves as it is, or is refused.
func (s *session) maskedLayout(table *change.Table) (*change.Table, error) {
	if s.spec.Masks == nil {
		return table, nil
	}
	none, err := loadDecisions(state.State{})
	if err != nil {
		return nil, err
	}
	masker := newMasker(newSession(s.spec, silent), none, nil)
	plan, err := masker.Plan(table)
	if err != nil {
		return nil, err
	}
	return plan.Table, nil
}
