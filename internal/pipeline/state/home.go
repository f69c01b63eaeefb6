package state

import (
	"context"
	"time"
)

// Home is a place where a pipeline's state lives: a directory, or an output that can hold it.
type Home interface {
	// Peek reads the state, and disturbs no process that runs the pipeline.
	Peek(ctx context.Context) (View, error)
	// Check fails where Take or a commit would. It changes nothing.
	Check(ctx context.Context) error
	// Take keeps all other processes from the state. If one has it, Take fences that one or else fails.
	Take(ctx context.Context) (Lease, error)
	String() string
}

// View is a state that another process may be writing.
type View interface {
	Files
	// IsLive reports whether a process seems to run the pipeline, which Take would fence.
	IsLive() bool
}

// Dated is a View whose IsLive goes by the time of the last commit alone.
type Dated interface {
	WrittenAt() time.Time
}

// Lease is a state that this process alone may write.
type Lease interface {
	Files
	// CommitsRows says that Commit also commits the rows of the output that holds the state,
	// which nobody sees until then.
	CommitsRows() bool
	// TakenOver reports whether another process has fenced this one. It may ask the server.
	TakenOver() bool
	Release()
}

// RowsError is a failure of a Commit that comes of the rows that it commits, and not of the state.
type RowsError struct{ Err error }

func (e RowsError) Error() string { return e.Err.Error() }

func (e RowsError) Unwrap() error { return e.Err }

// Files are those of one state. Only the files of a Lease may be changed.
type Files interface {
	Names() ([]string, error)
	// Read fails with fs.ErrNotExist if there is no such file.
	Read(name string) ([]byte, error)
	// Write replaces a file, all or nothing.
	Write(name string, data []byte) error
	Remove(name string) error
	// Commit makes the changes durable, in their order or all at once.
	Commit() error
	String() string
}
