package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/poolwatch/poolwatch/internal/server/config"
)

const (
	readHeaderTimeout = 10 * time.Second
	idleTimeout       = 2 * time.Minute
	// shutdownTimeout is how long answers under way may take to finish.
	shutdownTimeout = 2 * time.Second
)

// Listen opens an address, or the default one.
func Listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", cmp.Or(address, config.DefaultListen))
	if err != nil {
		return nil, fmt.Errorf("%w; give --listen a free host:port, such as 127.0.0.1:9471", err)
	}
	return listener, nil
}

// Serve answers on the listener until ctx ends.
func (g Guard) Serve(ctx context.Context, routes http.Handler, ready func() bool, log *slog.Logger) error {
	log.Info("the dashboard is listening", "address", g.listener.Addr().String(), "url", g.URL())
	server := &http.Server{
		Handler:           routes,
		ReadHeaderTimeout: readHeaderTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		// Live streams end with ctx.
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	failed := make(chan error, 1)
	go func() { failed <- g.guard(server, healthRoutes(ready), log) }()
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

// healthRoutes need no password, since an orchestrator has none.
func healthRoutes(ready func() bool) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /-/healthy", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "healthy") })
	mux.HandleFunc("GET /-/ready", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			http.Error(w, "starting", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	return mux
}
