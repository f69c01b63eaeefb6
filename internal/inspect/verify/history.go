package verify

import (
	"slices"

	"github.com/plainrow/plainrow/change"
)

// version is what one side holds under a key. Without a key, count is the number of equal rows.
type version struct {
	count            int64
	digests, earlier []digest
	// source is the row under its earlier key, which has the values that are unknown here. It is nil for most rows.
	source *version
}

// value returns a column's digest, from under an earlier key if need be.
func (v *version) value(column int) digest {
	for v.digests[column] == unknown && v.source != nil && v.source.count > 0 {
		v = v.source
	}
	return v.digests[column]
}

// agrees compares the output with the database. If both have the row, it returns the columns that differ.
func (v *version) agrees(db version) (same bool, different []int) {
	if max(v.count, 0) != db.count || db.count == 0 {
		return max(v.count, 0) == db.count, nil
	}
	for i := range v.digests {
		d := v.value(i)
		isEarlierForm := len(db.earlier) > 0 && d != null && d == db.earlier[i]
		if d == unknown || d != db.digests[i] && !isEarlierForm {
			different = append(different, i)
		}
	}
	return different == nil, different
}

// history is all that is known of one key.
type history struct {
	label string
	// out is the replayed output, and first and second are two reads of the database.
	out, first, second version
	// stream and seq are those of the record that out ends with.
	stream int32
	seq    int64
	// met says that one of the output's versions was that of the first read.
	met bool
}

func (h *history) add(e *entry, keyed bool, moved map[place]*version) {
	switch e.side {
	case firstRead:
		h.first = version{count: h.first.count + 1, digests: e.digests, earlier: e.earlier}
	case secondRead:
		h.second = version{count: h.second.count + 1, digests: e.digests}
	case laterOutput:
		h.met = h.matches()
		h.replay(e, keyed, moved)
	case firstOutput:
		h.replay(e, keyed, moved)
	}
}

// matches reports whether the output has, or has had since, what the first read saw.
func (h *history) matches() bool {
	same, _ := h.out.agrees(h.first)
	return same || h.met
}

func (h *history) replay(e *entry, keyed bool, moved map[place]*version) {
	switch {
	case !keyed && e.op == change.Delete:
		h.out.count--
	case !keyed:
		h.out.count++
	case e.stream != h.stream && e.seq < h.seq: // a topic that gains partitions moves its keys
		return
	case e.op == change.Delete:
		if row := moved[e.place]; row != nil {
			*row = h.out
		}
		h.out = version{}
	case h.out.count == 0:
		h.out = version{count: 1, digests: e.digests, source: moved[place{e.stream, e.index - 1}]}
	default:
		for i, d := range e.digests {
			if d == unknown {
				e.digests[i] = h.out.digests[i]
			}
		}
		h.out.digests = e.digests
	}
	h.stream, h.seq = e.stream, e.seq
}

// changed reports whether the two reads saw different rows.
func (h *history) changed() bool {
	return h.first.count != h.second.count || !slices.Equal(h.first.digests, h.second.digests)
}
