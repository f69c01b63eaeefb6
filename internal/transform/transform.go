// Package transform is the contract for what stands between decoded rows and one output.
// Its folders hold masks, the flag rule and SQL.
package transform

import "github.com/plainrow/plainrow/change"

// Query stands between the shaped rows and one output's format.
type Query interface {
	// Bind is called once for each layout, also for those of Truncate and Define.
	// It returns nil to leave the table out.
	Bind(table *change.Table) (Rewrite, error)
}

// Rewrite is a Query for one layout. It is safe for concurrent use.
type Rewrite interface {
	// Table is the layout of the results.
	Table() *change.Table
	// Append appends the results to dst. It must not alter changes or their rows, which other outputs share.
	Append(dst []change.Change, batch *change.Batch, changes []change.Change) ([]change.Change, error)
}
