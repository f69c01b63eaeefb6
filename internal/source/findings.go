package source

import (
	"context"
	"strings"
)

// Judge is fine if err is nil. Otherwise it is a failure, from an error that names its cause
// and, after a semicolon, its fix.
func Judge(subject, fine string, err error) Finding {
	if err == nil {
		return Finding{Severity: Fine, Subject: subject, Message: fine}
	}
	cause, fix, _ := strings.Cut(err.Error(), "; ")
	return Finding{Failure, subject, cause, fix}
}

// Fails reports whether a run would stop.
func (f Finding) Fails() bool { return f.Severity == Failure }

// Marker is a Database that can tell whether a pipeline has passed a point of its log.
type Marker interface {
	// Mark returns a test of whether a position is past all that a query could see by now,
	// and past the table's snapshot.
	Mark(ctx context.Context, namespace, table string) (passed func(*Saved) (bool, error), err error)
}
