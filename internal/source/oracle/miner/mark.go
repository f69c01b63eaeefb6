// Package miner reads LogMiner's rows in windows, each row once, and holds transactions until they end.
package miner

import (
	"maps"
)

// Mark is the rows that a query up to SCN has seen. An SCN alone cannot say
// that, since redo may reach the log long after rows with higher SCNs. But it
// then lies behind them, so the mark also has the last record seen in each thread.
type Mark struct {
	SCN int64 `json:"scn"`
	// Records never changes once it is set.
	Records map[int64]string `json:"records,omitempty"`
}

// noRecord is the RS_ID of some ROLLBACK rows.
const noRecord = "0x000000.00000000.0000"

func isAfter(record []byte, other string) bool {
	return len(record) > len(other) || len(record) == len(other) && string(record) > other
}

// Covers reports whether the row has been seen. A ROLLBACK with no place in the log never counts as seen.
func (m Mark) Covers(r *Row) bool {
	if r.Operation == Rollback && !isAfter(r.Record, noRecord) {
		return false
	}
	return r.SCN <= m.SCN && !isAfter(r.Record, m.Records[r.Thread])
}

// Joined has the later record of both marks in each thread, and the given SCN.
func (m Mark) Joined(other Mark, scn int64) Mark {
	joined := Mark{scn, map[int64]string{}}
	maps.Copy(joined.Records, m.Records)
	for thread, record := range other.Records {
		if isAfter([]byte(record), joined.Records[thread]) {
			joined.Records[thread] = record
		}
	}
	return joined
}
