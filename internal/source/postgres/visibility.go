package postgres

import (
	"slices"
	"strings"
)

// visibility is one of the server's snapshots: the transactions that a read sees, in the 32-bit ids of the stream.
type visibility struct {
	Next    uint32   `json:"next"`
	Running []uint32 `json:"running,omitempty"`
}

// parseVisibility reads the server's xmin:xmax:xid,xid.
func parseVisibility(text string) (v visibility) {
	_, text, _ = strings.Cut(text, ":")
	next, running, _ := strings.Cut(text, ":")
	v.Next = parseOID(next)
	for xid := range strings.FieldsFuncSeq(running, func(r rune) bool { return r == ',' }) {
		v.Running = append(v.Running, parseOID(xid))
	}
	return v
}

func (v visibility) sees(xid uint32) bool {
	return int32(xid-v.Next) < 0 && !slices.Contains(v.Running, xid)
}
