package table

import (
	"encoding/binary"
	"hash/maphash"
	"math"
)

// Lookahead finds the changes that later ones make needless, among more than memory could hold. So a destination
// that is behind writes a row once, however often it has changed. All of them must be committed together.
//
// Records pass it twice, in the same order: Note sees them when they are read, and AppendNeeded when they are sent.
type Lookahead struct {
	keepsDeleted bool
	seeds        [2]maphash.Seed
	// buckets has the last record of recent keys. It has a fixed size, and forgetting a key only costs a write.
	buckets []bucket
	// fates has one for each record that is noted and not sent, from the number first on.
	fates []fate
	first uint64
	// barrier is the number of the first record that a later one may replace.
	barrier uint64

	// keys has the fingerprints of the records that are being noted.
	keys []fingerprint
	// prefetched keeps the compiler from leaving out the reads of prefetch.
	prefetched uint32
}

// bucket fills one line of the processor's cache.
type bucket [4]struct {
	key fingerprint
	// number is the low bits of a record's.
	number uint32
}

const (
	// bucketCount makes 16 MB, for about a million keys.
	bucketCount = 1 << 18
	// The buckets are emptied after so many records, before their numbers repeat.
	numbersPeriod = 1 << 31
)

// fingerprint stands for a layout and a key. Its 96 bits are seeded at random, so no two share one.
type fingerprint [3]uint32

type fate uint8

const (
	isSentAsIs fate = iota
	// isSentAsInsert is for an update of a row whose insert is left out, and for an insert.
	isSentAsInsert
	isLeftOut
)

// NewLookahead takes the option of the Encoding.
func NewLookahead(keepsDeleted bool) *Lookahead {
	return &Lookahead{keepsDeleted: keepsDeleted, seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
}

// Reset forgets all records.
func (l *Lookahead) Reset() {
	l.first, l.fates = l.next(), nil
}

// Barrier is for a step that needs all earlier rows to be there.
func (l *Lookahead) Barrier() { l.barrier = l.next() }

func (l *Lookahead) next() uint64 { return l.first + uint64(len(l.fates)) }

// Note takes the Records of a Run.
func (l *Lookahead) Note(layout *Layout, records []byte) {
	l.keys = l.keys[:0]
	for rest := records; len(rest) > 0; {
		var r record
		r, rest = cutRecord(rest)
		l.keys = append(l.keys, l.fingerprint(layout, r.key))
	}
	l.prefetch()

	followsLeave := false
	for _, key := range l.keys {
		var r record
		r, records = cutRecord(records)
		l.number()
		switch {
		case r.action == leave || followsLeave: // the two halves must stay together
			l.Barrier()
		case len(layout.Key) > 0:
			l.note(key, r)
		}
		followsLeave = r.action == leave
	}
}

// prefetch brings the buckets of the keys into the processor's cache. In a loop that does nothing else,
// it waits for many of them at once.
func (l *Lookahead) prefetch() {
	if l.buckets == nil {
		return
	}
	var sum uint32
	for _, key := range l.keys {
		sum += l.bucketOf(key)[0].number
	}
	l.prefetched = sum
}

func (l *Lookahead) bucketOf(key fingerprint) *bucket { return &l.buckets[key[0]%bucketCount] }

// number gives the next record its place.
func (l *Lookahead) number() {
	if l.next()%numbersPeriod == 0 {
		l.buckets = make([]bucket, bucketCount)
	}
	l.fates = append(l.fates, isSentAsIs)
}

func (l *Lookahead) fingerprint(layout *Layout, key []byte) fingerprint {
	low := maphash.Bytes(l.seeds[0], key) ^ binary.LittleEndian.Uint64(layout.Digest[:])
	high := uint32(maphash.Bytes(l.seeds[1], key)) ^ binary.LittleEndian.Uint32(layout.Digest[8:])
	return fingerprint{uint32(low), uint32(low >> 32), high}
}

// note is for the last record that has a place.
func (l *Lookahead) note(key fingerprint, r record) {
	here := l.next() - 1
	own := &l.fates[here-l.first]
	if r.action == insert {
		*own = isSentAsInsert
	}

	b := l.bucketOf(key)
	slot := &b[b.placeOf(key, uint32(here))]
	earlier := here - uint64(uint32(here)-slot.number)
	isWaiting := slot.key == key && earlier >= max(l.first, l.barrier)
	saysAll := !r.isPartial || r.action == remove && !l.keepsDeleted
	if isWaiting && saysAll {
		if l.fates[earlier-l.first] == isSentAsInsert && r.action == update {
			*own = isSentAsInsert
		}
		l.fates[earlier-l.first] = isLeftOut
	}

	slot.key, slot.number = key, uint32(here)
	// A delete is always sent, since it also ends the values that a later row does not set.
	if r.action == remove {
		slot.key = fingerprint{}
	}
}

// placeOf returns the place that has a key, or else an empty one, or else the oldest.
func (b *bucket) placeOf(key fingerprint, now uint32) (place int) {
	age := func(i int) uint32 {
		if b[i].key == (fingerprint{}) {
			return math.MaxUint32
		}
		return now - b[i].number
	}
	for i := range b {
		if b[i].key == key {
			return i
		}
		if age(i) > age(place) {
			place = i
		}
	}
	return place
}

// AppendNeeded appends those of the next records that are to be sent.
func (l *Lookahead) AppendNeeded(dst, records []byte) []byte {
	for len(records) > 0 {
		_, rest := cutRecord(records)
		start := len(dst)
		if l.fates[0] != isLeftOut {
			dst = append(dst, records[:len(records)-len(rest)]...)
		}
		if l.fates[0] == isSentAsInsert {
			dst[start] = byte(insert)
		}
		l.fates, records = l.fates[1:], rest
		l.first++
	}
	return dst
}
