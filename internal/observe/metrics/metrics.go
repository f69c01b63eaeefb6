// Package metrics serves a run's board to Prometheus and to health probes.
package metrics

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/plainrow/plainrow/internal/observe/status"
)

// Server answers until it is closed.
type Server struct {
	*http.Server
	// Address has the port that was chosen for port 0.
	Address string
}

// Serve starts to answer for a pipeline's board.
func Serve(ctx context.Context, address, pipeline string, board *status.Board) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w; give a free address, such as localhost:9464", err)
	}
	handler := routes(pipeline, board)
	s := &Server{
		Server:  &http.Server{Handler: handler, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute},
		Address: listener.Addr().String(),
	}
	go func() { _ = s.Serve(listener) }() // it ends with an error when it is closed
	return s, nil
}

func routes(pipeline string, board *status.Board) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	labelled := prometheus.WrapRegistererWith(prometheus.Labels{"pipeline": label(pipeline)}, registry)
	labelled.MustRegister(collector{board})

	mux := http.NewServeMux()
	options := promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, options))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "ok", http.StatusOK) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if board.Ready() {
			http.Error(w, "ok", http.StatusOK)
		} else {
			http.Error(w, "starting, or reconnecting to the source", http.StatusServiceUnavailable)
		}
	})
	return mux
}
