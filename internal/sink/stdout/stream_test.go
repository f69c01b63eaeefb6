package stdout

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/sink"
)

// logLines passes on each line of a log.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

// blockedWrite is a sink whose first write waits for the reader.
type blockedWrite struct {
	sink   *Writer
	reader *io.PipeReader
	stop   context.CancelFunc
	said   logLines
	result chan error
}

var oneRecord = &record.Set{Data: []byte("{}\n")}

func block(t *testing.T) *blockedWrite {
	reader, writer := io.Pipe()
	t.Cleanup(func() { _ = reader.Close() }) // it cannot fail
	ctx, stop := context.WithCancel(t.Context())
	b := &blockedWrite{reader: reader, stop: stop, said: make(logLines, 9), result: make(chan error, 1)}
	b.sink = NewWriter(ctx, writer, slog.New(slog.NewTextHandler(b.said, nil)), new(sink.Run))
	go func() { b.result <- b.sink.Write(t.Context(), oneRecord) }()
	return b
}

func TestAStopGivesUpOnABlockedStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := block(t)
		time.Sleep(time.Hour)
		if len(b.result)+len(b.said) > 0 {
			t.Fatal("the sink did not wait for its reader, though nobody had stopped it")
		}
		b.stop()
		stopped := time.Now()
		said := <-b.said
		if !strings.Contains(said, "blocked") || time.Since(stopped) >= time.Second {
			t.Errorf("after %s it said %s", time.Since(stopped), said)
		}
		err := <-b.result
		if !errors.Is(err, errBlocked) || time.Since(stopped) != giveUpAfter {
			t.Errorf("after %s: %v", time.Since(stopped), err)
		}
		if err := b.sink.Write(t.Context(), oneRecord); !errors.Is(err, errBlocked) {
			t.Errorf("a write behind the abandoned one gave %v", err)
		}
	})
}

func TestAStopWaitsForASlowReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := block(t)
		b.stop()
		go func() {
			for {
				time.Sleep(giveUpAfter - time.Second)
				if _, err := b.reader.Read(make([]byte, 100)); err != nil {
					return
				}
			}
		}()
		if err := errors.Join(<-b.result, b.sink.Write(t.Context(), oneRecord), b.sink.Write(t.Context(), oneRecord)); err != nil {
			t.Error(err)
		}
		if len(b.said) != 1 {
			t.Errorf("it warned %d times", len(b.said))
		}
		_ = b.reader.Close() // it cannot fail
		time.Sleep(giveUpAfter)
	})
}

func TestAWriteAllocatesNothing(t *testing.T) {
	w := NewWriter(t.Context(), io.Discard, slog.New(slog.DiscardHandler), new(sink.Run))
	allocations := testing.AllocsPerRun(1000, func() {
		if err := w.Write(t.Context(), oneRecord); err != nil {
			t.Error(err)
		}
	})
	if allocations > 0 {
		t.Errorf("a write costs %v allocations", allocations)
	}
}
