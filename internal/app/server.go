package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/poolwatch/poolwatch/grafana"
	"github.com/poolwatch/poolwatch/ui"
)

const (
	readHeaderTimeout = 10 * time.Second
	idleTimeout       = 2 * time.Minute
	// shutdownTimeout is how long answers under way may take to finish.
	shutdownTimeout = 2 * time.Second
)

// serve answers on the listener until ctx ends.
func (a *App) serve(ctx context.Context) error {
	server := &http.Server{
		Handler:           a.routes(),
		ReadHeaderTimeout: readHeaderTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
		// Live streams end with ctx.
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(a.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // cuts off the viewers that have stalled
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (a *App) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /-/healthy", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "healthy") })
	mux.HandleFunc("GET /-/ready", a.serveReady)
	mux.Handle("GET /metrics", a.metricsPage())
	mux.Handle("/", ui.New(ui.Options{Reports: a.reports, Drills: a.options.Drills, Grafana: grafana.Files}))
	return mux
}

func (a *App) serveReady(w http.ResponseWriter, _ *http.Request) {
	if report, _ := a.reports.Latest(); report == nil {
		http.Error(w, "starting", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ready")
}
