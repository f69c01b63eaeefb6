package clickhouse

import "time"

// versions counts nanoseconds of the server's clock, and never falls. Only a purge takes a version for a time.
type versions struct {
	serverStart uint64
	start       time.Time
	last        uint64
}

func newVersions(serverNow uint64) *versions {
	return &versions{serverStart: serverNow, start: time.Now()}
}

// exceed makes all later versions higher than one that is stored.
func (v *versions) exceed(stored uint64) { v.last = max(v.last, stored) }

// next leaves so many numbers below its result unused, and at least one.
func (v *versions) next(room int) uint64 {
	now := v.serverStart + uint64(time.Since(v.start))
	v.last = max(v.last, now) + uint64(room) + 2
	return v.last
}
