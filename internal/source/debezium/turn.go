package debezium

// turn lets units, which are decoded on all cores, do some of their work one at a time and in order:
// all that rests on earlier events, and all that asks a server. A unit has its turn from the moment
// when all before it are decoded, until it is decoded itself.
//
// Workers take units in order, so a unit only ever waits for those that are being decoded.
type turn struct {
	previous <-chan struct{}
	done     chan struct{}
	passed   bool
}

// next returns the turn after t. After the zero turn comes the first.
func (t turn) next() turn { return turn{previous: t.done, done: make(chan struct{})} }

// wait returns once the unit has its turn.
func (t *turn) wait() {
	if t.previous != nil {
		<-t.previous
		t.previous = nil
	}
}

// pass hands the turn on. It may be called again.
func (t *turn) pass() {
	if !t.passed {
		t.wait()
		t.passed = true
		close(t.done)
	}
}
