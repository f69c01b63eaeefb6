package iceberg

import (
	"io"
	"slices"

	"github.com/plainrow/plainrow/internal/base/spill"
)

// leastLoad is the bytes of rows that are worth a row group. Fewer wait on disk for more, or else a backlog of many
// tables or partitions would leave a tiny file for each in every segment.
const leastLoad = 2 << 20

// parked is bytes that wait in a file, among those of others.
type parked struct {
	extents []extent
	size    int
}

type extent struct {
	start int64
	size  int
}

func (p *parked) add(file *spill.File, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	p.extents = append(p.extents, extent{file.Size(), len(data)})
	p.size += len(data)
	return file.Append(data)
}

// take appends all the bytes, and forgets them.
func (p *parked) take(dst []byte, file *spill.File) ([]byte, error) {
	dst = slices.Grow(dst, p.size)
	for _, e := range p.extents {
		start := len(dst)
		dst = dst[:start+e.size]
		if _, err := io.ReadFull(file.ReaderFrom(e.start), dst[start:]); err != nil {
			return nil, err
		}
	}
	*p = parked{}
	return dst, nil
}
