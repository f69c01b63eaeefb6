package miner

import (
	"context"
	"errors"

	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// ErrNoDictionary says that no dictionary was written to the logs early enough.
var ErrNoDictionary = errors.New("no archived log holds a dictionary from before the position")

// A dictionary may span several logs of one thread, and LogMiner needs them all.
const (
	beginsDictionary = "DICTIONARY_BEGIN = 'YES' AND "
	endsDictionary   = "DICTIONARY_END = 'YES' AND "
	oldestFirst      = " ORDER BY FIRST_CHANGE#"
	newestFirst      = oldestFirst + " DESC"
)

// findLog returns the logColumns of the first archived log that meets a condition.
func (m *Miner) findLog(ctx context.Context, condition string, arguments ...any) ([]string, error) {
	query := logColumns + archived + " AND STATUS = 'A' AND " + condition + " FETCH NEXT 1 ROWS ONLY"
	rows, err := m.Conn.Query(ctx, query, arguments...)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, ErrNoDictionary
	}
	return rows[0], nil
}

// findOtherEnd finds the log that matches one end of a dictionary. The condition compares with that end's first SCN.
func (m *Miner) findOtherEnd(ctx context.Context, known []string, condition string) ([]string, error) {
	thread, first := wire.Number(known[0]), wire.Number(known[2])
	return m.findLog(ctx, "THREAD# = :1 AND "+condition, thread, first)
}

// Dictionary is the first SCN of the log in which the last dictionary begins that ended before an SCN.
// If there is none, one that ends in that SCN's own log will do.
func (m *Miner) Dictionary(ctx context.Context, upTo int64) (int64, error) {
	first, err := m.lastDictionary(ctx, "NEXT_CHANGE# <= :1", upTo)
	if errors.Is(err, ErrNoDictionary) {
		return m.lastDictionary(ctx, "FIRST_CHANGE# <= :1", upTo)
	}
	return first, err
}

func (m *Miner) lastDictionary(ctx context.Context, endCondition string, scn int64) (int64, error) {
	end, err := m.findLog(ctx, endsDictionary+endCondition+newestFirst, scn)
	if err != nil {
		return 0, err
	}
	begin, err := m.findOtherEnd(ctx, end, beginsDictionary+"FIRST_CHANGE# <= :2"+newestFirst)
	if err != nil {
		return 0, err
	}
	return wire.Number(begin[2]), nil
}

// EarliestDictionary is the first SCN and the Unix time of the log in which the first dictionary from an SCN on ends.
func (m *Miner) EarliestDictionary(ctx context.Context, s *Survey, from int64) (scn, millis int64, err error) {
	begin, err := m.findLog(ctx, beginsDictionary+"FIRST_CHANGE# >= :1"+oldestFirst, from)
	if err != nil {
		return 0, 0, err
	}
	end, err := m.findOtherEnd(ctx, begin, endsDictionary+"FIRST_CHANGE# >= :2"+oldestFirst)
	if err != nil {
		return 0, 0, err
	}
	l := s.log(end)
	return l.First, l.FirstMillis, nil
}
