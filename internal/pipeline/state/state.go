// Package state keeps a pipeline's checkpoint in a Home.
package state

import (
	"crypto/rand"
	"encoding/json"
)

// State is everything that a restart needs.
type State struct {
	// Pipeline is a random id that tells this pipeline's files from another's.
	Pipeline string `json:"pipeline"`
	// Source is the kind of database and its name.
	Source string `json:"source"`
	// Position is empty until the first checkpoint.
	Position json.RawMessage `json:"position,omitempty"`
	Seq      int64           `json:"seq"`
	// Running is false once a run has stored all that it wrote.
	Running bool     `json:"running"`
	Outputs []Output `json:"outputs"`
	// Stop is set from the end of a run that stopped at a change of one table, until the next checkpoint.
	Stop *Stop `json:"stop,omitempty"`
	// Request is the number of the last request that the position has taken up. See package notes.
	Request int64 `json:"request,omitempty"`
	// Rewound is set from a move of the position back, until the next checkpoint.
	Rewound bool `json:"rewound,omitempty"`
	// Report and End are only shown to the user.
	Report Report `json:"report,omitzero"`
	End    End    `json:"end,omitzero"`

	// These are large and seldom change, so each has a file named by its hash.
	Schemas   []byte `json:"-"`
	Decisions []byte `json:"-"`
	// RecentDecisions amends Decisions.
	RecentDecisions []byte `json:"-"`
}

// Stop is a point of the log at which a run with the same settings would stop again.
type Stop struct {
	// Table is a qualified name.
	Table string `json:"table"`
	// Message is left out if columns are masked, since it may quote a statement.
	Message string `json:"message,omitempty"`
	// PassedBy lists the choices of --unlogged-changes that get past it.
	PassedBy []string `json:"passed_by,omitempty"`
}

// Output is one output's share of the checkpoint.
type Output struct {
	ID string `json:"id"`
	// Name is for messages.
	Name string `json:"name"`
	// Unfinished describes files that are committed but not yet visible.
	Unfinished json.RawMessage `json:"unfinished,omitempty"`
	// Mark is that of a sink.Marker.
	Mark int64 `json:"mark,omitempty"`
}

// New returns the state of a pipeline that has not run.
func New(source string) State { return State{Pipeline: rand.Text(), Source: source} }
