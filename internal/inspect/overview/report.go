// Package overview is the report of the command status.
package overview

import (
	"time"

	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/source"
)

// Report is how a pipeline stands.
type Report struct {
	Name string `json:"name"`
	// State says where the state is.
	State   string `json:"state"`
	Running bool   `json:"running"`
	// Host and Process are set while it runs.
	Host    string `json:"host,omitempty"`
	Process int    `json:"process,omitempty"`

	// Position is empty until a run has stored one.
	Position string    `json:"position,omitempty"`
	StoredAt time.Time `json:"stored_at,omitzero"`
	// LagSeconds and BacklogBytes are nil if they are not known.
	LagSeconds   *float64 `json:"lag_seconds"`
	BacklogBytes *int64   `json:"backlog_bytes"`
	// SourceError says why the source could not tell the backlog.
	SourceError string `json:"source_error,omitempty"`

	// LastStop is nil if none is known.
	LastStop *Stop   `json:"last_stop"`
	Tables   []Table `json:"tables"`
	// HeldBack counts the selected tables that wait for a fix, and are not among Tables.
	HeldBack int64 `json:"held_back_tables,omitempty"`
}

// Stop is the end of a run.
type Stop struct {
	At     time.Time    `json:"at,omitzero"`
	Reason state.Reason `json:"reason"`
	Error  string       `json:"error,omitempty"`
}

// Table is one captured table.
type Table struct {
	Name  string       `json:"name"`
	Phase source.Phase `json:"phase"`
	// RowsRead counts what the last run has read of a table in a snapshot or a refresh.
	RowsRead int64 `json:"rows_read,omitempty"`
	// Requested is resnapshot or refresh, until a run has taken that request up.
	Requested string `json:"requested,omitempty"`
}

// Err is always nil, since a pipeline may be stopped on purpose.
func (*Report) Err() error { return nil }

// SetLag works the lag out from what the last run has stored. That run's own measurement holds while it is fresh.
// Otherwise the lag grows with the clock, unless the log has not grown.
func (r *Report) SetLag(stored state.Report, now time.Time, freshFor time.Duration) {
	var lag time.Duration
	switch {
	case r.BacklogBytes != nil && *r.BacklogBytes == 0:
	case stored.Through.IsZero():
		return
	case r.Running && now.Sub(stored.StoredAt) < freshFor:
		lag = stored.StoredAt.Sub(stored.Through)
	default:
		lag = now.Sub(stored.Through)
	}
	r.LagSeconds = new(max(0, lag).Round(time.Millisecond).Seconds())
}
