package seckill

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"
)

const (
	// readTimeout is for a whole request, which is a few hundred bytes.
	readTimeout = 5 * time.Second
	// writeTimeout outlasts the longest wait for PostgreSQL.
	writeTimeout = 75 * time.Second
	idleTimeout  = 30 * time.Second
	// maxHeaderBytes has room for a site's cookies.
	maxHeaderBytes = 32 << 10
	// maxConnections is twice the gate's queue. Further clients wait to be accepted.
	maxConnections = 20_000
	// shutdownGrace is how long the answers under way may take at a stop.
	shutdownGrace = 10 * time.Second
)

// Serve is Run with an HTTP server of its own, which cuts off slow clients and
// bounds its connections. When ctx ends it stops accepting, answers the requests
// that it holds, and only then stops the writers. It closes the listener.
func (s *Sale) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:     s,
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	server.RegisterOnShutdown(s.handler.EndStreams)
	writing, stopWriting := context.WithCancel(context.WithoutCancel(ctx))

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.Run(writing) })
	group.Go(func() error {
		if err := server.Serve(netutil.LimitListener(listener, maxConnections)); ctx.Err() == nil {
			return err
		}
		return nil
	})
	group.Go(func() error {
		defer stopWriting()
		<-ctx.Done()
		grace, cancel := context.WithTimeout(writing, shutdownGrace)
		defer cancel()
		if server.Shutdown(grace) != nil {
			_ = server.Close() // those buyers ask again, which is safe
		}
		return nil
	})
	return group.Wait()
}
