// Package pgxwatch joins a pgxpool to a poolwatch.Watcher.
//
// [NewPool] takes the place of pgxpool.NewWithConfig, and returns the plain
// pool. The configuration's own hooks and tracer go on working.
//
//	cfg, err := pgxpool.ParseConfig(dsn)
//	…
//	pool, err := pgxwatch.NewPool(ctx, w, "orders", cfg)
//
// The probe sees every event, so no count or time is sampled: each wait, split into
// queueing and dialling; each hold, with its route and call path; each open and
// close, with its reason. Twenty times a second it also notes what each held
// connection is doing, and its statement. It records no literal, argument or error text.
//
// pgxpool tells nobody about Conn.Hijack, so a hijacked connection counts as
// held until it is closed.
package pgxwatch
