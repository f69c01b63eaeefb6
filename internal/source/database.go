package source

import (
	"context"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
)

// Database is a Source that can be asked about its server. None of these methods changes anything there.
type Database interface {
	Source
	Catalog
	// Tables describes the selected tables as a run would see them now, sorted by name.
	// It leaves the patterns unchecked.
	Tables(ctx context.Context) ([]*change.Table, error)
	// Captured lists the tables that a pipeline was keeping up to date at a position. It asks no server.
	Captured(saved *Saved) ([]pattern.Name, error)
	// Standing asks no server either.
	Standing(saved *Saved) (Standing, error)
	// Recognizes reports whether a position came from this server, or from one that this has replaced.
	Recognizes(ctx context.Context, saved *Saved) (bool, error)
}

// Inspector is a Database that can tell what a run would meet.
type Inspector interface {
	// Inspect fails only if it cannot ask. saved is nil for a pipeline that has not run.
	Inspect(ctx context.Context, saved *Saved) ([]Finding, error)
}

// Cleaner is a Database for which a pipeline leaves something, on the server or on this machine.
type Cleaner interface {
	// Drop removes it, and returns what it was. slot names the pipeline if no state does.
	Drop(ctx context.Context, slot string) (removed []string, err error)
}

// Severity is how much a Finding matters.
type Severity string

// The severities.
const (
	// Failure says that a run would stop.
	Failure Severity = "failure"
	Warning Severity = "warning"
	Fine    Severity = "ok"
)

// Finding is one setting, privilege or property of a table.
type Finding struct {
	Severity Severity
	// Subject is short, such as binlog_format or shop.orders.
	Subject string
	Message string
	// Fix is SQL to run or a flag to give, if there is one.
	Fix string
}
