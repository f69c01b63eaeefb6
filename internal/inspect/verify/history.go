package verify

import (
	"slices"

	"github.com/plainrow/plainrow/change"
)

// version is what one side holds under a key. Without a key, count is the number of equal rows.
type version struct {
	count            int64
	digests, earlier []digest
}

// agrees compares the output with the database. It returns the columns that differ, and those that cannot be compared.
func (out version) agrees(db version) (same bool, different, skipped []int) {
	if max(out.count, 0) != db.count || db.count == 0 {
		return max(out.count, 0) == db.count, nil, nil
	}
	for i, d := range out.digests {
		equal := d&^flags == db.digests[i]
		if equal && d&(rounded|unknown) == 0 {
			continue
		}
		predatesType := d&early != 0 && (equal || d&foreign != 0)
		hadNarrowerType := len(db.earlier) > 0 && db.earlier[i] != 0 && d == db.earlier[i]
		if d&unknown != 0 || predatesType || hadNarrowerType {
			skipped = append(skipped, i)
		} else {
			different = append(different, i)
		}
	}
	return different == nil, different, skipped
}

// history is all that is known of one key.
type history struct {
	label string
	// out is the replayed output, and first and second are two reads of the database.
	out, first, second version
	// stream and seq are those of the record that out ends with.
	stream int32
	seq    int64
	// movedOn says that the output has had records since the first read.
	movedOn bool
	// met says that one of the output's versions was that of the first read.
	met bool
}

func (h *history) add(e *entry, keyed bool) {
	switch e.side {
	case firstRead:
		h.first = version{h.first.count + 1, e.digests, e.earlier}
	case secondRead:
		h.second = version{h.second.count + 1, e.digests, nil}
	case laterOutput:
		h.met = h.matches()
		h.movedOn = true
		h.replay(e, keyed)
	case firstOutput:
		h.replay(e, keyed)
	}
}

// matches reports whether the output has, or has had since, what the first read saw.
func (h *history) matches() bool {
	same, _, _ := h.out.agrees(h.first)
	return same || h.met
}

func (h *history) replay(e *entry, keyed bool) {
	switch {
	case !keyed && e.op == change.Delete:
		h.out.count--
	case !keyed:
		h.out.count++
	case e.stream != h.stream && e.seq < h.seq: // a topic that gains partitions moves its keys
		return
	case e.op == change.Delete:
		h.out = version{}
	default:
		for i, d := range e.digests {
			if d&unknown != 0 && h.out.count > 0 {
				e.digests[i] = h.out.digests[i]
			}
		}
		h.out = version{count: 1, digests: e.digests}
	}
	h.stream, h.seq = e.stream, e.seq
}

// changed reports whether the two reads saw different rows.
func (h *history) changed() bool {
	return h.first.count != h.second.count || !slices.Equal(h.first.digests, h.second.digests)
}
