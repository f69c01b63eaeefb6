package source

import (
	"github.com/plainrow/plainrow/internal/base/choice"
	"github.com/plainrow/plainrow/internal/base/pattern"
)

// Rewrites is what to do about a schema change that alters rows with no row events.
type Rewrites string

// The choices of --rewrites.
const (
	FollowRewrites Rewrites = "refresh"
	IgnoreRewrites Rewrites = "ignore"
)

// RewritePolicies are the choices of --rewrites.
var RewritePolicies = choice.Set[Rewrites]{FollowRewrites, IgnoreRewrites}

// Rewrite is how far a schema change has made the delivered rows of a table stale. A greater one covers a lesser.
type Rewrite int

// The degrees.
const (
	// NoRewrite leaves every value as it was.
	NoRewrite Rewrite = iota
	// ValuesRewritten leaves the keys. A refresh puts it right: the rows are sent again, with no truncate.
	ValuesRewritten
	// RowsRewritten may have changed keys or the set of rows. It takes a truncate and a snapshot.
	RowsRewritten
)

// OnRewrite returns what a source must do about a rewrite, and logs it. cause says what has changed, as in
// "the column price has another type". It must quote no value, since the column may be masked.
func (o *Options) OnRewrite(table pattern.Name, found Rewrite, hasKey bool, cause string) Rewrite {
	if found == NoRewrite {
		return NoRewrite
	}
	fields := []any{"table", table.String(), "cause", cause}
	if o.Rewrites.For(table) == IgnoreRewrites {
		o.Log.Warn("a schema change has rewritten rows, and --rewrites leaves the output as it is", fields...)
		return NoRewrite
	}
	// With no key, a new row cannot replace the old one.
	if found == RowsRewritten || !hasKey || o.TakesRefresh != nil && !o.TakesRefresh(table) {
		o.Log.Info("a schema change has rewritten rows, so the table is read again after a t record", fields...)
		return RowsRewritten
	}
	o.Log.Info("a schema change has rewritten values, so the table is refreshed", fields...)
	return ValuesRewritten
}

// OnRefresh returns how a table is read again at the start of a run, if the user has asked for its refresh.
func (o *Options) OnRefresh(table pattern.Name, hasKey bool) Rewrite {
	if !o.Refresh.Match(table.Owner, table.Name) {
		return NoRewrite
	}
	// The request was checked when it was made, but the table or the query may have changed since.
	if !hasKey || o.TakesRefresh != nil && !o.TakesRefresh(table) {
		o.Log.Warn("the table cannot be refreshed, so it is read again after a t record", "table", table.String())
		return RowsRewritten
	}
	return ValuesRewritten
}
