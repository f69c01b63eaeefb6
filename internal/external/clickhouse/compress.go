package clickhouse

import (
	"bytes"
	"sync"

	"github.com/pierrec/lz4/v4"
)

// largestKept keeps one huge insert from holding its memory for good.
const largestKept = 32 << 20

type compressor struct {
	writer *lz4.Writer
	frame  bytes.Buffer
}

var compressors = sync.Pool{New: func() any { return &compressor{writer: lz4.NewWriter(nil)} }}

// compressed is the body of a request. net/http may read it after the answer has come, so only Close frees it.
type compressed struct {
	*bytes.Reader
	release func()
}

func (c compressed) Close() error {
	c.release()
	return nil
}

// compress makes one LZ4 frame of data.
func compress(data []byte) (compressed, error) {
	c := compressors.Get().(*compressor)
	c.frame.Reset()
	c.writer.Reset(&c.frame)
	if err := c.writer.Apply(lz4.BlockSizeOption(lz4.Block256Kb), lz4.ChecksumOption(false)); err != nil {
		return compressed{}, err
	}
	if _, err := c.writer.Write(data); err != nil {
		return compressed{}, err
	}
	if err := c.writer.Close(); err != nil {
		return compressed{}, err
	}
	release := sync.OnceFunc(func() {
		if c.frame.Cap() <= largestKept {
			compressors.Put(c)
		}
	})
	return compressed{bytes.NewReader(c.frame.Bytes()), release}, nil
}
