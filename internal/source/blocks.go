package source

// BlockSize is small enough for a unit's values and records to stay in a core's cache.
const BlockSize = 64 << 10

// NewLogBuffer returns room for a block of the log. That is cut inside a transaction at twice BlockSize,
// and the rest is for the event that passes this limit.
func NewLogBuffer() []byte { return make([]byte, 0, 2*BlockSize+BlockSize/4) }

// WorthReusing reports whether a block's buffer may go back to its pool. One that a huge row has grown may not.
func WorthReusing(buffer []byte) bool { return cap(buffer) <= 4*BlockSize }
