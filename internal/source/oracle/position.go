package oracle

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/miner"
)

// position says where to mine from and which commits are delivered, with all that is needed to distrust it.
type position struct {
	// From is at or before the first row of every transaction that is not delivered.
	From int64 `json:"from"`
	// Open is the transactions that had not ended at the end of the last window.
	Open []miner.OpenID `json:"open,omitempty"`
	// The commits up to Settled are delivered, and those that Mark covers.
	Settled int64 `json:"settled"`
	miner.Mark
	// Since is the Unix time before which commits are passed over, until the first that is not.
	Since int64 `json:"since,omitempty"`
	identity
}

// identity is one incarnation of one database.
type identity struct {
	DBID      int64  `json:"dbid"`
	ResetLogs int64  `json:"resetlogs"`
	Database  string `json:"database"`
}

func (p *position) checkServer(s server) error {
	switch {
	case p.DBID != s.DBID || p.Database != s.Database:
		return source.Unusable("the stored position is from another database (%s with DBID %d, not %s with %d)",
			p.Database, p.DBID, s.Database, s.DBID)
	case p.ResetLogs != s.ResetLogs:
		return source.Unusable("the database was opened with RESETLOGS at SCN %d, "+
			"so the stored position is from another incarnation", s.ResetLogs)
	}
	return nil
}

// parsePosition reads SCN or SCN:FROM. Without the second, from is 0.
func parsePosition(text string) (scn, from int64, err error) {
	first, second, hasFrom := strings.Cut(text, ":")
	scn, err = strconv.ParseInt(first, 10, 64)
	if err == nil && hasFrom {
		from, err = strconv.ParseInt(second, 10, 64)
	}
	if err != nil || scn < 1 || from < 0 || from > scn {
		return 0, 0, fmt.Errorf("--start position:%s: give an SCN, "+
			"or a record's source_position such as 4211875:4211302", text)
	}
	return scn, from, nil
}

// CheckPosition reports whether text can be the argument of --start position.
func CheckPosition(text string) error {
	_, _, err := parsePosition(text)
	return err
}

// text is where to start for the commits from an SCN on.
func (p *position) text(scn int64) []byte { return fmt.Appendf(nil, "%d:%d", scn, min(p.From, scn)) }
