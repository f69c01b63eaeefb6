package mysql

import (
	"maps"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// Stored definitions are compared with the server's, which catches DDL that was not logged or was misread.
// The server's definition is only adopted if the log has no DDL on the table from our position to its end.
// If it has some, the server's definition must be what that DDL makes of the stored one.
//
// A table is compared before its first row, and again when its id in the log changes, as it does at any DDL.
// That is the rowsComparer's job. The roundComparer goes through all captured tables, for those that have no
// rows in the log, and makes up for the comparisons that the other had to put off.

const (
	// The comparisons before rows take one part in comparisonShare of the time, after a burst.
	comparisonShare = 10
	comparisonBurst = 2 * time.Second
	// A round works for batchTime in each batchEvery.
	batchTime  = 50 * time.Millisecond
	batchEvery = time.Second
	roundEvery = 10 * time.Minute
)

// comparisonPlan holds the tables that are waiting to be compared.
type comparisonPlan struct {
	// overdue tables come first, and are all compared before a run ends as caught up.
	overdue map[schema.Name]bool
	// round holds the tables that the present round has not reached.
	round     []schema.Name
	nextRound time.Time
}

func newComparisonPlan() *comparisonPlan {
	return &comparisonPlan{overdue: map[schema.Name]bool{}, nextRound: time.Now().Add(roundEvery)}
}

func (p *comparisonPlan) isEmpty() bool { return len(p.overdue) == 0 && len(p.round) == 0 }

func (p *comparisonPlan) roundIsDue() bool { return len(p.round) == 0 && time.Now().After(p.nextRound) }

// beginRound takes the tables in no fixed order, so that short runs reach them all in time.
func (p *comparisonPlan) beginRound(captured map[schema.Name]bool) {
	p.round = slices.AppendSeq(p.round, maps.Keys(captured))
	p.nextRound = time.Now().Add(roundEvery)
}

// next takes the table whose turn it is. The plan must not be empty.
func (p *comparisonPlan) next() schema.Name {
	for name := range p.overdue {
		delete(p.overdue, name)
		return name
	}
	name := p.round[0]
	p.round = p.round[1:]
	return name
}
