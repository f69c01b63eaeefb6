package source

import (
	"context"

	"github.com/plainrow/plainrow/internal/base/pattern"
)

// Phase is what a pipeline does with a table.
type Phase string

// The phases.
const (
	// Waiting: the table's rows are to be read, and none is delivered yet.
	Waiting Phase = "waiting"
	// Snapshotting: some of its rows are delivered.
	Snapshotting Phase = "snapshot"
	// Refreshing: the outputs hold all its rows, and get them again.
	Refreshing Phase = "refresh"
	// Streaming: only the log is followed.
	Streaming Phase = "streaming"
)

// Standing is what a stored position says of a pipeline.
type Standing struct {
	// Position is spelled as for --start position.
	Position string
	// Phases has each captured table.
	Phases map[pattern.Name]Phase
}

// Backlogger is a Database whose log can be measured in bytes.
type Backlogger interface {
	// Backlog is the bytes of log after a position. It fails for the position of another server.
	Backlog(ctx context.Context, saved *Saved) (int64, error)
}

// Rewinder is a Database whose log can be read again.
type Rewinder interface {
	// Rewind returns the earlier position that Options.Start names. It changes nothing.
	Rewind(ctx context.Context, saved *Saved) (Rewound, error)
}

// Rewound is a position from which changes come a second time.
//
// An output that takes them over its newer rows ends as it was, if each change has a key and all columns.
// The position has the other tables read again.
type Rewound struct {
	Saved     Saved
	ReadAgain []pattern.Name
}
