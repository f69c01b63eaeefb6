package state

import "time"

// Report is what a run says of itself with each commit. Older states lack it.
type Report struct {
	StoredAt time.Time `json:"stored_at"`
	Host     string    `json:"host,omitempty"`
	Process  int       `json:"process,omitempty"`
	// Through is the database's time up to which its log is delivered. It is zero until the log has been read.
	Through time.Time `json:"through,omitzero"`
	// RowsRead counts what this run has read of each table in mid-snapshot.
	RowsRead map[string]int64 `json:"rows_read,omitempty"`
	// HeldBack counts the selected tables that wait for a fix.
	HeldBack int64 `json:"held_back,omitempty"`
	// Restarts says that the run has ended, and that its process begins the next at once.
	Restarts bool `json:"restarts,omitempty"`
}

// Reason is why a run has ended.
type Reason string

// The reasons.
const (
	// Finished: the run has delivered all that it was asked for.
	Finished Reason = "finished"
	// Stopped: a signal has ended it, or the program that ran it.
	Stopped Reason = "stopped"
	Failed  Reason = "failed"
	// Vanished: it was killed or taken over, or could store nothing more.
	Vanished Reason = "vanished"
)

// End is that of a run. Its zero value says that none is known.
type End struct {
	At     time.Time `json:"at"`
	Reason Reason    `json:"reason"`
}

// IsOpen reports whether the last run that stored the state meant to go on.
func (s *State) IsOpen() bool { return s.Running || s.Report.Restarts }

// LastEnd is for a state whose process is gone.
func (s *State) LastEnd() End {
	if s.Running {
		return End{At: s.Report.StoredAt, Reason: Vanished}
	}
	return s.End
}
