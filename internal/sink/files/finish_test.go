package files

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/compression"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/sink"
)

func writerFor(t *testing.T, path string, o sink.Options) *Writer {
	o.Format.Extension = ".txt"
	options, err := NewOptions(o)
	must(t, err)
	options.Path = path
	return newWriter(options)
}

// prepareOne leaves one complete part.
func prepareOne(t *testing.T, w *Writer) json.RawMessage {
	layout := &record.Layout{Table: &change.Table{Database: "d", Name: "t"}}
	must(t, w.Write(t.Context(), &record.Set{Data: []byte("one\n"), Runs: []record.Run{{Layout: layout, End: 4}}}))
	share, err := w.Prepare(t.Context())
	must(t, err)
	return share
}

func publishShare(t *testing.T, w *Writer, share json.RawMessage) error {
	if err := w.Restore(t.Context(), share); err != nil {
		return err
	}
	_, err := w.Prepare(t.Context())
	must(t, err)
	return w.Publish(t.Context())
}

func TestAFileIsFinishedOnceThroughACrashAtEachStep(t *testing.T) {
	const visible = "d.t/part-0000000000000000.txt.gz"
	steps := []struct {
		name string
		do   func(w *Writer, p *Part) error
	}{
		{"the checkpoint", func(*Writer, *Part) error { return nil }},
		{"a start", func(w *Writer, p *Part) error { return os.WriteFile(w.finishedPath(p), make([]byte, 99), 0o600) }},
		{"the conversion", (*Writer).convert},
		{"the removal", func(w *Writer, p *Part) error { return os.Remove(w.hiddenPath(p)) }},
		{"the rename", func(w *Writer, p *Part) error {
			return os.Rename(w.finishedPath(p), filepath.Join(w.options.Path, visible))
		}},
	}
	for last, step := range steps {
		path := t.TempDir()
		w := writerFor(t, path, sink.Options{Compression: compression.Gzip})
		share := prepareOne(t, w)
		for _, step := range steps[:last+1] {
			must(t, step.do(w, w.parts[0]))
		}
		must(t, publishShare(t, writerFor(t, path, sink.Options{}), share))

		content, err := os.ReadFile(filepath.Join(path, visible))
		must(t, err)
		reader, err := gzip.NewReader(bytes.NewReader(content))
		must(t, err)
		if got, err := io.ReadAll(reader); string(got) != "one\n" || err != nil {
			t.Errorf("after a crash after %s, the file has %q: %v", step.name, got, err)
		}
		must(t, os.Remove(filepath.Join(path, visible))) // as a consumer does
		must(t, publishShare(t, writerFor(t, path, sink.Options{}), share))
		if left, _ := filepath.Glob(filepath.Join(path, "d.t", "*")); left != nil {
			t.Errorf("after a crash after %s, there is also %v", step.name, left)
		}
	}
}

func TestALaterRunFinishesTheFormatOfAnEarlierOne(t *testing.T) {
	path := t.TempDir()
	failing := sink.Format{Name: "loud", Finish: func(io.Writer, io.Reader) error { return errors.New("no room") }}
	w := writerFor(t, path, sink.Options{Format: failing})
	share := prepareOne(t, w)
	if err := w.Publish(t.Context()); err == nil {
		t.Error("a failure to finish is not reported")
	}
	err := publishShare(t, writerFor(t, path, sink.Options{}), share)
	if err == nil || !strings.Contains(err.Error(), "finished as loud") {
		t.Errorf("a program that lacks the format: %v", err)
	}

	loud := sink.Format{Name: "loud", Finish: func(to io.Writer, grown io.Reader) error {
		content, err := io.ReadAll(grown)
		_, _ = to.Write(bytes.ToUpper(content))
		return err
	}}
	must(t, publishShare(t, writerFor(t, path, sink.Options{OtherFormats: []sink.Format{loud}}), share))
	if got, err := os.ReadFile(filepath.Join(path, "d.t/part-0000000000000000.txt")); string(got) != "ONE\n" {
		t.Errorf("the file has %q: %v", got, err)
	}
}
