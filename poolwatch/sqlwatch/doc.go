// Package sqlwatch joins a database/sql pool to a poolwatch.Watcher, with any driver.
//
//	db, err := sql.Open("mysql", dsn)
//	…
//	err = sqlwatch.Watch(w, "reports", db)
//
// database/sql has no hooks, so the probe reads DB.Stats every 10 ms. That gives
// idle and active connections, the number and total time of waits, closes for
// lifetime and idleness, and from those the opens. It does not give the number
// of waiters, hold or dial time, timeouts, call sites or the pool's timers:
// these show as unknown. A connection that breaks and is replaced between two
// readings is missed.
package sqlwatch
