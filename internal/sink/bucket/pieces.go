package bucket

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"github.com/plainrow/plainrow/internal/external/s3"
	"github.com/plainrow/plainrow/internal/sink/files"
)

const piecesFolder = hiddenFolder + "pieces/"

// share is the output's part of a checkpoint.
type share struct {
	Parts []*part `json:"parts"`
	// Pieces hold all the bytes of the parts, in this order.
	Pieces []string `json:"pieces"`
}

func parseShare(unfinished json.RawMessage) (s share, err error) {
	if unfinished != nil {
		err = json.Unmarshal(unfinished, &s)
	}
	return s, err
}

// part is a file that is not yet visible.
type part struct {
	*files.Part
	// Run is the one that began it. The visible object is labelled with it.
	Run string `json:"run"`

	// saved counts its bytes that are in pieces.
	saved       int64
	isPublished bool
}

// segment is a stretch of one part. A piece is a zstd stream of them, each a line of JSON and then its bytes.
type segment struct {
	Path   string `json:"path"`
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
}

// pack writes a piece of the bytes that the parts have gained.
func (c *cache) pack(to io.Writer, parts []*part) error {
	packer, err := zstd.NewWriter(to, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20),
		zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	buffer := make([]byte, 256<<10)
	for _, p := range parts {
		if err := c.packSegment(packer, p, buffer); err != nil {
			return err
		}
	}
	return packer.Close()
}

func (c *cache) packSegment(to io.Writer, p *part, buffer []byte) error {
	s := segment{Path: p.Path(), Offset: p.saved, Size: p.Size - p.saved}
	if err := json.NewEncoder(to).Encode(s); err != nil {
		return err
	}
	file, err := os.Open(c.GrownPath(p.Part))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it is only read
	// The packer's own ReadFrom would end a block with each segment.
	n, err := io.CopyBuffer(struct{ io.Writer }{to}, io.NewSectionReader(file, s.Offset, s.Size), buffer)
	if err == nil && n < s.Size {
		return fmt.Errorf("another program has cut %s short", file.Name())
	}
	return err
}

// putPiece may be repeated, since no other process has this name.
func (s *store) putPiece(ctx context.Context, c *cache, name string, parts []*part) error {
	file, err := os.Create(filepath.Join(c.path, "piece"))
	if err != nil {
		return err
	}
	defer discard(file)
	if err := c.pack(file, parts); err != nil {
		return fmt.Errorf("cannot write records: %w", err)
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return s.try(ctx, func() error {
		_, err := s.client.Put(ctx, s.root.Join(piecesFolder+name), file, info.Size(), s3.Condition{})
		return err
	})
}

// errLost says that the pieces lack bytes that a checkpoint has.
var errLost = errors.New("committed records are lost")

// refill is a part whose file in the cache has only so many of its bytes.
type refill struct {
	path      string
	has, size int64
}

// fill gives the cache the bytes that it lacks of the parts.
func (s *store) fill(ctx context.Context, c *cache, parts []*part, pieces []string) error {
	refills := map[string]*refill{}
	for _, p := range parts {
		r := &refill{path: c.GrownPath(p.Part), size: p.Size}
		var err error
		if r.has, err = createOrMeasure(r.path); err != nil {
			return err
		}
		if r.has < r.size {
			refills[p.Path()] = r
		}
	}
	if len(refills) == 0 {
		return nil
	}
	for _, name := range pieces {
		if err := s.try(ctx, func() error { return s.getPiece(ctx, c, name, refills) }); err != nil {
			return err
		}
	}
	for path, r := range refills {
		if r.has < r.size {
			return s.lost(fmt.Sprintf("%s has %d bytes of %d", path, r.has, r.size))
		}
	}
	return nil
}

func (s *store) lost(how string) error {
	return fmt.Errorf("%w: %s; restore %s, or start again with a new state and an empty prefix",
		errLost, how, s.root.Join(piecesFolder))
}

func createOrMeasure(path string) (int64, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	return size, errors.Join(err, file.Close())
}

// getPiece downloads all of a piece first, so that a lost connection is never taken for a damaged piece.
func (s *store) getPiece(ctx context.Context, c *cache, name string, refills map[string]*refill) error {
	object, err := s.client.Open(ctx, s.root.Join(piecesFolder+name))
	if errors.Is(err, fs.ErrNotExist) {
		return s.lost("the piece " + name + " is missing")
	}
	if err != nil {
		return err
	}
	defer func() { _ = object.Close() }() // it is only read
	file, err := os.Create(filepath.Join(c.path, "piece"))
	if err != nil {
		return err
	}
	defer discard(file)
	size, err := io.Copy(file, object)
	if err != nil {
		return err
	}
	if err := unpack(io.NewSectionReader(file, 0, size), refills); err != nil {
		return fmt.Errorf("cannot unpack %s: %w", object.Location, err)
	}
	return nil
}

// discard passes over failures, since the whole cache is removed in the end.
func discard(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}

// unpack reads to the end, where the checksum is.
func unpack(piece io.Reader, refills map[string]*refill) error {
	unpacker, err := zstd.NewReader(piece, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer unpacker.Close()
	in := bufio.NewReader(unpacker)
	for {
		line, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) && len(line) == 0 {
			return nil
		}
		if err != nil {
			return err
		}
		var s segment
		if err := json.Unmarshal(line, &s); err != nil {
			return err
		}
		if err := refills[s.Path].take(s, in); err != nil {
			return err
		}
	}
}

// take passes over a segment that is not wanted, as by a nil refill, or that would leave a gap.
func (r *refill) take(s segment, in io.Reader) error {
	if r == nil || s.Offset > r.has {
		_, err := io.CopyN(io.Discard, in, s.Size)
		return err
	}
	file, err := os.OpenFile(r.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	n, err := io.CopyN(io.NewOffsetWriter(file, s.Offset), in, s.Size)
	r.has = max(r.has, s.Offset+n)
	return errors.Join(err, file.Close())
}
