package gtid

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/google/uuid"
)

// Set is all the transactions up to a point of the log. Its zero value is empty.
type Set struct {
	// intervals holds MySQL's numbers. Those of a series are sorted, and neither overlap nor touch.
	intervals map[series][]interval
	// latest holds MariaDB's last transaction in each domain, which stands for all before it.
	latest map[uint32]ID
}

// series is what MySQL numbers its transactions within.
type series struct {
	source uuid.UUID
	tag    string
}

// interval is the numbers from first to last, both included.
type interval struct{ first, last uint64 }

// Add records a transaction, unless it has no id.
func (s *Set) Add(id ID) {
	switch {
	case id.MariaDB:
		if s.latest == nil {
			s.latest = map[uint32]ID{}
		}
		s.latest[id.Domain] = id
	case id.Number != 0:
		s.add(series{id.Source, id.Tag}, interval{id.Number, id.Number})
	}
}

func (s *Set) add(key series, added interval) {
	all := s.intervals[key]
	if n := len(all); n > 0 && all[n-1].last == added.first-1 {
		all[n-1].last = added.last // as for nearly every transaction in a log
		return
	}
	// The intervals in all[from:to] overlap or touch the new one.
	from := sort.Search(len(all), func(i int) bool { return all[i].last >= added.first-1 })
	to := sort.Search(len(all), func(i int) bool { return all[i].first-1 > added.last })
	if from < to {
		added = interval{min(added.first, all[from].first), max(added.last, all[to-1].last)}
	}
	if s.intervals == nil {
		s.intervals = map[series][]interval{}
	}
	s.intervals[key] = slices.Replace(all, from, to, added)
}

// Has reports whether the transaction is in the set.
func (s *Set) Has(id ID) bool {
	if id.MariaDB {
		return s.latest[id.Domain].Number >= id.Number
	}
	return s.covers(series{id.Source, id.Tag}, interval{id.Number, id.Number})
}

// HasInLog is Has for a transaction that follows those in before. MariaDB's numbers may fall if a domain has
// several writers, so there the set ends at its last transaction, whatever the numbers after it are.
func (s *Set) HasInLog(id ID, before *Set) bool {
	if !id.MariaDB {
		return id.Number != 0 && s.Has(id)
	}
	last, hasDomain := s.latest[id.Domain]
	return hasDomain && before.latest[id.Domain] != last && (id == last || id.Number < last.Number)
}

// DivergesAt reports whether a log, which has the transactions in before and then id, has passed the number of
// MariaDB's last transaction in s without having that transaction.
func (s *Set) DivergesAt(id ID, before *Set) bool {
	last, hasDomain := s.latest[id.Domain]
	return id.MariaDB && hasDomain && before.latest[id.Domain] != last && id != last && id.Number >= last.Number
}

func (s *Set) covers(key series, wanted interval) bool {
	all := s.intervals[key]
	i := sort.Search(len(all), func(i int) bool { return all[i].last >= wanted.last })
	return i < len(all) && all[i].first <= wanted.first
}

// Contains reports whether s has reached all of other.
func (s *Set) Contains(other *Set) bool {
	for _, id := range other.latest {
		if !s.Has(id) {
			return false
		}
	}
	for key, intervals := range other.intervals {
		for _, wanted := range intervals {
			if !s.covers(key, wanted) {
				return false
			}
		}
	}
	return true
}

// sortedSeries gives the server's order: by source, and then by tag.
func (s *Set) sortedSeries() []series {
	return slices.SortedFunc(maps.Keys(s.intervals), func(a, b series) int {
		return cmp.Or(bytes.Compare(a.source[:], b.source[:]), strings.Compare(a.tag, b.tag))
	})
}
