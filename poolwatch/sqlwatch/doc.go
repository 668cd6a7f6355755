// Package sqlwatch joins a database/sql pool to a poolwatch.Watcher, with any driver.
//
//	db, err := sqlwatch.Open(w, "reports", "mysql", dsn) // in place of sql.Open
//
// Open and OpenDB return a plain *sql.DB, which GORM, sqlx and the like take as it is. They wrap the
// driver, and so see every dial, hold and close, who holds a connection and what it is doing.
// The queue is read every 10 ms. Its callers' stacks come from a goroutine profile, once they have waited a while.
//
// Watch is for a DB that somebody else opened, and has only DB.Stats. That gives
// idle and active connections, the number and total time of waits, closes for
// lifetime and idleness, and from those the opens. A connection that breaks and is
// replaced between two readings is missed.
package sqlwatch
