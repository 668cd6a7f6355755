// Package poolwatch records what a service's connection pools do, and keeps
// them from being overrun.
//
// A process has one [Watcher]. Pools join it through the probe for their
// driver: pgxwatch, sqlwatch or rediswatch.
//
//	w := poolwatch.New(poolwatch.Options{Service: "shop"})
//	defer w.Close()
//	pool, err := pgxwatch.NewPool(ctx, w, "orders", cfg)
//
// Four times a second the Watcher cuts a frame of each pool, and it keeps five
// minutes of them. The dashboard (poolwatch serve) reads the frames from
// [Watcher.Handler]; Prometheus reads the same figures from the Watcher as a
// collector.
//
//	mux.Handle("/poolwatch/", w.Handler())
//	prometheus.MustRegister(w)
//
// Each frame comes with a profile of who holds the connections. [Routes] and
// [WithRoute] name the holders; without them they go by their call paths.
//
// A [Gate] in front of a pool admits a fixed number of callers, first come
// first served, and refuses the rest quickly with [ErrBusy], so that one busy
// endpoint cannot take every connection.
//
// Watching does no I/O on a caller's path, never waits for a reader, and has
// bounded memory. No password, SQL literal or argument is recorded.
package poolwatch
