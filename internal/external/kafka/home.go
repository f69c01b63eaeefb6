package kafka

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	// A file is cut into pieces that any broker takes. The key of each is file/NAME/NUMBER.
	filePrefix = "file/"
	pieceSize  = 256 << 10
)

// Home implements state.Files in a pipeline's state topic.
// Its changes are part of the transaction that holds the records.
type Home struct {
	ledger
	// Producer is nil until Take.
	Producer *Producer
	pieces   map[string][]byte
	// readEnd is an end of the topic from just before it was first read.
	readEnd int64
}

// Home reads the state of a pipeline, and disturbs no process that runs it.
func (c *Cluster) Home(name string) (h *Home, err error) {
	h = &Home{ledger: ledger{cluster: c, topic: StateTopic(name)}}
	if h.readEnd, err = h.end(stable); err != nil {
		return h, fmt.Errorf("cannot read %s: %s", h, explain(err).Error())
	}
	if h.readEnd == 0 {
		return h, nil
	}
	h.pieces, err = h.read(stable)
	if err == nil && h.pieces[groupMark] != nil {
		err = fmt.Errorf("%s belongs to a convert that runs as a consumer group, "+
			"with outputs on that cluster only; use another --name", h)
	}
	return h, err
}

// IsCurrent reports whether nothing was committed since the topic was read.
func (h *Home) IsCurrent() bool {
	end, err := h.end(stable)
	return err == nil && end == h.readEnd
}

// Pulse is how often a running process writes its state at least, and so how soon it notices that it is fenced.
const Pulse = 2 * time.Second

// IsLive reports whether a process seems to run the pipeline.
func (h *Home) IsLive() bool { return time.Since(h.writtenAt) < 10*Pulse }

// WrittenAt implements state.Dated.
func (h *Home) WrittenAt() time.Time { return h.writtenAt }

// Take fences any process that runs the pipeline, and reads what it left.
func (h *Home) Take() (err error) {
	if h.Producer, err = h.cluster.Fence(h.topic); err != nil {
		return err
	}
	topic, err := h.create()
	if err != nil {
		return err
	}
	if err := h.Producer.admit(topic); err != nil {
		return err
	}
	h.pieces, err = h.read(settled)
	return err
}

func pieceKey(name string, n int) string { return fmt.Sprint(filePrefix, name, "/", n) }

// Names implements state.Files.
func (h *Home) Names() (names []string, _ error) {
	for _, key := range slices.Sorted(maps.Keys(h.pieces)) {
		if name, isFirst := strings.CutSuffix(strings.TrimPrefix(key, filePrefix), "/0"); isFirst {
			names = append(names, name)
		}
	}
	return names, nil
}

// Read implements state.Files.
func (h *Home) Read(name string) (data []byte, _ error) {
	for n := 0; h.pieces[pieceKey(name, n)] != nil; n++ {
		data = append(data, h.pieces[pieceKey(name, n)]...)
	}
	if data == nil {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return data, nil
}

// Write implements state.Files.
func (h *Home) Write(name string, data []byte) error {
	for n := 0; len(data) > 0 || h.pieces[pieceKey(name, n)] != nil; n++ {
		// A piece that is nil removes one that the old content had.
		var piece []byte
		if len(data) > 0 {
			piece = data[:min(len(data), pieceSize)]
			data = data[len(piece):]
		}
		key := pieceKey(name, n)
		if err := h.put(h.Producer, key, piece); err != nil {
			return err
		}
		if piece == nil {
			delete(h.pieces, key)
		} else {
			h.pieces[key] = piece
		}
	}
	return nil
}

// Remove implements state.Files.
func (h *Home) Remove(name string) error { return h.Write(name, nil) }

// Commit implements state.Files.
func (h *Home) Commit() error { return h.Producer.Commit() }

// Erase implements state.Erasable.
func (h *Home) Erase() error {
	_, err := h.cluster.admin.DeleteTopic(h.cluster.graceCtx, h.topic)
	return err
}
