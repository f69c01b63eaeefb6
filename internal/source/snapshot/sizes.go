package snapshot

import "github.com/plainrow/plainrow/internal/source"

const (
	// roundBytes is what one round aims to read. It waits in memory until all its queries are done.
	roundBytes = 8 << 20
	// FirstStep is the rows in a key range while their size is unknown.
	FirstStep = 1000
	// longestBlindStep limits the ranges of a table whose Filter has let no row through, so that the size of its
	// rows is unknown. The server must get to the end of each within the timeout.
	longestBlindStep = 64_000
	// mostGrowth limits how much longer a range is than the one before.
	mostGrowth = 8
	// mostExcess is how many times its target a range may hold before it is given up.
	mostExcess = 4
)

// RangeBytes is what each of so many slots aims to read in a round.
func RangeBytes(parallelism int) int { return max(roundBytes/parallelism, 4*source.BlockSize) }

// Fetched is the rows of one query, in memory.
type Fetched struct {
	Blocks []*RowBlock
	// Overflowed says that the rows were far larger than expected, and were given up.
	Overflowed  bool
	rows, bytes int
}

// Fetch gathers all the rows that next gives, up to its nil. target is the bytes that are expected.
func (f *Fetched) Fetch(next func() ([]byte, error), target int) error {
	for {
		row, err := next()
		if row == nil {
			return err
		}
		if f.bytes > mostExcess*target {
			f.Overflowed = true
			return nil
		}
		f.add(row)
	}
}

func (f *Fetched) add(row []byte) {
	f.rows++
	f.bytes += lengthBytes + len(row)
	if len(f.Blocks) > 0 && f.Blocks[len(f.Blocks)-1].Add(row) {
		return
	}
	block := NewRowBlock()
	block.Add(row)
	f.Blocks = append(f.Blocks, block)
}

// NextStep returns how many rows make target bytes, going by the largest of those just seen.
func NextStep(step, target int, seen ...*Fetched) int {
	next := step * mostGrowth
	for _, f := range seen {
		if f.rows > 0 {
			next = min(next, int(int64(target)*int64(f.rows)/int64(f.bytes)))
		}
	}
	return min(max(1, next), target)
}
