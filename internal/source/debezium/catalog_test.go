package debezium_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/plainrow/plainrow"
)

// stopAtSilentCatalog stops a run once it has asked a catalog that never answers. Only the stop can end the run.
func stopAtSilentCatalog(t *testing.T, scheme string, input plainrow.Input, config plainrow.Config) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = listener.Close() }()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			stop()
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	}()
	config.Catalog = scheme + "://cdc:password@" + listener.Addr().String() + "/shop"
	config.Timeout, config.Stdout, config.Log = time.Hour, io.Discard, slog.New(slog.DiscardHandler)
	return plainrow.Convert(ctx, input, config)
}

func TestAStopDoesNotWaitForTheCatalog(t *testing.T) {
	event := insert(`{"n":1}`, shopOrders)
	t.Run("a pipe loses the event, and says so", func(t *testing.T) {
		t.Parallel()
		wantError(t, stopAtSilentCatalog(t, "postgres", text(event), plainrow.Config{}), "stopped before --catalog answered")
	})
	t.Run("a file keeps it for the next run", func(t *testing.T) {
		t.Parallel()
		input, config := file(t, "events", event), plainrow.Config{To: []string{t.TempDir()}, Meta: []string{"none"}}
		must(t, stopAtSilentCatalog(t, "mysql", input, config))
		_, err := convert(t, input, config)
		must(t, err)
		wantFolders(t, config.To[0], map[string]string{"shop.orders": `{"n":1}` + "\n"})
	})
}
